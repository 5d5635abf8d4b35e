package artifacts

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/redact"
)

func TestAValueThatIsLearnedLateIsMaskedInWhatWasWritten(t *testing.T) {
	t.Cleanup(redact.Forget)
	const secret = "made-on-the-node"
	arm := Evidence{Dir: Dir(t.TempDir())}
	err := errors.Join(
		arm.CopyLog("steps/01-make.log", strings.NewReader("first\nit is "+secret+"\n")),
		arm.CopyLog(evidence.EventsFile, strings.NewReader("items:\n- message: "+secret+"\n")),
		arm.WriteJSON(evidence.RecordFile, evidence.Record{Steps: []evidence.Step{{Error: secret}}}),
		arm.Timeline().Add(evidence.Event{Message: secret}))
	redact.Learn(secret)
	if err := errors.Join(err, arm.RedactAgain()); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"steps/01-make.log": "first\nit is [redacted]\n", evidence.EventsFile: "- message: '[redacted]'\n",
		evidence.RecordFile: `"error": "[redacted]"`, evidence.TimelineFile: `"message":"[redacted]"}` + "\n",
	} {
		if got, err := os.ReadFile(filepath.Join(string(arm.Dir), name)); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%s has %q, %v", name, got, err)
		}
	}
}

func TestAManifestsOwnSecretIsMaskedInItAndAfterIt(t *testing.T) {
	t.Cleanup(redact.Forget)
	arm := Evidence{Dir: Dir(t.TempDir())}
	const name = "nodes/cp-0/manifests/db.yaml"
	if err := arm.CopyLog(name, strings.NewReader("env:\n- name: DB_PASSWORD\n  value: in-a-manifest\n")); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile(filepath.Join(string(arm.Dir), name))
	if string(got) != "env:\n- name: DB_PASSWORD\n  value: [redacted]\n" || redact.Text("in-a-manifest") != redact.Mask {
		t.Errorf("got %q", got)
	}
}
