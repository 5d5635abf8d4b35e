package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/custom"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerOperation(kind{Name: "custom", Fields: "name node [with]", Deadline: 2 * time.Minute,
		Doc: "Takes the [step in Go](scenarios.md#steps-in-go) that the program has registered as `name`, which is one word. `with` is a mapping, read by the fields' `yaml` tags or lower-case names.",
	}, readCustom)
	registerFault(kind{Name: "customFault", Fields: "name node [with]", Deadline: 2 * time.Minute,
		Doc: "As `custom`, for a step that has `Confirm` and `Undo`.",
	}, readCustom)
}

// Custom is a step that a program has registered. The file says whether it is a fault, so that any relapse can
// judge the run again.
type Custom struct {
	Name, Node string
	// With is YAML.
	With  string
	Fault bool
}

func (a Custom) String() string { return fmt.Sprintf("take the custom step %s on %s", a.Name, a.Node) }

// Bind finds its code.
func (a Custom) Bind() (custom.Bound, error) { return custom.Bind(a.Name, a.With, a.Fault) }

func readCustom(a scenario.Args) Custom {
	action := Custom{a.Required("name").Word("rotateKey"), a.Node(), a.Optional("with").YAML(), a.Step().Fault}
	if err := action.Available(); err != nil && custom.Registered(action.Name) && !a.Saved() {
		a.Failf("%v", err)
	}
	return action
}

// Available says why this program cannot take the step, if it cannot.
func (a Custom) Available() error {
	_, err := a.Bind()
	return err
}

func (a Custom) run(ctx context.Context, e env) (string, error) {
	return "", a.fault(e).Inject(ctx, e.log)
}

func (a Custom) fault(e env) Fault { return customStep{e.Node(a.Node), a} }

// customStep is a step that a program has registered. It need not be a fault.
type customStep struct {
	Node   clusters.Node
	Action Custom
}

// call turns a panic of the user's code into an error, since the cluster still has to be removed.
func (c customStep) call(log io.Writer, do func(custom.Bound, custom.Node) error) (err error) {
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
func (c customStep) Inject(ctx context.Context, log io.Writer) error {
	if c.Action.Fault {
		if _, err := c.ConfirmHealed(ctx); err != nil {
			return fmt.Errorf("before Run: %w", err)
		}
	}
	return c.call(log, func(step custom.Bound, node custom.Node) error { return step.Run(ctx, node) })
}

func (c customStep) Heal(ctx context.Context, log io.Writer) error {
	return c.call(log, func(step custom.Bound, node custom.Node) error { return step.Undo(ctx, node) })
}

func (c customStep) Confirm(ctx context.Context) (string, error) { return c.probe(ctx, true) }

func (c customStep) ConfirmHealed(ctx context.Context) (string, error) { return c.probe(ctx, false) }

func (c customStep) probe(ctx context.Context, want bool) (seen string, err error) {
	err = c.call(io.Discard, func(step custom.Bound, node custom.Node) error {
		there, err := step.Confirm(ctx, node)
		if seen = fmt.Sprintf("Confirm returns %t", there); err == nil && there != want {
			return errors.New(seen)
		}
		return err
	})
	return seen, err
}
