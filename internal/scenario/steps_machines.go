package scenario

import (
	"fmt"
	"time"

	"github.com/relapse/relapse/internal/release"
)

const (
	machinesDeadline = time.Hour
	defaultPatience  = 5 * time.Minute
)

func (a args) needsCAPD(v value) {
	a.demand(v, func(s scope) error {
		if !s.Cluster.Managed() {
			return fmt.Errorf("%s needs Cluster API, so set cluster.provider to capd", v.name)
		}
		return nil
	})
}

func (a args) needsKind(instead string) {
	a.demand(a.value, func(s scope) error {
		if s.Cluster.Managed() {
			return fmt.Errorf("%s would go behind Cluster API's back; with provider capd, use %s", a.name, instead)
		}
		return nil
	})
}

func (a args) manager() string {
	field := a.optional("manager")
	a.needsCAPD(field)
	return field.oneOf(release.Managers()...)
}

// patience is zero for a step that does not wait.
func (a stepArgs) patience() time.Duration {
	a.needsCAPD(a.value)
	field := a.optional("patience")
	if wait := a.optional("wait"); wait.given() && !wait.boolean() {
		if field.given() && !wait.flawed() {
			field.failf("patience has no meaning with wait: false; give it to a later waitMachines")
		}
		return 0
	}
	return field.durationAtLeast(defaultPatience, 10*time.Second)
}

func rollout(a stepArgs) Action {
	a.target()
	return Rollout{Patience: a.patience()}
}

func scale(a stepArgs) Action { return Scale{a.required("replicas").controlPlanes(1), a.patience()} }

func waitMachines(a stepArgs) Action { return WaitMachines{a.patience()} }

func setPaused(paused bool) func(stepArgs) Action {
	return func(a stepArgs) Action {
		a.needsCAPD(a.value)
		return SetPaused{a.nodeIn(a.optional("node")), paused}
	}
}

func holdDeletion(a stepArgs) Action {
	a.needsCAPD(a.value)
	return HoldDeletion{a.node(), a.required("at").oneOf("pre-drain", "pre-terminate")}
}

func setManagerFlag(a stepArgs) Action {
	a.required("manager")
	return SetManagerFlag{a.manager(), a.required("flag").flag(), a.required("value").oneLine()}
}

func machinesCondition(a args) Condition {
	a.needsCAPD(a.value)
	condition := MachinesCondition{a.optional("count").integer(0, 1, maxControlPlanes+1), a.nodeIn(a.optional("deleting"))}
	if condition == (MachinesCondition{}) {
		a.failf("machines needs count, deleting or both")
	}
	return condition
}

func machinesCheck(a args) Check {
	a.needsCAPD(a.value)
	return MachinesCheck{a.required("count").integer(0, 1, maxControlPlanes+1), a.optional("for").durationAtLeast(time.Minute, 5*time.Second)}
}

func deletingCheck(a args) Check {
	a.needsCAPD(a.value)
	return DeletingCheck{a.node(), a.required("for").durationAtLeast(0, 5*time.Second)}
}

func goroutineCheck(a args) Check {
	a.required("manager")
	return GoroutineCheck{a.manager(), a.required("matches").pattern()}
}
