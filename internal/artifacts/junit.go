package artifacts

import (
	"encoding/xml"
	"fmt"

	"github.com/relapse/relapse/internal/verdict"
)

type junitCounts struct {
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Skipped  int     `xml:"skipped,attr"`
	Time     float64 `xml:"time,attr"`
}

type junitFile struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name      string        `xml:"name,attr"`
	ClassName string        `xml:"classname,attr"`
	Time      float64       `xml:"time,attr"`
	Failure   *junitMessage `xml:"failure"`
	Error     *junitMessage `xml:"error"`
	Skipped   *junitMessage `xml:"skipped"`
	Output    string        `xml:"system-out"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
}

// WriteJUnit writes one suite per result and one case per arm. An arm that ended as environment is an error,
// and one with another unexpected verdict is a failure.
func (d Dir) WriteJUnit(results []Result) error {
	var file junitFile
	runs := map[string]int{}
	for _, result := range results {
		// Some systems merge cases of one name.
		if runs[result.ID]++; runs[result.ID] > 1 {
			result.ID += fmt.Sprintf(".%d", runs[result.ID])
		}
		suite := junitSuite{Name: result.ID}
		for _, arm := range result.Arms {
			c := junitCase{Name: result.ID + " " + arm.Name, ClassName: result.ID, Time: arm.Seconds, Output: arm.String()}
			message := &junitMessage{Redact(string(arm.Verdict) + ": " + arm.Reason)}
			switch {
			// A run that was cut short must not come out green.
			case arm.Verdict == verdict.Skipped && (arm.AsExpected || suite.Failures+suite.Errors > 0):
				c.Skipped = message
			case arm.Verdict == verdict.Environment, arm.Verdict == verdict.Skipped:
				c.Error = message
			case !arm.AsExpected:
				c.Failure = message
			}
			suite.Cases = append(suite.Cases, c)
			suite.count(c)
			file.count(c)
		}
		file.Suites = append(file.Suites, suite)
	}
	data, err := xml.MarshalIndent(file, "", "  ")
	if err != nil {
		return err
	}
	return d.Write("junit_relapse.xml", []byte(xml.Header+string(data)+"\n"))
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	n.Time += c.Time
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}
