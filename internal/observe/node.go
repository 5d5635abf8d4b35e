package observe

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/manifests"
)

func containers(ctx context.Context, node clusters.Node) ([]evidence.Container, error) {
	running, err := ask[struct {
		Containers []struct {
			ID, ImageRef string
			CreatedAt    int64 `json:",string"`
			Labels       map[string]string
		}
	}](ctx, node, "crictl", "ps", "--output=json")
	if err != nil {
		return nil, err
	}
	stored, err := ask[struct {
		Images []struct {
			ID       string
			RepoTags []string
		}
	}](ctx, node, "crictl", "images", "--output=json")
	if err != nil {
		return nil, err
	}
	tags := map[string][]string{}
	for _, image := range stored.Images {
		tags[image.ID] = image.RepoTags
	}
	var found []evidence.Container
	for _, c := range running.Containers {
		found = append(found, evidence.Container{
			ID: c.ID, Name: c.Labels["io.kubernetes.container.name"], Namespace: c.Labels["io.kubernetes.pod.namespace"],
			Pod: c.Labels["io.kubernetes.pod.name"], PodUID: c.Labels["io.kubernetes.pod.uid"],
			ImageID: c.ImageRef, Images: tags[c.ImageRef], Created: time.Unix(0, c.CreatedAt).UTC(),
		})
	}
	return found, nil
}

func staticPods(ctx context.Context, node clusters.Node) (manifests.Report, error) {
	out, err := clusters.Output(ctx, node, "tar", "-C", "/etc/kubernetes/manifests", "--dereference", "--hard-dereference", "-c", ".")
	if err != nil {
		return manifests.Report{}, err
	}
	var files []manifests.File
	err = archive.Walk(bytes.NewReader(out), func(header *tar.Header, content io.Reader) error {
		name := path.Clean(header.Name)
		if header.Typeflag != tar.TypeReg || strings.Contains(name, "/") {
			return nil
		}
		data, err := io.ReadAll(content)
		files = append(files, manifests.File{Name: name, Data: data})
		return err
	})
	if err != nil {
		return manifests.Report{}, err
	}
	return manifests.Resolve(files), nil
}

func curl(args ...string) []string {
	return append([]string{"curl", "--silent", "--show-error", "--fail", "--max-time", "3"}, args...)
}

func apiServer(ctx context.Context, node clusters.Node) (string, error) {
	get := func(path string) []string {
		return curl("--cacert", "/etc/kubernetes/pki/ca.crt", "https://"+node.Hostname()+":6443"+path)
	}
	if _, err := clusters.Output(ctx, node, get("/readyz")...); err != nil {
		return "", err
	}
	version, err := ask[struct{ GitVersion string }](ctx, node, get("/version")...)
	return version.GitVersion, err
}

// etcd uses the member's JSON gateway, since its image need not hold etcdctl.
func etcd(ctx context.Context, node clusters.Node) (evidence.Etcd, error) {
	const pki = "/etc/kubernetes/pki/etcd/"
	status, err := ask[struct {
		Version, Leader string
		Errors          []string
		IsLearner       bool
	}](ctx, node, curl("--cacert", pki+"ca.crt", "--cert", pki+"healthcheck-client.crt", "--key", pki+"healthcheck-client.key",
		"--data", "{}", "https://127.0.0.1:2379/v3/maintenance/status")...)
	return evidence.Etcd{Version: status.Version, Leader: status.Leader, Errors: status.Errors, Learner: status.IsLearner}, err
}

// dns asks the DNS Service's address, so an answer has passed kube-proxy's rules, the pod network and CoreDNS.
// getent takes no server, so it gets a resolv.conf of its own in a mount namespace.
func dns(ctx context.Context, node clusters.Node) (string, error) {
	const name = "kubernetes.default.svc.cluster.local."
	const script = `printf 'nameserver 10.96.0.10\noptions timeout:1 attempts:1\n' >/run/relapse-resolv.conf
mount --bind /run/relapse-resolv.conf /etc/resolv.conf
getent ahostsv4 ` + name
	out, err := clusters.Output(ctx, node, "unshare", "--mount", "sh", "-ec", script)
	if err != nil {
		return "", fmt.Errorf("the DNS Service gives no address for %s: %w", name, errors.Unwrap(err))
	}
	address, _, _ := strings.Cut(string(out), " ")
	return address, nil
}
