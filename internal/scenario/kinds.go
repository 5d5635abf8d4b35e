package scenario

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// Kind is the one registration of a step, a condition or a check. The parser, the schema, relapse steps and the
// reference all read it.
type Kind struct {
	// Name is its key in a scenario file.
	Name string
	// Fields are separated by spaces. One that may be left out is in brackets, with its default: "node [wait=true]".
	Fields string
	// Doc is Markdown, for docs/steps.md.
	Doc string
	// Deadline is a step's default. It is zero where it depends on the step's fields or its cluster.
	Deadline time.Duration
	// Fault is true of a step that is one whatever its fields.
	Fault bool
}

// FieldNames returns the names of all its fields, and of those that may not be left out.
func (k Kind) FieldNames() (all, required []string) {
	for field := range strings.FieldsSeq(k.Fields) {
		name, _, _ := strings.Cut(strings.Trim(field, "[]"), "=")
		if all = append(all, name); name == field {
			required = append(required, name)
		}
	}
	return all, required
}

// DeadlineText is the default deadline as a file would spell it.
func (k Kind) DeadlineText() string { return Either(k.Deadline == 0, "varies", Short(k.Deadline)) }

// registry has kinds by their names. It is filled while the program starts, and only read after.
type registry[T any] map[string]registered[T]

type registered[T any] struct {
	Kind
	parse func(Args) T
}

var (
	stepKinds  = registry[Action]{}
	checkKinds = registry[Check]{}
)

// RegisterStep adds a step to those that a scenario can take. It is for init.
func RegisterStep(kind Kind, parse func(Args) Action) { stepKinds.add(kind, parse) }

// RegisterCheck adds a check to those that a signature can have. It is for init.
func RegisterCheck(kind Kind, parse func(Args) Check) { checkKinds.add(kind, parse) }

func (r registry[T]) add(kind Kind, parse func(Args) T) {
	if _, taken := r[kind.Name]; taken {
		panic("scenario: " + kind.Name + " is registered twice")
	}
	r[kind.Name] = registered[T]{kind, parse}
}

func (r registry[T]) names() []string { return slices.Sorted(maps.Keys(r)) }

func (r registry[T]) kinds() (kinds []Kind) {
	for _, name := range r.names() {
		kinds = append(kinds, r[name].Kind)
	}
	return kinds
}

// pick reads the one field of a that has the name of a kind.
func (r registry[T]) pick(a Args, advice string) (picked T) {
	if field := a.ExactlyOne(r.names(), advice); field.Given() {
		picked = r[field.name].read(field, a)
	}
	return picked
}

func (k registered[T]) read(field Value, a Args) T {
	fields, _ := k.FieldNames()
	a.mapping = field.mapping("field", fields...)
	return k.parse(a)
}

// Reference is all that a scenario can say, sorted by name.
type Reference struct{ Steps, Conditions, Checks []Kind }

// NewReference lists what has been registered.
func NewReference() Reference {
	return Reference{stepKinds.kinds(), conditionKinds.kinds(), checkKinds.kinds()}
}
