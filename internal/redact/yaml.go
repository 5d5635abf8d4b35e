package redact

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Tree learns the secrets in a YAML tree and masks them there. It spares keys, and the scalars of which isName is true.
func Tree(root *yaml.Node, isName func(key string) bool) {
	secrets, whole := InYAML(root)
	Learn(secrets...)
	MaskAll(root, whole)
	maskScalars(root, isName)
}

// MaskAll masks the scalars of a tree that InYAML has found to be wholly secret. A key among them goes, as it has no value.
func MaskAll(root *yaml.Node, whole []*yaml.Node) {
	secret := map[*yaml.Node]bool{}
	for _, node := range whole {
		secret[node] = true
		SetText(resolved(node), Mask)
	}
	var dropKeys func(*yaml.Node)
	dropKeys = func(node *yaml.Node) {
		var kept []*yaml.Node
		for i, inner := range node.Content {
			if dropKeys(inner); node.Kind != yaml.MappingNode || !secret[node.Content[i-i%2]] {
				kept = append(kept, inner)
			}
		}
		node.Content = kept
	}
	dropKeys(root)
}

func maskScalars(node *yaml.Node, isName func(key string) bool) {
	if node.Kind == yaml.ScalarNode {
		SetText(node, Text(node.Value))
	}
	for i, inner := range node.Content {
		if node.Kind != yaml.MappingNode || i%2 == 1 && (inner.Kind != yaml.ScalarNode || !isName(node.Content[i-1].Value)) {
			maskScalars(inner, isName)
		}
	}
}

// SetText gives a scalar a value that stays a string, unless it has that value already.
func SetText(node *yaml.Node, text string) {
	if node.Kind != yaml.ScalarNode || node.Value != text {
		*node = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Line: node.Line, Anchor: node.Anchor}
	}
}

// Objects masks the secrets in Kubernetes objects as kubectl prints them, and leaves YAML that has the same names and
// times. What does not parse, as when it was cut short, is masked as text.
func Objects(data []byte) []byte {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var root yaml.Node
		err := decoder.Decode(&root)
		if errors.Is(err, io.EOF) && encoder.Close() == nil {
			return out.Bytes()
		} else if err == nil {
			Tree(&root, isNameOrTime)
			err = encoder.Encode(&root)
		}
		if err != nil {
			return []byte(Text(string(data)))
		}
	}
}

func isNameOrTime(key string) bool {
	switch key {
	case "apiVersion", "kind", "name", "namespace", "reason":
		return true
	}
	return strings.HasSuffix(key, "Time") || strings.HasSuffix(key, "Timestamp")
}
