package difference

import (
	"iter"

	"go.yaml.in/yaml/v3"
)

// pairs are those of a mapping. Any other node has none.
func pairs(node *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		for i := 0; node != nil && node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i].Value, node.Content[i+1]) {
				return
			}
		}
	}
}

func child(node *yaml.Node, name string) *yaml.Node {
	for key, value := range pairs(node) {
		if key == name {
			return value
		}
	}
	return nil
}

// text is empty if the path leads nowhere, or to null.
func text(node *yaml.Node, path ...string) string {
	for _, name := range path {
		node = child(node, name)
	}
	if node == nil || node.Tag == "!!null" {
		return ""
	}
	return node.Value
}
