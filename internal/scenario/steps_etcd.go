package scenario

import (
	"errors"
	"fmt"
	"slices"
)

func removeEtcdMember(a stepArgs) Action {
	action := RemoveEtcdMember{a.controlPlane()}
	a.demand(a.value, func(s scope) error {
		if !s.Cluster.CanGrow() {
			return errors.New("etcd cannot remove its only member; raise cluster.controlPlanes or cluster.spares")
		}
		return nil
	})
	return action
}

func moveEtcdLeader(a stepArgs) Action { return MoveEtcdLeader{a.controlPlaneIn(a.required("to"))} }

func wipeEtcdData(a stepArgs) Action { return WipeEtcdData{a.controlPlane()} }

func snapshotEtcdData(a stepArgs) Action { return SnapshotEtcdData{a.controlPlane()} }

func restoreEtcdData(a stepArgs) Action {
	node := a.controlPlane()
	a.demandOfSteps(a.value, func(s scope) error {
		isSnapshot := func(step Step) bool { return step.Action == SnapshotEtcdData{node} }
		inControl := func(step Step) bool { return isSnapshot(step) && !s.inFault(step.Number) }
		switch {
		case s.mayBe(s.earlier, SnapshotEtcdData{}.Kind()):
		case !slices.ContainsFunc(s.earlier, isSnapshot):
			return fmt.Errorf("restoreEtcdData needs an earlier snapshotEtcdData of %s", node)
		case s.inControl() && !slices.ContainsFunc(s.earlier, inControl):
			return fmt.Errorf("the snapshotEtcdData of %s is in fault, so the control arm would have nothing to restore", node)
		}
		return nil
	})
	return RestoreEtcdData{node}
}
