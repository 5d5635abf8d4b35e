// Package observe looks at a cluster and reports what it saw as evidence. It judges nothing.
package observe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/wait"
)

const (
	lookLimit  = 20 * time.Second
	probeLimit = 5 * time.Second
)

// Glance takes a look that tells whether the control plane has settled. A probe that fails records its error and
// leaves the others be.
func Glance(ctx context.Context, cluster *access.Cluster) evidence.State {
	return look(ctx, cluster, false)
}

// State also asks DNS and Cluster API, compares etcd's hashes and reads the writes back.
func State(ctx context.Context, cluster *access.Cluster) evidence.State {
	return look(ctx, cluster, true)
}

func look(ctx context.Context, cluster *access.Cluster, thorough bool) evidence.State {
	ctx, cancel := wait.Within(ctx, lookLimit)
	defer cancel()
	short, cancel := wait.Within(ctx, probeLimit)
	defer cancel()
	nodes := clusters.With(cluster, clusters.ControlPlane, clusters.Worker)
	state := evidence.State{Time: time.Now().UTC(), Nodes: make([]evidence.Node, len(nodes)), OwnKubelet: cluster.OwnKubelet}
	revisions := make([]int64, len(nodes))
	var probes sync.WaitGroup
	probes.Go(func() { state.API = evidence.Saw(objects(ctx, cluster)) })
	var writes evidence.Probe[map[string]string]
	if thorough {
		probes.Go(func() { writes = evidence.Saw(readBack(ctx, cluster)) })
	}
	if balancer := cluster.Balancer(); balancer != nil {
		probes.Go(func() { state.Balancer = new(evidence.Saw(apiServer(short, cluster.NewAPI(balancer, false)))) })
	}
	if cluster.Managed != nil && thorough {
		probes.Go(func() { state.ControlPlane = new(evidence.Saw(cluster.Managed.ControlPlane(ctx))) })
	}
	for i, node := range nodes {
		seen := &state.Nodes[i]
		seen.Name, seen.Hostname, seen.Worker = node.Name(), node.Hostname(), node.Role() == clusters.Worker
		probes.Go(func() { seen.Containers = evidence.Saw(containers(short, cluster.Runtime(node))) })
		probes.Go(func() { seen.Manifests = evidence.Saw(access.Manifests(short, node)) })
		if thorough {
			probes.Go(func() { seen.DNS = evidence.Saw(dns(ctx, cluster, node)) })
		}
		if seen.Worker {
			continue
		}
		probes.Go(func() { seen.APIServer = evidence.Saw(apiServer(short, cluster.API(node))) })
		probes.Go(func() {
			view, err := cluster.View(short, node)
			seen.Etcd, revisions[i] = evidence.Saw(etcd(view), err), view.Status.GetHeader().GetRevision()
		})
	}
	probes.Wait()
	if thorough {
		state.API.Value.Writes, state.API.Error = writes.Value, cmp.Or(state.API.Error, writes.Error)
		addHashes(ctx, cluster, &state, revisions)
	}
	return state
}

func containers(ctx context.Context, runtime access.Runtime) ([]evidence.Container, error) {
	running, err := runtime.Running(ctx, nil)
	if err != nil {
		return nil, err
	}
	stored, err := runtime.ListImages(ctx, &cri.ListImagesRequest{})
	tags := map[string][]string{}
	for _, image := range stored.GetImages() {
		tags[image.Id] = image.RepoTags
	}
	var found []evidence.Container
	for _, c := range running {
		found = append(found, evidence.Container{
			ID: c.Id, Name: c.GetMetadata().GetName(), Namespace: c.Labels[access.NamespaceLabel],
			Pod: c.Labels[access.PodLabel], PodUID: c.Labels[access.PodUIDLabel], Sandbox: c.PodSandboxId,
			ImageID: c.ImageRef, Images: tags[c.ImageRef], Created: time.Unix(0, c.CreatedAt).UTC(),
		})
	}
	return found, err
}

func apiServer(ctx context.Context, api *access.API) (string, error) {
	if _, err := api.Probe(ctx, "/readyz"); err != nil {
		return "", err
	}
	body, err := api.Probe(ctx, "/version")
	if err != nil {
		return "", err
	}
	var version struct{ GitVersion string }
	err = json.Unmarshal(body, &version)
	return version.GitVersion, err
}

func etcd(view access.View) evidence.Etcd {
	seen := evidence.Etcd{Version: view.Status.GetVersion(), Errors: view.Status.GetErrors(), Learner: view.Status.GetIsLearner(), Members: members(view)}
	if leader := view.Status.GetLeader(); leader != 0 {
		seen.Leader = fmt.Sprint(leader)
	}
	return seen
}

func members(view access.View) (all []evidence.Member) {
	for _, member := range view.Members {
		all = append(all, evidence.Member{Name: member.Name, Learner: member.Learner})
	}
	return all
}

// addHashes asks each member that has answered about the latest revision which all of them had reached.
func addHashes(ctx context.Context, cluster *access.Cluster, state *evidence.State, revisions []int64) {
	var common int64
	for _, revision := range revisions {
		if revision > 0 && (common == 0 || revision < common) {
			common = revision
		}
	}
	for i, revision := range revisions {
		if revision > 0 {
			hash, err := cluster.Etcd(cluster.Node(state.Nodes[i].Name)).HashKV(ctx, &pb.HashKVRequest{Revision: common})
			seen := evidence.Hash{Revision: common, CompactRevision: hash.GetCompactRevision(), Sum: hash.GetHash()}
			state.Nodes[i].Etcd.Value.Hash = new(evidence.Saw(seen, err))
		}
	}
}

// dns asks the DNS Service's address, so an answer has passed kube-proxy's rules, the pod network and CoreDNS.
// getent takes no server, so it gets a resolv.conf of its own in a mount namespace.
func dns(ctx context.Context, cluster *access.Cluster, node clusters.Node) (string, error) {
	name := "kubernetes.default.svc." + cmp.Or(cluster.DNSDomain, "cluster.local") + "."
	const script = `printf 'nameserver 10.96.0.10\noptions timeout:1 attempts:1\n' >/run/relapse-resolv.conf
mount --bind /run/relapse-resolv.conf /etc/resolv.conf
getent ahostsv4 "$1"`
	out, err := clusters.Output(ctx, clusters.Quick(node), "unshare", "--mount", "sh", "-ec", script, "sh", name)
	if err != nil {
		return "", fmt.Errorf("the DNS Service gives %s no address for %s: %w", node.Name(), name, errors.Unwrap(err))
	}
	address, _, _ := strings.Cut(string(out), " ")
	return address, nil
}

// lowDiskMiB leaves room for the 64 MiB log files of etcd, and for the copy of them that kubeadm takes.
const lowDiskMiB = 256

// NodesUsable returns an error if a node that no step stopped has died or run out of disk, either of which could pass for an incident.
func NodesUsable(ctx context.Context, cluster clusters.Cluster) error {
	for _, node := range clusters.All(cluster) {
		if node.Power() != clusters.Running {
			continue
		}
		out, err := clusters.Output(ctx, node, "df", "--block-size=1M", "--output=avail", "/var")
		if node.Power() == clusters.Absent {
			continue
		} else if err != nil {
			return fmt.Errorf("the node %s no longer answers, so see its serial.log and the engine's log: %w", node.Name(), err)
		}
		_, value, _ := strings.Cut(string(out), "\n")
		free, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil {
			return fmt.Errorf("reading the free space of %s: %w", node.Name(), err)
		}
		if free < lowDiskMiB {
			return fmt.Errorf("the disk under %s is full (%d MiB free): free some space where the engine keeps its data", node.Name(), free)
		}
	}
	return nil
}
