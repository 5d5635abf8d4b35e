package scenario

import (
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Entry is a step, a condition or a check as the parser knows it.
type Entry struct {
	Name             string
	Fields, Required []string
	// Deadline is zero for a step whose deadline depends on its fields or its cluster, and for what is no step.
	Deadline time.Duration
	// Fault is true of a step that is one whatever its fields.
	Fault bool
}

// Reference is all that a scenario can say.
type Reference struct{ Steps, Conditions, Checks []Entry }

// NewReference has the parser read each kind with no fields, and notes which it asks for.
func NewReference() (r Reference) {
	for _, kind := range actionKinds {
		var action Action
		entry := entryOf(kind.name, kind.fields, func(a args) { action = kind.parse(stepArgs{args: a, step: &draftStep{}}) })
		entry.Deadline, entry.Fault = kind.deadline, IsFault(action)
		r.Steps = append(r.Steps, entry)
	}
	for _, kind := range conditionKinds {
		r.Conditions = append(r.Conditions, entryOf(kind.name, kind.fields, func(a args) { kind.parse(a) }))
	}
	for _, kind := range checkKinds {
		r.Checks = append(r.Checks, entryOf(kind.name, kind.fields, func(a args) { kind.parse(a) }))
	}
	return r
}

func entryOf(name, fields string, parse func(args)) Entry {
	entry, r := Entry{Name: name, Fields: strings.Fields(fields)}, newReader("")
	parse(r.root(name, &yaml.Node{Kind: yaml.MappingNode}).args(new([]rule), entry.Fields...))
	entry.Required = slices.DeleteFunc(slices.Clone(entry.Fields), func(field string) bool {
		// A manager's log has no node.
		return !slices.Contains(r.lacked, field) || field == "node" && slices.Contains(entry.Fields, "manager")
	})
	return entry
}

// Usage lists the fields, with those that may be left out in brackets.
func (e Entry) Usage() string {
	return strings.Join(each(e.Fields, func(field string) string { return either(slices.Contains(e.Required, field), field, "["+field+"]") }), " ")
}

// DeadlineText is the default deadline as a file would spell it.
func (e Entry) DeadlineText() string { return either(e.Deadline == 0, "varies", short(e.Deadline)) }
