// Package steps has one file for each step of a scenario: its fields, its wording, what it does, its probes and its
// shell form. Importing it registers them all with package scenario. It imports no provider and no engine.
package steps

import (
	"context"
	"io"

	"github.com/relapse/relapse/internal/scenario"
)

// kind is a step's one registration, which the parser, the schema, relapse steps and the reference all read.
type kind = scenario.Kind

// fields are those that a file gives a step.
type fields = scenario.Args

// operation is a step that leaves nothing to heal. run may say what shows that it has worked.
type operation interface {
	scenario.Action
	run(ctx context.Context, e env) (seen string, err error)
}

// faulty is a step that injects a fault.
type faulty interface {
	scenario.Action
	fault(e env) Fault
}

// awaited is a fault whose step goes on once it is confirmed.
type awaited interface {
	await(ctx context.Context, e env) error
}

// Fault is one change to a cluster. It remembers what it needs to undo it.
type Fault interface {
	Inject(ctx context.Context, log io.Writer) error
	// Confirm looks afresh and says what shows that the fault is there.
	Confirm(ctx context.Context) (string, error)
	// Heal may also follow an Inject that failed.
	Heal(ctx context.Context, log io.Writer) error
	// ConfirmHealed says what shows that it is gone.
	ConfirmHealed(ctx context.Context) (string, error)
}

func registerOperation[T operation](k kind, parse func(scenario.Args) T) { register(k, parse) }

func registerFault[T faulty](k kind, parse func(scenario.Args) T) {
	k.Fault = true
	register(k, parse)
}

// register is for a step that its fields make one or the other.
func register[T scenario.Action](k kind, parse func(scenario.Args) T) {
	scenario.Must(scenario.RegisterStep(k, func(a scenario.Args) scenario.Action { return parse(a) }))
}
