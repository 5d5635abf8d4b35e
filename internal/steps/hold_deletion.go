package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/evidence"
)

func init() {
	registerFault(kind{Name: "holdDeletion", Fields: "node at", Deadline: time.Minute,
		Doc: "`capd` only. Puts a hook on the node's Machine. `at` is `pre-drain` or `pre-terminate`.",
	}, func(a fields) HoldDeletion {
		a.NeedsMachines()
		return HoldDeletion{a.Node(), a.Required("at").OneOf("pre-drain", "pre-terminate")}
	})
}

type HoldDeletion struct{ Node, At string }

func (a HoldDeletion) String() string {
	return fmt.Sprintf("put a %s hook on the Machine of %s", a.At, a.Node)
}

func (a HoldDeletion) fault(e env) Fault { return holdDeletion{e.Managed, e.Node(a.Node), a.At} }

type holdDeletion struct {
	cluster clusters.Managed
	node    clusters.Node
	phase   string
}

// isPast reports whether a hook would come too late. Cluster API takes one at any time, but undoes nothing for it.
func isPast(machine evidence.Machine, phase string) bool {
	// v1beta1 has a condition for each hook, and v1beta2 gives the stage as the reason of one.
	passed := "PreTerminateDeleteHookSucceeded"
	later := []string{"WaitingForInfrastructureDeletion", "WaitingForBootstrapDeletion", "DeletingNode", "DeletionCompleted"}
	if phase == "pre-drain" {
		passed = "PreDrainDeleteHookSucceeded"
		later = append(later, "DrainingNode", "WaitingForVolumeDetach", "WaitingForPreTerminateHook")
	}
	return slices.ContainsFunc(machine.Conditions, func(c evidence.Condition) bool {
		return c.Status == "True" && (c.Type == passed || c.Type == "Deleting" && slices.Contains(later, c.Reason))
	})
}

func (h holdDeletion) Inject(ctx context.Context, _ io.Writer) error {
	plane, err := h.cluster.ControlPlane(ctx)
	if err != nil {
		return err
	}
	if machine, _ := plane.Find(h.node.Name()); isPast(machine, h.phase) {
		return fmt.Errorf("the deletion of %s is already past %s, so hold it earlier", machine.Name, h.phase)
	}
	return h.cluster.SetHook(ctx, h.node, h.phase, true)
}

func (h holdDeletion) Heal(ctx context.Context, _ io.Writer) error {
	return h.cluster.SetHook(ctx, h.node, h.phase, false)
}

func (h holdDeletion) Confirm(ctx context.Context) (string, error) { return h.hooked(ctx, true) }

func (h holdDeletion) ConfirmHealed(ctx context.Context) (string, error) { return h.hooked(ctx, false) }

func (h holdDeletion) hooked(ctx context.Context, want bool) (string, error) {
	plane, err := h.cluster.ControlPlane(ctx)
	if err != nil {
		return "", err
	}
	machine, _ := plane.Find(h.node.Name())
	hooked := slices.Contains(machine.Hooks, h.phase)
	seen := fmt.Sprintf("%s has no Machine with the %s hook", h.node.Name(), h.phase)
	if hooked {
		seen = fmt.Sprintf("the Machine of %s has the %s hook", h.node.Name(), h.phase)
	}
	if hooked != want {
		return "", errors.New(seen)
	}
	return seen, nil
}

func (a HoldDeletion) shell(q *quoter) Commands {
	annotate, hook := `kubectl annotate machine `+nameOf(a.Node)+` %s`, a.At+".delete.hook.machine.cluster.x-k8s.io/hold"
	return Commands{q.on(OnHost, annotate, hook+"=true"), q.on(OnHost, annotate, hook+"-")}
}
