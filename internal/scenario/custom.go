package scenario

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/relapse/relapse/internal/custom"
)

// Custom is a step that a program has registered. The file says whether it is a fault, so that any relapse can
// judge the run again.
type Custom struct {
	Name, Node string
	// With is YAML.
	With  string
	Fault bool
}

// Kind implements Action.
func (a Custom) Kind() string { return either(a.Fault, "customFault", "custom") }

// String implements Action.
func (a Custom) String() string { return fmt.Sprintf("take the custom step %s on %s", a.Name, a.Node) }

// Bind finds its code.
func (a Custom) Bind() (custom.Bound, error) { return custom.Bind(a.Name, a.With, a.Fault) }

func customStep(fault bool) func(stepArgs) Action {
	return func(a stepArgs) Action {
		action := Custom{Name: a.required("name").matching(reasonPattern, "one word, such as rotateKey"), Node: a.node(), Fault: fault}
		if with := a.optional("with"); with.is(yaml.MappingNode, "a mapping") {
			text, err := yaml.Marshal(with.node)
			if action.With = string(text); err != nil {
				with.failf("with cannot be read: %v", err)
			}
		}
		if _, err := action.Bind(); err != nil && custom.Registered(action.Name) && !a.reader.saved {
			a.failf("%v", err)
		}
		return action
	}
}

// CheckCustom says which step of the plan this program lacks, if any.
func (p Plan) CheckCustom() error {
	for _, step := range p.Steps() {
		if action, is := step.Action.(Custom); is {
			if _, err := action.Bind(); err != nil {
				return fmt.Errorf("%s, step %d: %w", p.ID(), step.Number, err)
			}
		}
	}
	return nil
}
