package verdict

import (
	"testing"

	"github.com/relapse/relapse/internal/evidence"
)

func TestNoGoodVerdictRestsOnABuildThatNeverRan(t *testing.T) {
	for _, test := range []struct {
		arm, seen string
		hangs     bool
		want      Verdict
	}{
		{evidence.Control, "ran", false, Held}, {evidence.Control, "", false, Environment},
		{evidence.Fault, "ran", false, NotReproduced}, {evidence.Fault, "", false, Environment},
		{evidence.Fault, "", true, Reproduced},
	} {
		f := upgraded()
		if f.record.Binaries = []evidence.Binary{{Name: "kubelet", Seen: test.seen}}; test.hangs {
			hang(f)
		}
		if got := f.judge(t, test.arm); got.Verdict != test.want {
			t.Errorf("%+v: got %s: %s", test, got.Verdict, got.Reason)
		}
	}
}

func TestOnlyAUsersBuildMayCallItselfAnotherVersion(t *testing.T) {
	for own, want := range map[string]Verdict{"kube-apiserver": Held, "kubelet": Violated} {
		f := upgraded()
		f.record.Target.Own, f.node().APIServer.Value = []string{own}, "v1.35.0-alpha.1"
		if got := f.judge(t, evidence.Control); got.Verdict != want {
			t.Errorf("with the user's %s: got %s: %s", own, got.Verdict, got.Reason)
		}
	}
}
