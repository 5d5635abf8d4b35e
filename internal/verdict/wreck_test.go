package verdict

import (
	"testing"

	"github.com/relapse/relapse/internal/evidence"
)

func TestANodeThatHasNotJoinedLacksNoManifest(t *testing.T) {
	f := upgraded()
	f.node().Manifests.Value.Pods = nil
	plan, files := f.plan(t), f.files(t, evidence.Fault)
	if wreck := WreckOf(plan, files, evidence.Fault, ""); wreck == nil || wreck.Container != "etcd" {
		t.Errorf("of a member of the cluster: %+v", wreck)
	}
	if wreck := WreckOf(plan, files, evidence.Fault, "cp-0"); wreck != nil {
		t.Errorf("of a node that is halfway: %+v", wreck)
	}
}
