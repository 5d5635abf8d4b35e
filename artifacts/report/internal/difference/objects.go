package difference

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/verdict"
)

var objectFiles = []string{evidence.ObjectsFile, "resources/nodes.yaml", "resources/pods.yaml", "resources/configmaps.yaml", "resources/others.yaml"}

func changedObjects(control, fault *side) (part Part[Change]) {
	var found []Change
	compared := false
	for _, name := range objectFiles {
		// Only CAPD has the first, and earlier releases saved fewer.
		if !control.has(name) && !fault.has(name) {
			continue
		}
		c, errControl := control.documents(name)
		f, errFault := fault.documents(name)
		if errControl != nil {
			part.gap("%s of %s %v", name, control.title, errControl)
		} else if errFault != nil {
			part.gap("%s of %s %v", name, fault.title, errFault)
		} else {
			found, compared = append(found, changes(c, f)...), true
		}
	}
	if !compared && part.Gaps == nil {
		part.gap("neither arm has saved its objects")
	}
	slices.SortStableFunc(found, func(a, b Change) int { return cmp.Compare(a.rank(), b.rank()) })
	part.keep(found, mostChanges)
	return part
}

// readObjects reads a List, or a stream of objects. Its error goes after the name of the file.
func (s *side) readObjects(name string) (objects []*yaml.Node, err error) {
	if !s.has(name) || s.uncollected(func(missed string) bool { return missed == name }) != nil {
		return nil, errors.New("was not collected")
	}
	data, err := logs.ReadFile(s.Files, s.path(name), maxWhole)
	if err != nil {
		return nil, errors.New("is too large, or cannot be read")
	} else if len(data) == 0 {
		return nil, errors.New("is empty")
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil || len(root.Content) == 0 {
			return nil, errors.New("is not YAML")
		}
		if items := child(root.Content[0], "items"); items != nil {
			objects = append(objects, items.Content...)
		} else {
			objects = append(objects, root.Content[0])
		}
	}
}

// documents has each object under a name that it has in both arms. The replicas of a workload share one.
func (s *side) documents(file string) (map[string]document, error) {
	objects, err := s.readObjects(file)
	all := map[string]document{}
	for _, object := range objects {
		kind, name := text(object, "kind"), s.plain(text(object, "metadata", "name"))
		if namespace := s.plain(text(object, "metadata", "namespace")); namespace != "" && namespace != "CLUSTER" {
			name = namespace + "/" + name
		}
		// The timeline has the leases, whose names and holders are drawn by chance.
		if kind == "Lease" || strings.HasPrefix(name, "default/"+probe) {
			continue
		}
		d, known := all[kind+" "+name]
		if !known {
			d.place = verdict.Place{File: s.path(file), Line: object.Line}
		}
		// What an object reports is likelier to show the trouble than what it was asked for.
		for _, status := range []bool{true, false} {
			for key, value := range pairs(object) {
				if (key == "status") == status {
					d.lines = s.flatten(d.lines, key, value)
				}
			}
		}
		all[kind+" "+name] = d
	}
	for name, d := range all {
		seen := map[string]bool{}
		d.lines = slices.DeleteFunc(d.lines, func(line string) (repeated bool) {
			repeated, seen[line] = seen[line], true
			return repeated
		})
		all[name] = d
	}
	return all, err
}

// bookkeeping are the fields that differ between any two runs, or that only repeat another.
var bookkeeping = []string{
	"managedFields", "resourceVersion", "generation", "observedGeneration", "uid", "ownerReferences", "generateName", "images", "containerID", "imageID",
	"podCIDR", "podCIDRs", "caBundle", "nodeName", "kubectl.kubernetes.io/last-applied-configuration", "controller-revision-hash", "pod-template-hash",
	"pod-template-generation", "deprecated.daemonset.template.generation", "deployment.kubernetes.io/revision", "deprecated", "allocatedResources",
	"volumeMounts", "user", "kubeconfig",
}

// maxPath bounds the depth of an object that is compared.
const maxPath = 300

// flatten adds a line for each value below a node, and for each line of a text.
func (s *side) flatten(lines []string, path string, node *yaml.Node) []string {
	if len(path) > maxPath {
		return lines
	}
	for key, value := range pairs(node) {
		if !slices.Contains(bookkeeping, key) || key == "volumeMounts" && strings.HasPrefix(path, "spec") {
			lines = s.flatten(lines, path+"."+key, value)
		}
	}
	switch node.Kind {
	case yaml.SequenceNode:
		for _, item := range node.Content {
			if kind, status := text(item, "type"), text(item, "status"); kind != "" && status != "" {
				condition := strings.Join(strings.Fields(status+" "+text(item, "reason")+" "+text(item, "message")), " ")
				lines = append(lines, s.plain(path+"["+kind+"]: "+condition))
			} else {
				lines = s.flatten(lines, path+"["+cmp.Or(text(item, "name"), text(item, "key"), kind)+"]", item)
			}
		}
	case yaml.ScalarNode:
		for line := range strings.SplitSeq(strings.TrimSpace(node.Value), "\n") {
			lines = append(lines, s.plain(path+": "+strings.TrimSpace(line)))
		}
	}
	return lines
}
