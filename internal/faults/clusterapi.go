package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/wait"
)

type holdDeletion struct {
	cluster clusters.Managed
	node    clusters.Node
	phase   string
}

func (h holdDeletion) Inject(ctx context.Context, _ io.Writer) error {
	plane, err := h.cluster.ControlPlane(ctx)
	if err != nil {
		return err
	}
	for _, machine := range plane.Machines {
		if machine.Name == h.node.Name() && isPast(machine, h.phase) {
			return fmt.Errorf("the deletion of %s is already past %s, so hold it earlier", machine.Name, h.phase)
		}
	}
	return h.cluster.SetHook(ctx, h.node, h.phase, true)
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

func (h holdDeletion) Heal(ctx context.Context, _ io.Writer) error {
	return h.cluster.SetHook(ctx, h.node, h.phase, false)
}

func (h holdDeletion) Confirm(ctx context.Context) (string, error)       { return h.held(ctx, true) }
func (h holdDeletion) ConfirmHealed(ctx context.Context) (string, error) { return h.held(ctx, false) }

func (h holdDeletion) held(ctx context.Context, want bool) (string, error) {
	plane, err := h.cluster.ControlPlane(ctx)
	if err != nil {
		return "", err
	}
	held := slices.ContainsFunc(plane.Machines, func(m evidence.Machine) bool {
		return m.Name == h.node.Name() && slices.Contains(m.Hooks, h.phase)
	})
	seen := fmt.Sprintf("%s has no Machine with the %s hook", h.node.Name(), h.phase)
	if held {
		seen = fmt.Sprintf("the Machine of %s has the %s hook", h.node.Name(), h.phase)
	}
	if held != want {
		return "", errors.New(seen)
	}
	return seen, nil
}

type managerFlag struct {
	cluster clusters.Managed
	manager string
	flag    flag
	// before is nil until the flag has been set.
	before []string
}

func (m *managerFlag) Inject(ctx context.Context, _ io.Writer) error {
	err := wait.Until(ctx, "the manager "+m.manager, pollInterval, func(ctx context.Context) (err error) {
		m.before, err = m.cluster.ManagerArgs(ctx, m.manager)
		return err
	})
	if err != nil {
		return err
	}
	return m.cluster.SetManagerArgs(ctx, m.manager, m.flag.literal().set(slices.Clone(m.before)))
}

func (m *managerFlag) Heal(ctx context.Context, _ io.Writer) error {
	if m.before == nil {
		return nil
	}
	return m.cluster.SetManagerArgs(ctx, m.manager, m.before)
}

func (m *managerFlag) Confirm(ctx context.Context) (string, error) {
	return m.has(ctx, []string{m.flag.literal().String()})
}

func (m *managerFlag) ConfirmHealed(ctx context.Context) (string, error) {
	return m.has(ctx, m.flag.in(m.before))
}

func (m *managerFlag) has(ctx context.Context, want []string) (string, error) {
	args, err := m.cluster.ManagerArgs(ctx, m.manager)
	if err != nil {
		return "", err
	}
	return m.flag.check("the ready pod of the manager "+m.manager, args, want)
}
