package scenario

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		sample(f, "minimal"), sample(f, "cases"), sample(f, "full"),
		sample(f, "minimal", "{node: cp-0,", "{<<: &n {node:  cp-0},", "{node: cp-0,", "{<<: [*n],"),
		"", "\ufeff---\r\n", "a:\n\tb: c", "&a [*a, *a]", "a: 1\n---\nb: 2", "? [a]\n: b",
	} {
		f.Add([]byte(seed))
	}
	for _, text := range examples("steps") {
		f.Add([]byte(inRemedy(f, text)))
	}
	for _, test := range conditionTests {
		f.Add([]byte(inWhen(f, test.text)))
	}
	for _, text := range examples("checks") {
		f.Add([]byte(inSignature(f, text)))
	}
	withLine := regexp.MustCompile(`^(s\.yaml:[1-9]\d*: [^\n]+\n){1,20}(s\.yaml: and [^\n]+\n)?$`)
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse("s.yaml", data)
		if err != nil {
			if !withLine.MatchString(err.Error() + "\n") {
				t.Fatalf("want file:line: cause, have %q", err)
			}
			return
		}
		for _, p := range s.Plans {
			for i, step := range slices.Concat(p.Arrange, p.Fault, p.Trigger, p.Remedy) {
				if step.Number != i+1 || step.Timeout <= 0 || step.Action == nil {
					t.Fatalf("step %d is %+v", i+1, step)
				}
				if line := step.String(); strings.ContainsAny(line, "\r\n") {
					t.Fatalf("step %d takes more than a line: %q", i+1, line)
				}
			}
			if same, err := p.WithVersions("", ""); err != nil || same.Describe() != p.Describe() {
				t.Fatalf("%s did not survive WithVersions: %v", p.ID(), err)
			}
		}
	})
}
