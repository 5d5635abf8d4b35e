package scenario

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits on a scenario file. All but maxCases also apply to what its aliases expand to.
const (
	maxBytes  = 1 << 20
	maxValues = 20000
	maxDepth  = 32
	maxCases  = 100
)

const (
	tooLarge = "the file is larger than the limit of 1 MB"
	mergeKey = "<<"
)

// document returns the file's one YAML document, free of aliases, merge keys and duplicate keys. It is nil if
// a mistake leaves nothing to read.
func (r *reader) document(data []byte) *yaml.Node {
	if len(data) > r.limit(maxBytes) {
		r.failf(1, tooLarge)
		return nil
	}
	roots, err := documents(data)
	switch {
	case err != nil:
		r.syntaxError(data, err)
	case len(roots) == 0:
		r.failf(1, "the file is empty; a scenario starts with apiVersion: %s", apiVersion)
	case len(roots) > 1:
		r.failf(roots[1].Line, "a second YAML document starts here; a file holds one scenario")
	default:
		return (&expander{reader: r}).expand(roots[0], 1)
	}
	return nil
}

// documents returns the roots of the first two documents that are not blank.
func documents(data []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); len(roots) < 2; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; !isNull(root) {
			root.HeadComment = cmp.Or(root.HeadComment, document.HeadComment)
			roots = append(roots, root)
		}
	}
	return roots, nil
}

var (
	yamlPrefix  = regexp.MustCompile(`^yaml: (line \d+: )?`)
	pastedSpace = []byte(":\u00a0")
)

const noBreakSpace = "a no-break space (U+00A0) follows a colon; YAML needs a plain space"

// syntaxError blames the first line by which the file gives err. The line in the library's own
// message is often missing, or is where the enclosing block began.
func (r *reader) syntaxError(data []byte, err error) {
	lines := bytes.Split(data, []byte("\n"))
	index := sort.Search(len(lines)-1, func(i int) bool {
		_, early := documents(bytes.Join(lines[:i+1], []byte("\n")))
		return early != nil && early.Error() == err.Error()
	})
	line := lines[index]
	indent := line[:len(line)-len(bytes.TrimLeft(line, " \t-"))]
	switch cause := yamlPrefix.ReplaceAllString(err.Error(), ""); {
	case bytes.ContainsRune(indent, '\t'):
		r.failf(index+1, "a tab is used to indent; YAML allows only spaces")
	case bytes.Contains(line, pastedSpace):
		r.failf(index+1, noBreakSpace)
	case index > 0 && bytes.Contains(lines[index-1], pastedSpace):
		// The line reads as plain text, so the library stumbles only on the next.
		r.failf(index, noBreakSpace)
	case strings.HasPrefix(cause, "unknown anchor"):
		// Its name may be the rest of a password.
		r.failf(index+1, "invalid YAML: an alias has no anchor; if the * begins a value, put that in quotes")
	case strings.HasPrefix(cause, "exceeded max depth"):
		r.tooDeep(index + 1)
	default:
		r.failf(index+1, "invalid YAML: %s", cause)
	}
}

func (r *reader) tooDeep(line int) {
	r.failf(line, "nesting is deeper than the limit of %d levels", maxDepth)
}

// expander copies a tree with its aliases resolved, and gives up as soon as the copy is too large.
type expander struct {
	*reader
	values, bytes int
}

func (e *expander) expand(node *yaml.Node, depth int) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		line := node.Line
		if node = e.expand(node.Alias, depth); node != nil {
			node.Line = line
		}
		return node
	}
	e.values++
	e.bytes += len(node.Value)
	switch {
	case depth > maxDepth:
		e.tooDeep(node.Line)
		return nil
	case e.values > maxValues:
		e.failf(node.Line, "with its aliases expanded, the file is over the limit of %d values", maxValues)
		return nil
	case e.bytes > e.limit(maxBytes):
		e.failf(node.Line, "with its aliases expanded, the file is over the limit of 1 MB")
		return nil
	}
	expanded := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Value: node.Value, Line: node.Line}
	if node.Kind == yaml.ScalarNode {
		// A patch is written out again for kubeadm, to which "on" without its quotes is a boolean.
		expanded.Style = node.Style
	}
	if e.keepStyles {
		keepStyle(expanded, node)
	}
	if e.keepComments {
		expanded.HeadComment, expanded.LineComment, expanded.FootComment = node.HeadComment, node.LineComment, node.FootComment
	}
	for _, inner := range node.Content {
		if inner = e.expand(inner, depth+1); inner == nil {
			return nil
		}
		expanded.Content = append(expanded.Content, inner)
	}
	if node.Kind == yaml.MappingNode {
		e.merge(expanded)
	}
	return expanded
}

// merge replaces a mapping's << key. The mapping's own keys win, then those of the earlier source.
func (e *expander) merge(mapping *yaml.Node) {
	var content, sources []*yaml.Node
	seen := map[string]int{}
	for key, value := range pairs(mapping) {
		if key.Kind != yaml.ScalarNode {
			e.failf(key.Line, "a key must be a name, not %s", shape(key))
			e.dropped[mapping] = append(e.dropped[mapping], mergeKey)
			continue
		}
		if first, ok := seen[key.Value]; ok {
			e.failf(key.Line, "duplicate key %s, first given on line %d", Quote(key.Value), first)
			e.dropped[mapping] = append(e.dropped[mapping], key.Value)
			continue
		}
		seen[key.Value] = key.Line
		switch {
		case key.Tag != "!!merge":
			content = append(content, key, value)
		case value.Kind == yaml.SequenceNode:
			sources = value.Content
		default:
			sources = []*yaml.Node{value}
		}
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			e.failf(source.Line, "<< merges mappings, not %s", shape(source))
			e.dropped[mapping] = append(e.dropped[mapping], mergeKey)
			continue
		}
		for key, value := range pairs(source) {
			if _, ok := seen[key.Value]; !ok {
				seen[key.Value] = key.Line
				content = append(content, key, value)
			}
		}
	}
	mapping.Content = content
}
