package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/relapse/relapse/clusters"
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
	// code is a *CustomStep, or nil in a program that has not registered it.
	code interface {
		bind(with string) (boundStep, error)
	}
}

// CustomNode is the node that a scenario gives a registered step.
type CustomNode struct {
	// Name is what scenarios call it, and Hostname what Kubernetes does.
	Name, Hostname string
	// Log is the step's log, which the signature's output patterns see.
	Log io.Writer
	// Exec runs a program as root, with no shell, and returns its standard output. stdin may be nil.
	Exec func(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error)
	// Dial connects from inside the node, over tcp or unix.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// CustomStep is a step written in Go. T takes the step's with, by its fields' yaml tags or lower-case names.
type CustomStep[T any] struct {
	Run func(ctx context.Context, node CustomNode, with T) error
	// Confirm makes it a fault, and reports whether that is there. It has to say no before Run, and again after Undo.
	Confirm func(ctx context.Context, node CustomNode, with T) (bool, error)
	// Undo heals a fault.
	Undo func(ctx context.Context, node CustomNode, with T) error
}

// boundStep is a CustomStep that has its with.
type boundStep struct {
	Run, Undo func(context.Context, CustomNode) error
	Confirm   func(context.Context, CustomNode) (bool, error)
}

// RegisterCustom adds a step for all plans that are read from now on.
func RegisterCustom[T any](name string, step CustomStep[T]) error {
	if step.Run == nil || (step.Confirm == nil) != (step.Undo == nil) {
		return fmt.Errorf("the step %s needs Run, and both or neither of Confirm and Undo", name)
	}
	return scenario.RegisterStep(kind{Name: name, Custom: true}, func(a fields) scenario.Action {
		action := customFields(a, name)
		action.code = &step
		if err := action.Available(); err != nil && !a.Saved() {
			a.Failf("%v", err)
		}
		return action
	})
}

// bind gives the step its with.
func (s *CustomStep[T]) bind(text string) (bound boundStep, err error) {
	var with T
	bound.Run = func(ctx context.Context, node CustomNode) error { return s.Run(ctx, node, with) }
	if s.Confirm != nil {
		bound.Confirm = func(ctx context.Context, node CustomNode) (bool, error) { return s.Confirm(ctx, node, with) }
		bound.Undo = func(ctx context.Context, node CustomNode) error { return s.Undo(ctx, node, with) }
	}
	decoder := yaml.NewDecoder(strings.NewReader(cmp.Or(text, "{}")))
	decoder.KnownFields(true)
	return bound, decoder.Decode(&with)
}

func (a Custom) String() string { return fmt.Sprintf("take the custom step %s on %s", a.Name, a.Node) }

func readCustom(a fields) Custom {
	name := a.Required("name").Word("rotateKey")
	if registered, is := a.AsCustom(name).(Custom); is {
		return registered
	}
	return customFields(a, name)
}

func customFields(a fields, name string) Custom {
	return Custom{Name: name, Node: a.Node(), With: a.Optional("with").YAML(), Fault: a.Step().Fault}
}

// Available says why this program cannot take the step, if it cannot.
func (a Custom) Available() error {
	if a.code == nil {
		return fmt.Errorf("this program has no step %s, so run the scenario from one that calls framework.RegisterStep", a.Name)
	}
	switch bound, err := a.code.bind(a.With); {
	case err != nil:
		return fmt.Errorf("with does not fit the step %s: %w", a.Name, err)
	case a.Fault && bound.Confirm == nil:
		return fmt.Errorf("the step %s has no Confirm, so write custom, not customFault", a.Name)
	case !a.Fault && bound.Confirm != nil:
		return fmt.Errorf("the step %s is a fault, so write customFault, not custom", a.Name)
	}
	return nil
}

func (a Custom) run(ctx context.Context, e env) (string, error) {
	return "", a.fault(e).Inject(ctx, e.log)
}

func (a Custom) fault(e env) Fault { return customFault{e.Node(a.Node), a} }

// customFault also takes a step that is no fault.
type customFault struct {
	Node   clusters.Node
	Action Custom
}

// call turns a panic of the user's code into an error, since the cluster still has to be removed.
func (c customFault) call(log io.Writer, do func(boundStep, CustomNode) error) (err error) {
	if err := c.Action.Available(); err != nil {
		return err
	}
	bound, _ := c.Action.code.bind(c.Action.With)
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the step %s panicked: %v", c.Action.Name, cause)
		}
	}()
	return do(bound, NewCustomNode(c.Node, log))
}

// NewCustomNode gives a user's code a node.
func NewCustomNode(node clusters.Node, log io.Writer) CustomNode {
	return CustomNode{
		Name: node.Name(), Hostname: node.Hostname(), Log: log, Dial: node.Agent().Dial,
		Exec: func(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
			return clusters.Collect(ctx, node, clusters.Command{Args: clusters.Until(ctx, args), Stdin: stdin, Stderr: log})
		},
	}
}

// Inject runs the step. For a fault it first makes sure that the probe can fail.
func (c customFault) Inject(ctx context.Context, log io.Writer) error {
	if c.Action.Fault {
		if _, err := c.ConfirmHealed(ctx); err != nil {
			return fmt.Errorf("before Run: %w", err)
		}
	}
	return c.call(log, func(step boundStep, node CustomNode) error { return step.Run(ctx, node) })
}

func (c customFault) Heal(ctx context.Context, log io.Writer) error {
	return c.call(log, func(step boundStep, node CustomNode) error { return step.Undo(ctx, node) })
}

func (c customFault) Confirm(ctx context.Context) (string, error) { return c.probe(ctx, true) }

func (c customFault) ConfirmHealed(ctx context.Context) (string, error) { return c.probe(ctx, false) }

func (c customFault) probe(ctx context.Context, want bool) (seen string, err error) {
	err = c.call(io.Discard, func(step boundStep, node CustomNode) error {
		there, err := step.Confirm(ctx, node)
		if seen = fmt.Sprintf("Confirm returns %t", there); err == nil && there != want {
			return errors.New(seen)
		}
		return err
	})
	return seen, err
}
