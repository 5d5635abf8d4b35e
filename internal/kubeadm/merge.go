package kubeadm

import (
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

func (c *Config) clone() *Config {
	copied := &Config{documents: map[string]tree{}}
	for kind, document := range c.documents {
		copied.documents[kind] = runtime.DeepCopyJSON(document)
	}
	return copied
}

// Merge lays each configuration over the one before. A list replaces a list, and the values of a flag replace its values.
// A layer may be nil.
func Merge(layers ...*Config) *Config {
	merged, newer := &Config{documents: map[string]tree{}}, false
	for _, layer := range layers {
		if layer == nil {
			continue
		}
		newer = newer || layer.NeedsV1beta4()
		for kind, document := range layer.clone().documents {
			merged.documents[kind] = overlay(merged.documents[kind], document)
		}
	}
	if newer {
		merged.migrate()
	}
	if merged.ExternalEtcd() {
		unstructured.RemoveNestedField(merged.documents[Cluster], "etcd", "local")
	}
	return merged
}

func overlay(below, above tree) tree {
	if below == nil {
		return above
	}
	for key, value := range above {
		if inner, isTree := value.(tree); isTree {
			under, _ := below[key].(tree)
			below[key] = overlay(under, inner)
		} else if value != nil {
			below[key] = value
		}
	}
	return below
}

// migrate takes kubeadm's documents to v1beta4, which has two of v1beta3's timeouts in other places.
func (c *Config) migrate() {
	move := func(fromKind string, from []string, toKind, name string) {
		if value := textAt(c.documents[fromKind], from...); value != "" {
			unstructured.RemoveNestedField(c.documents[fromKind], from...)
			c.documents[toKind] = overlay(tree{"kind": toKind, "timeouts": tree{name: value}}, c.documents[toKind])
		}
	}
	move(Cluster, []string{"apiServer", "timeoutForControlPlane"}, Init, "controlPlaneComponentHealthCheck")
	move(Join, []string{"discovery", "timeout"}, Join, "discovery")
	for kind, document := range c.documents {
		if isKubeadms(kind) {
			document["apiVersion"] = v1beta4
		}
	}
}

// Beyond returns the part of c's document of a kind that base lacks, or has otherwise.
func (c *Config) Beyond(base *Config, kind string) *Config {
	document := difference(c.clone().documents[kind], base.documents[kind])
	// kubeadm keeps that for each node apart, and writes it into the file itself.
	delete(document, "containerRuntimeEndpoint")
	document["apiVersion"], document["kind"] = c.documents[kind]["apiVersion"], kind
	return &Config{documents: map[string]tree{kind: document}}
}

func difference(now, base tree) tree {
	changed := tree{}
	for key, value := range now {
		inner, isTree := value.(tree)
		if under, hasTree := base[key].(tree); isTree && hasTree {
			if inner = difference(inner, under); len(inner) > 0 {
				changed[key] = inner
			}
		} else if !reflect.DeepEqual(value, base[key]) {
			changed[key] = value
		}
	}
	return changed
}

// Fields returns a document in JSON, less its version and its kind. It is nil if that leaves nothing.
func (c *Config) Fields(kind string) []byte {
	fields := c.clone().documents[kind]
	delete(fields, "apiVersion")
	if delete(fields, "kind"); len(fields) == 0 {
		return nil
	}
	text, _ := json.Marshal(fields) // It was read from JSON.
	return text
}
