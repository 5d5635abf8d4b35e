package artifacts

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/verdict"
)

// JUnitFile has the results of every run in one $ARTIFACTS. There is no file for each run beside it, as a CI service
// that reads junit*.xml would count those twice.
const JUnitFile = "junit_relapse.xml"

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
	Comment string       `xml:",comment"`
	Suites  []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	// Run is nil in what a merge or an earlier release has written.
	Run   *junitProperty `xml:"properties>property"`
	Cases []junitCase    `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

func (s junitSuite) run() string {
	if s.Run == nil {
		return ""
	}
	return s.Run.Value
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

// WriteJUnit puts results into the JUnit file, each under the name of the run that its Dir is in. They replace what the
// file had of those runs and of the runs in replaces, where "" stands for the results that have no Dir. The rest stays.
func (d Dir) WriteJUnit(results []Result, replaces ...string) error {
	gone := map[string]bool{}
	for _, run := range replaces {
		gone[run] = true
	}
	for _, result := range results {
		gone[runOf(result)] = true
	}
	path := filepath.Join(string(d), JUnitFile)
	unlock, err := lock(filepath.Join(string(d), "."+JUnitFile+".lock"))
	if err != nil {
		return err
	}
	defer unlock()
	// Whether the file is ours is known only once it has been read, and the lock keeps it as it was read.
	var old junitFile
	if err := CanReplace(path, old.read); err != nil {
		return err
	}
	file := junitFile{Suites: slices.DeleteFunc(old.Suites, func(s junitSuite) bool { return gone[s.run()] })}
	file.add(results)
	data, err := xml.MarshalIndent(file, "", "  ")
	if err != nil {
		return err
	}
	return ReplaceWith(path, anyContent, fmt.Appendf(nil, "%s%s\n", xml.Header, data))
}

// CanWriteJUnit asks beforehand whether WriteJUnit would refuse.
func (d Dir) CanWriteJUnit() error {
	return CanReplace(filepath.Join(string(d), JUnitFile), new(junitFile).read)
}

// HasJUnit reports whether there is a JUnit file that relapse wrote.
func (d Dir) HasJUnit() bool {
	_, err := os.Lstat(filepath.Join(string(d), JUnitFile))
	return !errors.Is(err, fs.ErrNotExist) && d.CanWriteJUnit() == nil
}

func runOf(result Result) string {
	if result.Dir == "" {
		return ""
	}
	return filepath.Base(filepath.Dir(result.Dir))
}

// read reports whether relapse wrote the file, which it tells by the cases: each is an arm, named after its suite.
func (f *junitFile) read(old io.Reader) bool {
	if xml.NewDecoder(old).Decode(f) != nil {
		return false
	}
	for _, suite := range f.Suites {
		foreign := func(c junitCase) bool {
			arm, named := strings.CutPrefix(c.Name, suite.Name+" ")
			return !named || c.ClassName != suite.Name || !slices.Contains(evidence.Arms(), arm)
		}
		if len(suite.Cases) == 0 || slices.ContainsFunc(suite.Cases, foreign) {
			return false
		}
	}
	return len(f.Suites) > 0 || f.Comment == noSuites
}

const noSuites = " relapse report has moved these results into the JUnit file of the merge, so that they count once. "

// add gives each result a suite, and counts all that the file then has.
func (f *junitFile) add(results []Result) {
	// Some systems merge cases of one name.
	taken, repeats := map[string]bool{}, map[string]int{}
	for _, suite := range f.Suites {
		taken[suite.Name] = true
	}
	for _, result := range results {
		id := result.ID
		name := id
		for taken[name] {
			repeats[id]++
			name = fmt.Sprintf("%s.%d", id, repeats[id]+1)
		}
		taken[name], f.Suites = true, append(f.Suites, newSuite(name, result))
	}
	for _, suite := range f.Suites {
		for _, c := range suite.Cases {
			f.count(c)
		}
	}
	if len(f.Suites) == 0 {
		f.Comment = noSuites
	}
}

// newSuite has one case per arm. An arm that ended as environment is an error, and one with another unexpected verdict
// is a failure. Each text is redacted on its own, since a mask in the markup would leave a file that cannot be read back.
func newSuite(name string, result Result) junitSuite {
	suite := junitSuite{Name: name}
	if run := runOf(result); run != "" {
		suite.Run = &junitProperty{"run", run}
	}
	for _, arm := range result.Arms {
		c := junitCase{Name: name + " " + arm.Name, ClassName: name, Time: arm.Seconds, Output: arm.String()}
		message := &junitMessage{redact.Text(string(arm.Verdict) + ": " + arm.Reason)}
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
	}
	return suite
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
