package steps

import (
	"fmt"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "restoreEtcdData", Fields: "node", Deadline: 3 * time.Minute,
		Doc: "Restarts a member on the data of an earlier `snapshotEtcdData` of that node. In `trigger`, one in `fault` does not count.",
	}, func(a fields) RestoreEtcdData {
		node := a.ControlPlane()
		a.DemandOfSteps(a.Value, func(s scenario.Scope) error {
			isSnapshot := func(step scenario.Step) bool { return step.Action == SnapshotEtcdData{node} }
			inControl := func(step scenario.Step) bool { return isSnapshot(step) && !s.InFault(step.Number) }
			switch {
			case s.MayBe(s.Earlier, "snapshotEtcdData"):
			case !slices.ContainsFunc(s.Earlier, isSnapshot):
				return fmt.Errorf("restoreEtcdData needs an earlier snapshotEtcdData of %s", node)
			case s.InControl() && !slices.ContainsFunc(s.Earlier, inControl):
				return fmt.Errorf("the snapshotEtcdData of %s is in fault, so the control arm would have nothing to restore", node)
			}
			return nil
		})
		return RestoreEtcdData{node}
	})
}

type RestoreEtcdData struct{ Node string }

func (a RestoreEtcdData) String() string {
	return fmt.Sprintf("restart etcd on %s from the snapshot of its data", a.Node)
}

func (a RestoreEtcdData) fault(e env) Fault {
	return &replaceData{etcd: newPod(e.Cluster, a.Node, "etcd"), fromSnapshot: true}
}
