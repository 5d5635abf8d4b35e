package kind

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/relapse/relapse/clusters"
)

const (
	kubeadmConfig = "/kind/kubeadm.conf"
	pki           = "/etc/kubernetes/pki"
)

func (c *Cluster) init(ctx context.Context, log io.Writer) error {
	first := c.nodes[0]
	first.SetRole(clusters.ControlPlane)
	commands := [][]string{{"kubeadm", "init", "--config=" + kubeadmConfig, "--skip-token-print"}}
	for component, kind := range map[string]string{"kube-proxy": "daemonset", "coredns": "deployment"} {
		if image, ok := c.Images[component]; ok {
			commands = append(commands, clusters.Kubectl("--namespace=kube-system", "set", "image", kind+"/"+component, component+"="+image))
		}
	}
	return clusters.Run(ctx, first, log, commands...)
}

// InitAgain runs kubeadm reset and kubeadm init on the only node. Its certificates and etcd's data stay.
func (c *Cluster) InitAgain(ctx context.Context, log io.Writer) error {
	// kubeadm empties the directory that it is told has the certificates.
	const reset = `kubeadm reset --force --skip-phases=remove-etcd-member --cert-dir="$(mktemp --directory)"`
	if err := clusters.Run(ctx, c.nodes[0], log, []string{"sh", "-ec", reset}); err != nil {
		return err
	}
	return c.init(ctx, log)
}

// Join runs kubeadm join on a node that is not part of the cluster.
func (c *Cluster) Join(ctx context.Context, name string, role clusters.Role, log io.Writer) error {
	node := c.find(name)
	if node.Role() != clusters.Spare {
		return fmt.Errorf("%s has already joined as a %s: reset it first", name, node.Role())
	}
	if err := c.join(ctx, node, role, log); err != nil {
		return err
	}
	return c.addPodNetwork(ctx, node)
}

// sharedSecrets are the files that all control planes have in common, under /etc/kubernetes/pki.
var sharedSecrets = []string{"ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "sa.pub", "sa.key", "etcd/ca.crt", "etcd/ca.key"}

func copyKeys(ctx context.Context, from, to clusters.Node, names ...string) error {
	keys, err := clusters.Output(ctx, from, append([]string{"tar", "-C", pki, "-c"}, names...)...)
	if err != nil {
		return err
	}
	return to.Exec(ctx, clusters.Command{Args: []string{"sh", "-ec", `mkdir -p "$1"; tar -C "$1" -x`, "sh", pki}, Stdin: bytes.NewReader(keys)})
}

func (c *Cluster) join(ctx context.Context, node *node, role clusters.Role, log io.Writer) error {
	config, err := clusters.Output(ctx, node, "cat", kubeadmConfig)
	if err != nil {
		return err
	}
	const path = "/kind/relapse/join.yaml"
	if err := clusters.WriteText(ctx, node, path, joinAs(string(config), role, node.Addresses()[0].String())); err != nil {
		return err
	}
	if role == clusters.ControlPlane {
		if err := copyKeys(ctx, clusters.Admin(c), node, sharedSecrets...); err != nil {
			return err
		}
	}
	// A join that fails half way has left its traces, so the node counts from here on.
	node.SetRole(role)
	return clusters.Run(ctx, node, log, []string{"kubeadm", "join", "--config=" + path})
}

var (
	controlPlaneStanza = regexp.MustCompile(`(?m)^controlPlane:\n(?: .*\n)*`)
	joinKind           = regexp.MustCompile(`(?m)^kind: JoinConfiguration\n`)
)

// joinAs makes kind's configuration one for either role.
func joinAs(config string, role clusters.Role, address string) string {
	config = controlPlaneStanza.ReplaceAllString(config, "")
	if role == clusters.Worker {
		return config
	}
	return joinKind.ReplaceAllString(config, "${0}controlPlane:\n  localAPIEndpoint: {advertiseAddress: "+address+", bindPort: 6443}\n")
}

// Reset runs kubeadm reset, which also removes the node's etcd member. It leaves the Node object.
func (c *Cluster) Reset(ctx context.Context, name string, log io.Writer) error {
	node := c.find(name)
	if err := clusters.Run(ctx, node, log, []string{"kubeadm", "reset", "--force"}); err != nil {
		return err
	}
	node.SetRole(clusters.Spare)
	return nil
}

// GiveUp stops counting a node that is down as part of the cluster.
func (c *Cluster) GiveUp(name string) error {
	node := c.find(name)
	if node.Power() == clusters.Running {
		return fmt.Errorf("%s is running: stop it first, or reset it", name)
	}
	node.SetRole(clusters.Spare)
	return nil
}

func (c *Cluster) find(name string) *node {
	return c.nodes[slices.IndexFunc(c.nodes, func(n *node) bool { return n.Name() == name })]
}

// config is for kind to take all of its steps if whole is set.
func (c *Cluster) config(whole bool) *v1alpha4.Cluster {
	kubelet := "kind: KubeletConfiguration\n" + c.KubeletSettings()
	// From 1.35 the default is true. Setting it as soon as it exists carries it through upgrades.
	if c.Kubernetes.AtLeast(31) {
		kubelet += "failCgroupV1: false\n"
	}
	patches := []string{kubelet}
	if c.RequestTimeout > 0 {
		patches = append(patches, fmt.Sprintf("kind: ClusterConfiguration\napiServer:\n  extraArgs:\n    request-timeout: %s\n", c.RequestTimeout))
	}
	if c.NoLeaderElection {
		const off = ":\n  extraArgs:\n    leader-elect: \"false\"\n"
		patches = append(patches, "kind: ClusterConfiguration\ncontrollerManager"+off+"scheduler"+off)
	}
	if _, tag, ok := strings.Cut(c.Images["etcd"], ":"); ok {
		patches = append(patches, fmt.Sprintf("kind: ClusterConfiguration\netcd: {local: {imageTag: %q}}\n", tag))
	}
	registration := "patches: {directory: " + clusters.Patches + "}\n"
	// Without workers, pods have to run on the control planes. kind insists on taking a lone node's taint off itself.
	if c.Workers == 0 && (!whole || len(c.nodes) > 1) {
		registration += "nodeRegistration: {taints: []}\n"
	}
	pods, services := c.subnets()
	patches = append(patches, "kind: InitConfiguration\n"+registration, "kind: JoinConfiguration\n"+registration,
		// kind is not told of IPv6, which it would look for on the Docker network.
		fmt.Sprintf("kind: ClusterConfiguration\nnetworking: {podSubnet: %q, serviceSubnet: %q}\n", pods, services))

	// With a port given, kind does not open one on the host to find a free number. The shim publishes none.
	config := &v1alpha4.Cluster{Networking: v1alpha4.Networking{APIServerPort: 6443, DisableDefaultCNI: true}, KubeadmConfigPatches: patches}
	for _, node := range c.nodes {
		config.Nodes = append(config.Nodes, v1alpha4.Node{Role: v1alpha4.NodeRole(node.declared), KubeadmConfigPatches: c.nodePatches(node)})
	}
	return config
}

func (c *Cluster) nodePatches(node *node) []string {
	if !c.DualStack {
		return nil
	}
	addresses := node.Addresses()
	patch := fmt.Sprintf("nodeRegistration:\n  kubeletExtraArgs:\n    node-ip: \"%s,%s\"\n", addresses[0], addresses[1])
	return []string{"kind: InitConfiguration\n" + patch, "kind: JoinConfiguration\n" + patch}
}
