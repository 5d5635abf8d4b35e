package verdict

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/relapse/relapse/internal/evidence"
)

func TestAFailedStepLeadsWithTheErrorsOfItsLastAttempt(t *testing.T) {
	const last = "exit status 1: error: error execution phase preflight: preflight checks failed"
	files := fstest.MapFS{
		"fault/plain.log": {Data: []byte("[upgrade] ERROR is only a word here\n")},
		"fault/preflight.log": {Data: []byte("\t[ERROR Swap]: swap is on\n[preflight] Some fatal errors occurred:\n" +
			"\t[ERROR CreateJob]: it exists\n[preflight] If you know what you are doing\n")},
	}
	for _, tt := range []struct {
		step           evidence.Step
		words, pointer string
	}{
		{evidence.Step{Log: "preflight.log", Error: last}, "[ERROR Swap]: swap is on; [ERROR CreateJob]: it exists; " + last, "fault/preflight.log:1"},
		{evidence.Step{Log: "preflight.log", Error: last, RetriedAt: []int{1}}, "[ERROR CreateJob]: it exists; " + last, "fault/preflight.log:3"},
		{evidence.Step{Log: "preflight.log", Error: "1: [ERROR CreateJob]: it exists", RetriedAt: []int{1}}, "1: [ERROR CreateJob]: it exists", "fault/preflight.log:3"},
		{evidence.Step{Log: "plain.log", Error: last}, last, "fault/plain.log"},
		{evidence.Step{Log: "missing.log", Error: last}, last, "fault/missing.log"},
	} {
		if words, pointer := Failure(files, "fault", tt.step); words != tt.words || pointer != tt.pointer {
			t.Errorf("%+v: got %q at %s", tt.step, words, pointer)
		}
	}
}

func TestAnErrorLineIsMaskedBeforeItIsCut(t *testing.T) {
	start := "[ERROR Token]: " + strings.Repeat("x ", 133)
	files := fstest.MapFS{"fault/join.log": {Data: []byte(start + "abcdef.0123456789abcdef\n")}}
	if words, _ := Failure(files, "fault", evidence.Step{Log: "join.log", Error: "failed"}); words != start+"[redacted]; failed" {
		t.Errorf("got %q", words)
	}
}
