package scenario

import (
	"fmt"
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"
)

// reader keeps the first fault that it finds in a file. Its values go on returning zeros after
// that, so that decoding reads as a list of fields.
type reader struct {
	file string
	err  error
	// lacked lists each required field that was left out.
	lacked []string
	// keepLooks keeps the comments and the layout, for a file that is to be written out again.
	keepLooks bool
}

func (r *reader) failf(line int, format string, args ...any) {
	if r.err == nil {
		r.err = &mistake{r.file, line, fmt.Sprintf(format, args...)}
	}
}

type mistake struct {
	file  string
	line  int
	cause string
}

func (m *mistake) Error() string { return fmt.Sprintf("%s:%d: %s", m.file, m.line, m.cause) }

// value is a place in a file. Its node is nil when the field was left out.
type value struct {
	reader *reader
	// name is what a message calls the value.
	name string
	// line is that of the value's key, or of its parent when it was left out.
	line int
	node *yaml.Node
}

func (v value) given() bool { return v.node != nil }

func (v value) failf(format string, args ...any) { v.reader.failf(v.line, format, args...) }

// is reports whether v is a given, non-null node of the kind, and fails if it is of another.
func (v value) is(kind yaml.Kind, want string) bool {
	if !v.given() || isNull(v.node) {
		return false
	}
	if v.node.Kind != kind {
		v.failf("%s must be %s, not %s", v.name, want, shape(v.node))
	}
	return v.node.Kind == kind
}

// items returns the entries of a list, each called name.
func (v value) items(name string) []value {
	if !v.is(yaml.SequenceNode, "a list") {
		return nil
	}
	items := make([]value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = value{v.reader, name, node.Line, node}
	}
	return items
}

// oneOrMore is items, but takes a single value as a list of one.
func (v value) oneOrMore() []value {
	if v.given() && v.node.Kind == yaml.ScalarNode && !isNull(v.node) {
		return []value{v}
	}
	return v.items(v.name)
}

// mapping is a value whose keys are all known.
type mapping struct {
	value
	fields map[string]value
}

// mapping reads v as a mapping of the given keys. A message calls any other key an unknown noun.
func (v value) mapping(noun string, keys ...string) mapping {
	m := mapping{v, map[string]value{}}
	if !v.is(yaml.MappingNode, "a mapping") {
		return m
	}
	for key, node := range pairs(v.node) {
		if !slices.Contains(keys, key.Value) {
			v.reader.failf(key.Line, "%s", unknown(noun, key.Value, keys))
		}
		m.fields[key.Value] = value{v.reader, key.Value, key.Line, node}
	}
	return m
}

func (m mapping) optional(key string) value {
	if field, ok := m.fields[key]; ok {
		return field
	}
	return value{m.reader, key, m.line, nil}
}

func (m mapping) required(key string) value {
	field := m.optional(key)
	if !field.given() {
		m.failf("%s needs the field %q", m.name, key)
		m.reader.lacked = append(m.reader.lacked, key)
	}
	return field
}

// What exactlyOne advises when it finds two.
const (
	ownItem = "give each its own list item"
	onlyOne = "give only one"
)

// exactlyOne returns the one field of m that is among keys.
func (m mapping) exactlyOne(keys []string, advice string) value {
	var found value
	for _, key := range keys {
		field, ok := m.fields[key]
		if !ok {
			continue
		}
		if found.given() {
			m.failf("%s has both %s and %s; %s", m.name, found.name, key, advice)
		}
		found = field
	}
	if !found.given() {
		m.failf("%s needs one of %s", m.name, list(keys))
	}
	return found
}

func pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for pair := range slices.Chunk(mapping.Content, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func shape(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	default:
		return quote(node.Value)
	}
}
