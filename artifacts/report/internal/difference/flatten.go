package difference

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// bookkeeping are the fields that differ between any two runs, or that only repeat another.
var bookkeeping = []string{
	"managedFields", "resourceVersion", "generation", "observedGeneration", "uid", "ownerReferences", "generateName", "images", "containerID", "imageID",
	"podCIDR", "podCIDRs", "caBundle", "nodeName", "kubectl.kubernetes.io/last-applied-configuration", "controller-revision-hash", "pod-template-hash",
	"pod-template-generation", "deprecated.daemonset.template.generation", "deployment.kubernetes.io/revision", "deprecated", "allocatedResources",
	"volumeMounts", "user", "kubeconfig",
}

// pemBlock is a certificate, of which each cluster has its own. Redaction leaves its last line.
var pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z ]+)-----.*?-----END [A-Z ]+-----`)

const (
	// maxPath bounds the depth of an object that is compared.
	maxPath = 300
	// maxFlat bounds the lines that one file becomes. Each repeats its path, so they can be far larger than the file.
	maxFlat = 4 * maxWhole
)

// flattener turns the objects of one file into lines.
type flattener struct {
	*side
	size int
}

func (f *flattener) full() bool { return f.size > maxFlat }

// flatten adds a line for each value below a node, and for each line of a text.
func (f *flattener) flatten(lines []string, path string, node *yaml.Node) []string {
	if len(path) > maxPath || f.full() {
		return lines
	}
	for key, value := range pairs(node) {
		if !slices.Contains(bookkeeping, key) || key == "volumeMounts" && strings.HasPrefix(path, "spec") {
			lines = f.flatten(lines, path+"."+key, value)
		}
	}
	switch node.Kind {
	case yaml.SequenceNode:
		for _, item := range node.Content {
			if kind, status := text(item, "type"), text(item, "status"); kind != "" && status != "" {
				lines = f.add(lines, path+"["+kind+"]", strings.Join(strings.Fields(status+" "+text(item, "reason")+" "+text(item, "message")), " "))
			} else {
				lines = f.flatten(lines, path+"["+cmp.Or(text(item, "name"), text(item, "key"), kind)+"]", item)
			}
		}
	case yaml.ScalarNode:
		lines = f.add(lines, path, pemBlock.ReplaceAllString(node.Value, "$1 "+blank))
	}
	return lines
}

func (f *flattener) add(lines []string, path, value string) []string {
	path = f.plain(path) + ": "
	for line := range strings.SplitSeq(strings.TrimSpace(value), "\n") {
		if f.size += len(path) + len(line); f.full() {
			break
		}
		lines = append(lines, path+f.plain(strings.TrimSpace(line)))
	}
	return lines
}
