package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
)

// The two components that are not tied to the control planes.
const (
	kubeProxy = "kube-proxy"
	coreDNS   = "coredns"
)

func versionsConverged(s saved) (string, error) {
	want := s.record.Target
	want.APIServer, want.Kubelet = cmp.Or(want.APIServer, want.Kubernetes), cmp.Or(want.Kubelet, want.Kubernetes)
	var findings []error
	for _, node := range s.after.Nodes {
		findings = append(findings, nodeConverged(node, s.after.API, want))
	}
	if err := gravest(findings...); err != nil {
		return "", err
	}
	servesDNS := func(node evidence.Node) bool { return len(node.Running(coreDNS)) > 0 }
	if image, wanted := want.Images[coreDNS]; wanted && !slices.ContainsFunc(s.after.Nodes, servesDNS) {
		return "", fmt.Errorf("%s runs on no node, want %s", coreDNS, image)
	}
	versions := "apiserver and kubelet are " + want.APIServer
	if want.APIServer != want.Kubelet {
		versions = fmt.Sprintf("apiserver is %s, kubelet is %s", want.APIServer, want.Kubelet)
	}
	for _, node := range slices.Sorted(maps.Keys(want.Kubelets)) {
		if version := want.Kubelets[node]; !sameRelease(version, want.Kubelet) {
			versions += fmt.Sprintf(" (on %s the kubelet is %s)", node, version)
		}
	}
	if len(want.Own) > 0 {
		versions = "but for the user's " + strings.Join(want.Own, ", ") + ": " + versions
	}
	versions += ", etcd is " + s.after.ControlPlanes()[0].Etcd.Value.Version
	if len(want.Images) > 0 {
		versions += fmt.Sprintf(", and %d components run the target's images", len(want.Images))
	}
	return versions, nil
}

func nodeConverged(node evidence.Node, api evidence.Probe[evidence.API], want evidence.Target) error {
	if image, joined := want.Etcd[node.Name]; joined {
		want.Images = maps.Clone(want.Images)
		want.Images["etcd"] = image
	}
	if node.Worker {
		want.Kubelet = cmp.Or(want.WorkerKubelet, want.Kubelet)
	}
	want.Kubelet = cmp.Or(want.Kubelets[node.Name], want.Kubelet)
	problem := node.Containers.Error
	if !node.Worker {
		problem = cmp.Or(problem, node.APIServer.Error, node.Etcd.Error)
	}
	if problem = cmp.Or(problem, api.Error); problem != "" {
		return fmt.Errorf("%w: %s", ErrUnseen, problem)
	}
	fits := func(component, got, version string) bool {
		return sameRelease(got, version) || got != "" && slices.Contains(want.Own, component)
	}
	if got := node.APIServer.Value; !node.Worker && !fits("kube-apiserver", got, want.APIServer) {
		return fmt.Errorf("the apiserver on %s is %s, want %s", node.Name, got, want.APIServer)
	}
	if got := api.Value.Kubelets[node.Hostname].Version; !fits("kubelet", got, want.Kubelet) {
		return fmt.Errorf("the kubelet on %s is %q, want %s", node.Name, got, want.Kubelet)
	}
	for _, name := range slices.Sorted(maps.Keys(want.Images)) {
		if node.Worker && name != kubeProxy && name != coreDNS {
			continue
		}
		running := node.Running(name)
		other := func(c evidence.Container) bool { return !slices.Contains(c.Images, want.Images[name]) }
		if len(running) == 0 && name != coreDNS || slices.ContainsFunc(running, other) {
			return fmt.Errorf("%s on %s: %s, want %s", name, node.Name, describe(running), want.Images[name])
		}
	}
	if _, tag, ok := strings.Cut(path.Base(want.Images["etcd"]), ":"); ok && !node.Worker && !fits("etcd", tag, node.Etcd.Value.Version) {
		return fmt.Errorf("etcd on %s calls itself %s, though its image is %s", node.Name, node.Etcd.Value.Version, tag)
	}
	return nil
}

// sameRelease allows a packager's suffix, as in 3.6.5-0.
func sameRelease(got, want string) bool {
	return got == want || strings.HasPrefix(got, want+"-") || strings.HasPrefix(got, want+"+")
}
