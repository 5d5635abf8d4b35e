package artifacts

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"testing"

	"github.com/relapse/relapse/internal/verdict"
)

func arm(v verdict.Verdict, asExpected bool) Arm {
	return Arm{Arm: verdict.Arm{Name: "arm", Verdict: v, Reason: "<b>&\x1b"}, AsExpected: asExpected}
}

func TestJUnitTellsTheOutcomesApart(t *testing.T) {
	dir := t.TempDir()
	err := Dir(dir).WriteJUnit([]Result{
		{ID: "a", Arms: []Arm{arm(verdict.Held, true), arm(verdict.NotReproduced, false), arm(verdict.Skipped, false)}},
		{ID: "b", Arms: []Arm{arm(verdict.Environment, false)}},
		{ID: "cut short", Arms: []Arm{arm(verdict.Held, true), arm(verdict.Skipped, false), arm(verdict.Skipped, false)}},
	})
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(filepath.Join(dir, "junit_relapse.xml"))
	if err != nil {
		t.Fatal(err)
	}
	var file junitFile
	if err := xml.Unmarshal(data, &file); err != nil {
		t.Fatal(err)
	}
	if want := (junitCounts{Tests: 7, Failures: 1, Errors: 2, Skipped: 2}); file.junitCounts != want {
		t.Errorf("got %+v, want %+v", file.junitCounts, want)
	}
	if got := file.Suites[0].Cases[1].Failure.Message; got != "not-reproduced: <b>&\uFFFD" {
		t.Errorf("got %q", got)
	}
}

func TestEnvironmentDoesNotHideAWrongVerdict(t *testing.T) {
	if !(Result{Arms: []Arm{arm(verdict.Held, true), arm(verdict.Environment, false), arm(verdict.Skipped, false)}}).Inconclusive() {
		t.Error("environment alone should be inconclusive")
	}
	if (Result{Arms: []Arm{arm(verdict.Violated, false), arm(verdict.Environment, false)}}).Inconclusive() {
		t.Error("a violated control is a finding")
	}
}
