package scenario

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse/relapse/internal/kubeadm"
)

// Own is what a user brings to a cluster. Its paths are relative to the file, and are read only when the plan is to
// run, so that a saved run opens without them.
type Own struct {
	KubeadmConfig string
	Files         []File
	// Images are archives, or names.
	Images []string
	// CNI is nil unless it replaces relapse's pod network. PodSubnet may go with it.
	CNI          *Manifests
	PodSubnet    string
	ExternalEtcd bool

	// Kubeadm is the configuration once it has been read and fitted, and Replaced lists what of all this cannot apply.
	Kubeadm  *kubeadm.Config
	Replaced []kubeadm.Replacement
}

// File is put on some nodes before kubeadm runs.
type File struct {
	// From is a file or a directory. It is empty if there is Content.
	From, Content, To string
	// Mode is zero unless it is given, and Nodes is empty for all of them.
	Mode  fs.FileMode
	Nodes []string
}

// Manifests are the objects in some files, or those of a Helm chart.
type Manifests struct {
	// Files may also be directories, with or without a kustomization.
	Files []string
	// Release is the name that Chart is installed under.
	Chart, Release string
	Values         []string
	Namespace      string
	// Objects is empty until they have been read.
	Objects []Object
}

func (m Manifests) String() string {
	text := List(m.Files)
	if m.Chart != "" {
		text = fmt.Sprintf("the chart %s as %s", m.Chart, m.Release) + Either(len(m.Values) == 0, "", " with "+List(m.Values))
	}
	return text + Either(m.Namespace == "", "", " in "+m.Namespace)
}

// Reading is an action that may name files.
type Reading interface {
	NamesFiles() bool
	// Read returns it with their content.
	Read(Inputs) (Action, error)
}

// Inputs reads the files that a plan names.
type Inputs interface {
	Objects(Manifests) ([]Object, error)
	// Program is nil if there is no such file, and the plan may mean one on the node.
	Program(path string) ([]byte, error)
}

// Paths reads one or more that may be relative.
func (v Value) Paths() []string {
	paths := Each(v.OneOrMore(), Value.localPath)
	if v.Given() && len(paths) == 0 {
		v.Failf("%s must not be empty", v.name)
	}
	return paths
}

func (v Value) localPath() string {
	if strings.Contains(v.OneLine(), "://") {
		v.Failf("%s is a URL: download it, and give its path", v.name)
	}
	return v.Scalar()
}

// Chart reads the fields chart, values and namespace.
func (a Args) Chart(release string) Manifests {
	return Manifests{Chart: a.Required("chart").localPath(), Release: release, Values: a.Optional("values").Paths(), Namespace: a.Optional("namespace").Label()}
}

var (
	ownFields  = []string{"kubeadmConfig", "files", "images", "cni", "etcd"}
	fileFields = []string{"from", "content", "to", "mode", "nodes"}
	cniFields  = []string{"files", "chart", "values", "namespace", "podSubnet"}
)

// own returns c with the fields of m that say what a user brings.
func (m mapping) own(c draftCluster) draftCluster {
	c.KubeadmConfig = cmp.Or(m.Optional("kubeadmConfig").localPath(), c.KubeadmConfig)
	if etcd := m.Optional("etcd"); etcd.Given() {
		c.ExternalEtcd = etcd.OneOf("stacked", "external") == "external"
	}
	if images := m.Optional("images"); images.Given() {
		c.Images = Each(images.OneOrMore(), Value.localPath)
	}
	if files := m.Optional("files"); files.Given() {
		c.Files, c.fileRules = nil, nil
		for _, item := range files.Items("a file") {
			c.Files = append(c.Files, item.args(&c.fileRules, fileFields...).file())
		}
	}
	if cni := m.Optional("cni"); cni.Given() {
		c.CNI, c.PodSubnet = cni.cni()
	}
	return c
}

var fileMode = regexp.MustCompile(`^0?[1-7][0-7]{2}$`)

func (a Args) file() File {
	a.ExactlyOne([]string{"from", "content"}, onlyOne)
	mode, _ := strconv.ParseUint(a.Optional("mode").Matching(fileMode, "three octal digits, such as 0600"), 8, 32) // It is 0 if there is none.
	file := File{From: a.Optional("from").localPath(), Content: a.Optional("content").Verbatim(), To: a.Required("to").Path(), Mode: fs.FileMode(mode)}
	for _, item := range a.Optional("nodes").OneOrMore() {
		name := item.Scalar()
		a.Demand(item, func(s Scope) error { return Known("node", name, s.Cluster.NodeNames()) })
		file.Nodes = append(file.Nodes, name)
	}
	return file
}

// cni also takes the paths alone.
func (v Value) cni() (_ *Manifests, podSubnet string) {
	if v.node.Kind != yaml.MappingNode {
		return &Manifests{Files: v.Paths()}, ""
	}
	a := v.args(nil, cniFields...)
	manifests := Manifests{Files: a.Optional("files").Paths(), Namespace: a.Optional("namespace").Label()}
	if a.ExactlyOne([]string{"files", "chart"}, onlyOne).name == "chart" {
		manifests = a.Chart("cni")
	} else if values := a.Optional("values"); values.Given() {
		values.Failf("values needs chart")
	}
	subnet := a.Optional("podSubnet")
	for part := range strings.SplitSeq(subnet.Scalar(), ",") {
		if _, err := netip.ParsePrefix(part); err != nil && subnet.Given() {
			subnet.Failf("podSubnet %s is not a range such as 10.244.0.0/16", Quote(part))
		}
	}
	return &manifests, subnet.Scalar()
}

// checkOwn refuses what the cluster cannot have of that.
func (d draft) checkOwn(c Cluster) {
	for _, key := range ownFields {
		if field := d.cluster.fields[key]; c.Managed() && key != "images" && field.Given() && !field.Flawed() {
			d.failf(field.line, "Cluster API sets the nodes up, so provider capd cannot have %s", key)
		}
	}
	if err := c.CheckEtcd(); err != nil && !d.cluster.flawed("spares") {
		d.failf(d.cluster.fields["etcd"].line, "%v", err)
	}
}

// CheckEtcd is also for a cluster whose external etcd shows only in its kubeadm configuration.
func (c Cluster) CheckEtcd() error {
	if c.ExternalEtcd && (c.Spares > 0 || slices.ContainsFunc(c.Patches, func(p Patch) bool { return p.Target == kubeadm.Etcd })) {
		return fmt.Errorf("an external etcd has one member on each of the %d control planes and no static pod, so there can be no spares and no patch of etcd", c.ControlPlanes)
	}
	return nil
}

// DescribeOwn has a line for each thing that the user brings.
func (o Own) DescribeOwn() []string {
	var lines []string
	if o.KubeadmConfig != "" {
		lines = append(lines, "kubeadm's configuration: "+o.KubeadmConfig)
	}
	for _, file := range o.Files {
		lines = append(lines, "file: "+file.To+Either(file.From == "", "", ", from "+file.From)+Either(len(file.Nodes) == 0, "", ", on "+List(file.Nodes)))
	}
	lines = append(lines, Each(o.Images, func(image string) string { return "image: " + image })...)
	if o.CNI != nil {
		lines = append(lines, "CNI: "+o.CNI.String())
	}
	if o.ExternalEtcd {
		lines = append(lines, "etcd: external, as a service on each control plane")
	}
	return lines
}

// NamesFiles reports whether the plan needs more than its own file.
func (p Plan) NamesFiles() bool {
	c := p.Cluster
	return c.KubeadmConfig != "" || c.CNI != nil || len(c.Images) > 0 || slices.ContainsFunc(c.Files, func(file File) bool { return file.From != "" }) ||
		slices.ContainsFunc(p.Steps(), func(step Step) bool {
			action, reads := step.Action.(Reading)
			return reads && action.NamesFiles()
		})
}
