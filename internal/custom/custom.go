// Package custom holds the steps that a program has registered. It imports no cluster code.
package custom

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Node is the node that a scenario gives a registered step.
type Node struct {
	// Name is what scenarios call it, and Hostname what Kubernetes does.
	Name, Hostname string
	// Log is the step's log, which the signature's output patterns see.
	Log io.Writer
	// Exec runs a program as root, with no shell, and returns its standard output. stdin may be nil.
	Exec func(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error)
	// Dial connects from inside the node, over tcp or unix.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Step is a step written in Go. T takes the step's with, by its fields' yaml tags or lower-case names.
type Step[T any] struct {
	Run func(ctx context.Context, node Node, with T) error
	// Confirm makes it a fault, and reports whether that is there. It has to say no before Run, and again after Undo.
	Confirm func(ctx context.Context, node Node, with T) (bool, error)
	// Undo heals a fault.
	Undo func(ctx context.Context, node Node, with T) error
}

// Bound is a Step that has its with.
type Bound struct {
	Run, Undo func(context.Context, Node) error
	Confirm   func(context.Context, Node) (bool, error)
}

var (
	mu       sync.Mutex
	registry = map[string]func(with string) (Bound, error){}
)

// Register adds a step for all plans that are selected from now on.
func Register[T any](name string, step Step[T]) error {
	mu.Lock()
	defer mu.Unlock()
	switch {
	case registry[name] != nil:
		return fmt.Errorf("the step %s is already registered", name)
	case step.Run == nil || (step.Confirm == nil) != (step.Undo == nil):
		return fmt.Errorf("the step %s needs Run, and both or neither of Confirm and Undo", name)
	}
	registry[name] = func(text string) (bound Bound, err error) {
		var with T
		bound.Run = func(ctx context.Context, node Node) error { return step.Run(ctx, node, with) }
		if step.Confirm != nil {
			bound.Confirm = func(ctx context.Context, node Node) (bool, error) { return step.Confirm(ctx, node, with) }
			bound.Undo = func(ctx context.Context, node Node) error { return step.Undo(ctx, node, with) }
		}
		decoder := yaml.NewDecoder(strings.NewReader(cmp.Or(text, "{}")))
		decoder.KnownFields(true)
		return bound, decoder.Decode(&with)
	}
	return nil
}

// Registered reports whether this program has a step.
func Registered(name string) bool {
	mu.Lock()
	defer mu.Unlock()
	return registry[name] != nil
}

// Bind gives a step its with, which is YAML. fault is what the scenario takes it for.
func Bind(name, with string, fault bool) (Bound, error) {
	mu.Lock()
	bind := registry[name]
	mu.Unlock()
	if bind == nil {
		return Bound{}, fmt.Errorf("this program has no step %s, so run the scenario from one that calls framework.RegisterStep", name)
	}
	bound, err := bind(with)
	switch {
	case err != nil:
		return bound, fmt.Errorf("with does not fit the step %s: %w", name, err)
	case fault && bound.Confirm == nil:
		return bound, fmt.Errorf("the step %s has no Confirm, so write custom, not customFault", name)
	case !fault && bound.Confirm != nil:
		return bound, fmt.Errorf("the step %s is a fault, so write customFault, not custom", name)
	}
	return bound, nil
}
