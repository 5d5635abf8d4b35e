package scenario

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// reader collects the mistakes in a file. A value that has one returns a zero, so that decoding reads as a list of
// fields. It is then flawed, and nothing that relies on it is judged, as that would repeat the mistake in other words.
type reader struct {
	mistakes
	// flaws has the place of each flawed value, and of all that hold one.
	flaws map[string]bool
	// dropped has the keys of a mapping whose values could not be kept. A merge key stands for any.
	dropped map[*yaml.Node][]string
	// lacked lists each required field that was left out.
	lacked []string
	// These are for a file that is to be written out again.
	keepStyles, keepComments bool
	// saved is for a file that a run has saved.
	saved bool
}

func newReader(file string) *reader {
	return &reader{mistakes: mistakes{file: file, cases: map[mistake]string{}}, flaws: map[string]bool{}, dropped: map[*yaml.Node][]string{}}
}

func (r *reader) failf(line int, format string, args ...any) {
	r.add(mistake{line, fmt.Sprintf(format, args...)}, "")
}

// limit is one that a user's file has to keep. The masks of a saved file are longer than the secrets were.
func (r *reader) limit(bytes int) int {
	if r.saved {
		return 32 * bytes
	}
	return bytes
}

func (r *reader) err() error {
	if len(r.found) == 0 {
		return nil
	}
	return &r.mistakes
}

// value is a place in a file. Its node is nil when the field was left out.
type value struct {
	reader *reader
	// name is what a message calls the value.
	name string
	// line is that of the value's key, or of its parent when it was left out.
	line int
	node *yaml.Node
	// place is the path to it, such as /fault/0/copyFile.
	place string
	// doubted is set for a field that is left out of a mapping with an unknown key, which may have been meant for it.
	doubted bool
}

func (r *reader) root(name string, node *yaml.Node) value {
	return value{reader: r, name: name, line: node.Line, node: node, place: "/"}
}

func (v value) child(key, name string, line int, node *yaml.Node) value {
	return value{reader: v.reader, name: name, line: line, node: node, place: path.Join(v.place, key)}
}

func (v value) given() bool { return v.node != nil }

// flawed reports whether there is a mistake in v, so that what was read from it may not be what was meant.
func (v value) flawed() bool { return v.doubted || v.reader != nil && v.reader.flaws[v.place] }

func anyFlawed(values ...value) bool { return slices.ContainsFunc(values, value.flawed) }

func (v value) markFlawed() {
	for place := v.place; !v.reader.flaws[place]; place = path.Dir(place) {
		v.reader.flaws[place] = true
	}
}

// failf reports a mistake in v, unless it is flawed already.
func (v value) failf(format string, args ...any) {
	if !v.flawed() {
		v.reader.failf(v.line, format, args...)
		v.markFlawed()
	}
}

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
		items[i] = v.child(strconv.Itoa(i), name, node.Line, node)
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
	// stray is set if it has an unknown key.
	stray bool
}

// mapping reads v as a mapping of the given keys. A message calls any other key an unknown noun.
func (v value) mapping(noun string, keys ...string) mapping {
	m := mapping{value: v, fields: map[string]value{}}
	lost := v.reader.dropped[v.node]
	if v.is(yaml.MappingNode, "a mapping") {
		for key, node := range pairs(v.node) {
			field := v.child(key.Value, key.Value, key.Line, node)
			if slices.Contains(keys, key.Value) {
				m.fields[key.Value] = field
				continue
			}
			v.reader.failf(key.Line, "%s", unknown(noun, key.Value, keys))
			v.markFlawed()
			m.stray = true
			if meant := nearest(key.Value, keys); meant != "" && get(v.node, meant) == nil {
				m.optional(meant).markFlawed()
			}
		}
	} else if v.flawed() {
		lost = keys
	}
	for _, key := range keys {
		if field := m.optional(key); slices.Contains(lost, key) || slices.Contains(lost, mergeKey) && !field.given() {
			field.markFlawed()
		}
	}
	return m
}

func (m mapping) optional(key string) value {
	field, given := m.fields[key]
	if !given {
		field = m.child(key, key, m.line, nil)
		field.doubted = m.stray
	}
	return field
}

func (m mapping) required(key string) value {
	field := m.optional(key)
	if !field.given() {
		field.doubted = false
		field.failf("%s needs the field %q", m.name, key)
		m.reader.lacked = append(m.reader.lacked, key)
	}
	return field
}

// What exactlyOne advises when it finds two.
const (
	ownItem = "give each its own list item"
	onlyOne = "give only one"
)

// exactlyOne returns the one field of m that is among keys. If there are two, it returns none.
func (m mapping) exactlyOne(keys []string, advice string) value {
	fields := make([]value, len(keys))
	for i, key := range keys {
		fields[i] = m.optional(key)
	}
	switch given := slices.DeleteFunc(slices.Clone(fields), func(field value) bool { return !field.given() }); {
	case len(given) == 1:
		return given[0]
	case len(given) > 1:
		m.reader.failf(m.line, "%s has both %s and %s; %s", m.name, given[0].name, given[1].name, advice)
	case !anyFlawed(fields...):
		m.reader.failf(m.line, "%s needs one of %s", m.name, list(keys))
	}
	for _, field := range fields {
		field.markFlawed()
	}
	return value{}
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
