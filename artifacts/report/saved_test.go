package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/internal/stored"
	"github.com/relapse/relapse/internal/verdict"
)

const upgradeLog = "fault/steps/03-upgrade.log"

// saved is a real run of manifest-backup. Its trigger began at 15:53:30.8 in the control and at 15:57:05.7 in the fault arm.
type saved struct {
	*testing.T
	dir string
}

func newSaved(t *testing.T) saved { return savedAt(t, filepath.Join(t.TempDir(), "manifest-backup")) }

func savedAt(t *testing.T, dir string) saved {
	s := saved{t, dir}
	s.must(stored.Format1(dir))
	return s
}

func (s saved) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s saved) read(name string) string {
	s.Helper()
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	s.must(err)
	return string(data)
}

func (s saved) write(name, text string) {
	s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o644))
}

func (s saved) replace(name, pattern, with string) {
	s.Helper()
	text := s.read(name)
	edited := regexp.MustCompile(pattern).ReplaceAllLiteralString(text, with)
	if edited == text {
		s.Fatalf("%s has no %s", name, pattern)
	}
	s.write(name, edited)
}

func (s saved) editResult(edit func(*artifacts.Result)) {
	var result artifacts.Result
	s.must(json.Unmarshal([]byte(s.read(artifacts.ResultFile)), &result))
	edit(&result)
	s.must(artifacts.Dir(s.dir).WriteJSON(artifacts.ResultFile, result))
}

func notReached(result *artifacts.Result) {
	result.Complete, result.AsExpected, result.Arms = false, false, append([]artifacts.Arm{}, result.Arms...)
	for i, arm := range result.Arms[1:] {
		result.Arms[1+i] = artifacts.Arm{Arm: verdict.Arm{Name: arm.Name, Verdict: verdict.Skipped, Reason: artifacts.NotReached}}
	}
}

// kill leaves what a kill during the fault arm's upgrade would.
func (s saved) kill() {
	s.editResult(notReached)
	for _, name := range []string{"recovery", "fault/nodes", "fault/etcd", "fault/resources/after.json"} {
		s.must(os.RemoveAll(filepath.Join(s.dir, name)))
	}
	timeline := s.read("fault/timeline.jsonl")
	s.write("fault/timeline.jsonl", timeline[:strings.Index(timeline, "kubeadm: failed")-1000])
}

func (s saved) open() *runs.Run {
	s.Helper()
	run, err := runs.Open(s.dir, nil)
	s.must(err)
	return run
}

// page writes it, and returns its path.
func (s saved) page(coming ...string) string {
	s.Helper()
	path, err := WriteLinked(s.Context(), s.open(), coming...)
	s.must(err)
	return path
}

func hasAll(t *testing.T, what, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%s lacks %q: %.1000s", what, want, text)
		}
	}
}
