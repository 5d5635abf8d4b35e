// Package kubeadm reads a user's kubeadm configuration, fits it to relapse's nodes and lays it over a provider's own.
// It touches no file and no cluster.
package kubeadm

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8syaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// The kinds of document that kubeadm init and join read.
const (
	Cluster = "ClusterConfiguration"
	Init    = "InitConfiguration"
	Join    = "JoinConfiguration"
	Kubelet = "KubeletConfiguration"
	Proxy   = "KubeProxyConfiguration"
)

const (
	v1beta3 = "kubeadm.k8s.io/v1beta3"
	v1beta4 = "kubeadm.k8s.io/v1beta4"
)

var kinds = []string{Cluster, Init, Join, Kubelet, Proxy}

// tree is a document or a part of one. Each release adds fields, and all of them have to reach kubeadm, so it has no type.
type tree = map[string]any

// Config has at most one document of each kind. Whichever version they were read in, their extra arguments are a tree
// from a flag's name to its values.
type Config struct {
	documents map[string]tree
	// unused has the kinds of the documents that init and join would not read.
	unused []string
}

// Parse reads a file for kubeadm init, or the ConfigMaps of kubeadm, the kubelet and kube-proxy as kubectl prints them.
func Parse(text string) (*Config, error) {
	c := &Config{documents: map[string]tree{}}
	if err := c.addAll(text); err != nil {
		return nil, err
	}
	if len(c.documents) == 0 {
		return nil, fmt.Errorf("it has none of %s, and no ConfigMap that holds one", strings.Join(kinds, ", "))
	}
	return c, nil
}

func (c *Config) addAll(text string) error {
	reader := k8syaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for number := 1; ; number++ {
		data, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var document tree
		if err == nil {
			err = k8syaml.UnmarshalStrict(data, &document)
		}
		if err == nil && document != nil {
			err = c.add(document)
		}
		if err != nil {
			return fmt.Errorf("document %d: %w", number, err)
		}
	}
}

// configMapKeys are those under which kubeadm keeps a document.
var configMapKeys = []string{Cluster, "kubelet", "config.conf"}

func (c *Config) add(document tree) error {
	object := unstructured.Unstructured{Object: document}
	switch kind, version := object.GetKind(), object.GetAPIVersion(); {
	case kind == "":
		return errors.New("it has no kind")
	case object.IsList():
		for _, item := range document["items"].([]any) {
			inner, _ := item.(tree)
			if err := c.add(inner); err != nil {
				return err
			}
		}
	case kind == "ConfigMap":
		for _, key := range configMapKeys {
			if err := c.addAll(textAt(document, "data", key)); err != nil {
				return fmt.Errorf("%s of the ConfigMap %s: %w", key, object.GetName(), err)
			}
		}
	case !slices.Contains(kinds, kind):
		c.unused = append(c.unused, kind)
	case c.documents[kind] != nil:
		return fmt.Errorf("there is a second %s: keep that of one node", kind)
	case isKubeadms(kind) && version != v1beta3 && version != v1beta4:
		return fmt.Errorf("the %s is %q: want %s or %s, which kubeadm config migrate gives", kind, version, v1beta3, v1beta4)
	default:
		c.documents[kind] = document
		return readArguments(document)
	}
	return nil
}

func isKubeadms(kind string) bool { return kind == Cluster || kind == Init || kind == Join }

func textAt(document tree, path ...string) string {
	text, _, _ := unstructured.NestedString(document, path...)
	return text
}

// V1beta4Minor is the first release line whose kubeadm reads v1beta4, which brought the timeouts of an upgrade.
const V1beta4Minor = 31

// KubeletPatchMinor is the first whose kubeadm takes a patch for the kubelet.
const KubeletPatchMinor = 25

// NeedsV1beta4 reports whether a document is in that version.
func (c *Config) NeedsV1beta4() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.documents)), func(document tree) bool { return document["apiVersion"] == v1beta4 })
}

// Has reports whether there is a document of a kind.
func (c *Config) Has(kind string) bool { return c.documents[kind] != nil }

// ExternalEtcd reports whether kubeadm is told to leave etcd to others.
func (c *Config) ExternalEtcd() bool {
	external, _, _ := unstructured.NestedFieldNoCopy(c.documents[Cluster], "etcd", "external")
	return external != nil
}

// CertificatesDir, DNSDomain and PodSubnet are empty unless they are given.
func (c *Config) CertificatesDir() string { return textAt(c.documents[Cluster], "certificatesDir") }
func (c *Config) DNSDomain() string       { return textAt(c.documents[Cluster], "networking", "dnsDomain") }
func (c *Config) PodSubnet() string       { return textAt(c.documents[Cluster], "networking", "podSubnet") }

// EtcdData and ServiceSubnet have kubeadm's defaults.
func (c *Config) EtcdData() string {
	return cmp.Or(textAt(c.documents[Cluster], "etcd", "local", "dataDir"), "/var/lib/etcd")
}

func (c *Config) ServiceSubnet() string {
	return cmp.Or(textAt(c.documents[Cluster], "networking", "serviceSubnet"), "10.96.0.0/12")
}

// YAML writes the documents, all of kubeadm's in the newest version that one of them has.
func (c *Config) YAML() (string, error) {
	whole, newer := c.clone(), c.NeedsV1beta4()
	if newer {
		whole.migrate()
	}
	var texts []string
	for _, kind := range kinds {
		if document := whole.documents[kind]; document != nil {
			writeArguments(document, newer)
			text, err := yaml.Marshal(document)
			if err != nil {
				return "", err
			}
			texts = append(texts, string(text))
		}
	}
	return strings.Join(texts, "---\n"), nil
}
