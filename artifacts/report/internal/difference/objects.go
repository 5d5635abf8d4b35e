package difference

import (
	"bytes"
	"cmp"
	"context"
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

func changedObjects(ctx context.Context, control, fault *side) (part Part[Change]) {
	var found []Change
	compared := false
	for _, name := range objectFiles {
		// Only CAPD has the first, and earlier releases saved fewer.
		if !control.has(name) && !fault.has(name) {
			continue
		}
		c, errControl := control.documents(ctx, name)
		f, errFault := fault.documents(ctx, name)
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
	if !s.has(name) || s.missed(name) {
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
func (s *side) documents(ctx context.Context, file string) (map[string]document, error) {
	objects, err := s.readObjects(file)
	all, flat := map[string]document{}, flattener{side: s}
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
					d.lines = flat.flatten(d.lines, key, value)
				}
			}
		}
		all[kind+" "+name] = d
		if flat.full() {
			return nil, errors.New("has too many fields")
		} else if err := ctx.Err(); err != nil {
			return nil, err
		}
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
