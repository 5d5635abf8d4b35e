package scenario

import (
	"cmp"
	"fmt"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"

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

// Value is a place in a file. Its node is nil when the field was left out.
type Value struct {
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

func (r *reader) root(name string, node *yaml.Node) Value {
	return Value{reader: r, name: name, line: node.Line, node: node, place: "/"}
}

func (v Value) child(key, name string, line int, node *yaml.Node) Value {
	return Value{reader: v.reader, name: name, line: line, node: node, place: path.Join(v.place, key)}
}

// Name is what a message calls the value.
func (v Value) Name() string { return v.name }

// Saved reports whether the file is one that a run has saved.
func (v Value) Saved() bool { return v.reader.saved }

// Given reports whether the file has the field.
func (v Value) Given() bool { return v.node != nil }

// Flawed reports whether there is a mistake in v, so that what was read from it may not be what was meant.
func (v Value) Flawed() bool { return v.doubted || v.reader != nil && v.reader.flaws[v.place] }

func anyFlawed(values ...Value) bool { return slices.ContainsFunc(values, Value.Flawed) }

func (v Value) markFlawed() {
	for place := v.place; !v.reader.flaws[place]; place = path.Dir(place) {
		v.reader.flaws[place] = true
	}
}

// Failf reports a mistake in v, unless it is flawed already.
func (v Value) Failf(format string, args ...any) {
	if !v.Flawed() {
		v.reader.failf(v.line, format, args...)
		v.markFlawed()
	}
}

// is reports whether v is a given, non-null node of the kind, and fails if it is of another.
func (v Value) is(kind yaml.Kind, want string) bool {
	if !v.Given() || isNull(v.node) {
		return false
	}
	if v.node.Kind != kind {
		v.Failf("%s must be %s, not %s", v.name, want, shape(v.node))
	}
	return v.node.Kind == kind
}

// Items returns the entries of a list, each called name.
func (v Value) Items(name string) []Value {
	if !v.is(yaml.SequenceNode, "a list") {
		return nil
	}
	items := make([]Value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.child(strconv.Itoa(i), name, node.Line, node)
	}
	return items
}

// OneOrMore is items, but takes a single value as a list of one.
func (v Value) OneOrMore() []Value {
	if v.Given() && v.node.Kind == yaml.ScalarNode && !isNull(v.node) {
		return []Value{v}
	}
	return v.Items(v.name)
}

// mapping is a value whose keys are all known.
type mapping struct {
	Value
	fields map[string]Value
	// stray is set if it has an unknown key.
	stray bool
}

// mapping reads v as a mapping of the given keys. A message calls any other key an unknown noun.
func (v Value) mapping(noun string, keys ...string) mapping {
	m := mapping{Value: v, fields: map[string]Value{}}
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
				m.Optional(meant).markFlawed()
			}
		}
	} else if v.Flawed() {
		lost = keys
	}
	for _, key := range keys {
		if field := m.Optional(key); slices.Contains(lost, key) || slices.Contains(lost, mergeKey) && !field.Given() {
			field.markFlawed()
		}
	}
	return m
}

func (m mapping) Optional(key string) Value {
	field, given := m.fields[key]
	if !given {
		field = m.child(key, key, m.line, nil)
		field.doubted = m.stray
	}
	return field
}

func (m mapping) Required(key string) Value {
	field := m.Optional(key)
	if !field.Given() {
		field.doubted = false
		field.Failf("%s needs the field %q", m.name, key)
	}
	return field
}

// What exactlyOne advises when it finds two.
const (
	ownItem = "give each its own list item"
	onlyOne = "give only one"
)

// ExactlyOne returns the one field of m that is among keys. If there are two, it returns none.
func (m mapping) ExactlyOne(keys []string, advice string) Value {
	fields := make([]Value, len(keys))
	for i, key := range keys {
		fields[i] = m.Optional(key)
	}
	switch given := slices.DeleteFunc(slices.Clone(fields), func(field Value) bool { return !field.Given() }); {
	case len(given) == 1:
		return given[0]
	case len(given) > 1:
		m.reader.failf(m.line, "%s has both %s and %s; %s", m.name, given[0].name, given[1].name, advice)
	case !anyFlawed(fields...):
		m.reader.failf(m.line, "%s needs one of %s", m.name, List(keys))
	}
	for _, field := range fields {
		field.markFlawed()
	}
	return Value{}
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
		return Quote(node.Value)
	}
}

const (
	// maxShown is how many of a file's mistakes an error lists.
	maxShown = 20
	// maxCounted ends the search, since wording a mistake may compare a name with thousands of others.
	maxCounted = 200
)

type mistake struct {
	line  int
	cause string
}

// mistakes is the error of a file that is refused.
type mistakes struct {
	file string
	// found is in the order of discovery.
	found []mistake
	// cases has each mistake, with the first case that it showed in if it depends on one.
	cases map[mistake]string
}

// add drops a repeat, such as one in an anchor that is used twice or in a step that several cases share.
func (m *mistakes) add(found mistake, inCase string) {
	if _, repeated := m.cases[found]; !repeated && !m.full() {
		m.cases[found], m.found = inCase, append(m.found, found)
	}
}

func (m *mistakes) full() bool { return len(m.found) >= maxCounted }

func (m *mistakes) Error() string {
	sorted := slices.SortedStableFunc(slices.Values(m.found), func(a, b mistake) int { return cmp.Compare(a.line, b.line) })
	lines := Each(sorted[:min(len(sorted), maxShown)], func(found mistake) string {
		return fmt.Sprintf("%s:%d: %s%s", m.file, found.line, Either(m.cases[found] == "", "", "case "+m.cases[found]+": "), found.cause)
	})
	if more := len(sorted) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("%s: and %s%s", m.file, Either(m.full(), "at least ", ""), Plural(int64(more), "more mistake")))
	}
	return strings.Join(lines, "\n")
}
