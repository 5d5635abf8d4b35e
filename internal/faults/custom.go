package faults

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/custom"
	"github.com/relapse/relapse/internal/scenario"
)

// Custom is a step that a program has registered. It need not be a fault.
type Custom struct {
	Node   clusters.Node
	Action scenario.Custom
}

// call turns a panic of the user's code into an error, since the cluster still has to be removed.
func (c Custom) call(log io.Writer, do func(custom.Bound, custom.Node) error) (err error) {
	bound, err := c.Action.Bind()
	if err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the step %s panicked: %v", c.Action.Name, cause)
		}
	}()
	return do(bound, custom.Node{
		Name: c.Node.Name(), Hostname: c.Node.Hostname(), Log: log, Dial: c.Node.Agent().Dial,
		Exec: func(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
			return clusters.Collect(ctx, c.Node, clusters.Command{Args: clusters.Until(ctx, args), Stdin: stdin, Stderr: log})
		},
	})
}

// Inject runs the step. For a fault it first makes sure that the probe can fail.
func (c Custom) Inject(ctx context.Context, log io.Writer) error {
	if c.Action.Fault {
		if _, err := c.ConfirmHealed(ctx); err != nil {
			return fmt.Errorf("before Run: %w", err)
		}
	}
	return c.call(log, func(step custom.Bound, node custom.Node) error { return step.Run(ctx, node) })
}

// Heal implements Fault.
func (c Custom) Heal(ctx context.Context, log io.Writer) error {
	return c.call(log, func(step custom.Bound, node custom.Node) error { return step.Undo(ctx, node) })
}

// Confirm implements Fault.
func (c Custom) Confirm(ctx context.Context) (string, error) { return c.probe(ctx, true) }

// ConfirmHealed implements Fault.
func (c Custom) ConfirmHealed(ctx context.Context) (string, error) { return c.probe(ctx, false) }

func (c Custom) probe(ctx context.Context, want bool) (seen string, err error) {
	err = c.call(io.Discard, func(step custom.Bound, node custom.Node) error {
		there, err := step.Confirm(ctx, node)
		if seen = fmt.Sprintf("Confirm returns %t", there); err == nil && there != want {
			return errors.New(seen)
		}
		return err
	})
	return seen, err
}
