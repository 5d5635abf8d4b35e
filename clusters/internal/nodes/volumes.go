package nodes

import (
	"context"
	_ "embed"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/engine"
	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/agent/program"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/wait"
)

// Volumes names the volumes that nodes share, read-only, in place of each unpacking a gigabyte for itself.
type Volumes struct {
	// Agent has this executable. Images has the runtime's unpacked images, and the staged programs.
	Agent, Images string
	// Stage is set in their place for nodes that get their own copies.
	Stage func(context.Context, clusters.Node) error
}

// The image's entrypoint looks for them at these paths.
const (
	agentMount  = "/kind/relapse/agent"
	imagesMount = "/kind/relapse/stock"
)

// Flags are for docker run.
func (s Volumes) Flags() []string {
	if s.Agent == "" {
		return nil
	}
	return []string{"--volume=" + s.Agent + ":" + agentMount + ":ro", "--volume=" + s.Images + ":" + imagesMount + ":ro"}
}

// AgentBind is for a machine that needs only the agent. It is empty if there are no volumes.
func (s Volumes) AgentBind() string {
	if s.Agent == "" {
		return ""
	}
	return s.Agent + ":" + path.Dir(agent.Path) + ":ro"
}

// linkScript writes the archive that makes a node's runtime find its images in the volume.
//
//go:embed link-images.sh
var linkScript string

const runtimeRoot = "/var/lib/containerd"

// NewVolumes returns those of a node image. stage adds images and programs to them, and content says which.
func NewVolumes(ctx context.Context, e *engine.Engine, store *cache.Cache, image string, content []string, stage func(context.Context, clusters.Node) error) (s Volumes, err error) {
	self, err := program.Digest()
	if err != nil {
		return s, err
	}
	s.Agent, err = e.EnsureVolume(ctx, store, "agent", []string{self}, func(ctx context.Context, volume string) (int64, error) {
		return fill(ctx, e, image, volume, agentMount, func(node *Node) error {
			return clusters.Upload(ctx, node, program.Self, path.Join(agentMount, path.Base(agent.Path)))
		})
	})
	if err != nil {
		return s, err
	}
	s.Images, err = e.EnsureVolume(ctx, store, "stock", append([]string{image, linkScript}, content...), func(ctx context.Context, volume string) (int64, error) {
		return fill(ctx, e, image, volume, runtimeRoot, func(node *Node) error {
			if err := startRuntime(ctx, node); err != nil {
				return err
			}
			if err := stage(ctx, node); err != nil {
				return err
			}
			return clusters.Run(ctx, node, nil, []string{"bash", "-c", linkScript, "bash", imagesMount})
		})
	})
	return s, err
}

// fill does work in a container of a node image that has a volume and no network, and returns the volume's size.
func fill(ctx context.Context, e *engine.Engine, image, volume, mount string, work func(*Node) error) (int64, error) {
	run := slices.Concat([]string{"run", "--detach", "--name=" + volume, "--network=none", "--volume=" + volume + ":" + mount, "--entrypoint=sleep"},
		RunFlags(), e.LabelFlags(volume), []string{image, "infinity"})
	if err := command.Run(e.Command(ctx, run...)); err != nil {
		return 0, err
	}
	node := NewNode(NewMachine(e, nil, 0, volume, volume), clusters.Running)
	if err := work(node); err != nil {
		return 0, err
	}
	out, err := clusters.Output(ctx, node, "du", "--summarize", "--bytes", mount)
	if err != nil {
		return 0, err
	}
	size, _, _ := strings.Cut(string(out), "\t")
	return strconv.ParseInt(size, 10, 64)
}

// A built node has its images in an archive. A published one has them in containerd's own form, but still packed,
// and each node would unpack them as its pods start.
const (
	// The runtime holds the lock while it runs, so that the end of it can be waited for.
	startScript = `[ ! -d /kind/relapse/containerd ] || cp -a /kind/relapse/containerd /var/lib
flock /run/runtime.lock containerd >/run/runtime.log 2>&1 &`
	unpackScript = `export CONTAINERD_NAMESPACE=k8s.io
[ ! -e /kind/relapse/images.tar ] || exec ctr images import /kind/relapse/images.tar
ctr images list | while read -r _ _ digest _; do echo "$digest"; done | grep ^sha256: | sort -u | xargs -n1 ctr snapshots unpack`
)

// startRuntime leaves it with the node's own images unpacked.
func startRuntime(ctx context.Context, node *Node) error {
	if err := clusters.Run(ctx, node, nil, []string{"sh", "-ec", startScript}); err != nil {
		return err
	}
	err := wait.For(ctx, "containerd", 100*time.Millisecond, time.Minute, func(ctx context.Context) error {
		return clusters.Run(ctx, node, nil, []string{"ctr", "version"})
	})
	if err != nil {
		return err
	}
	return clusters.Run(ctx, node, nil, []string{"bash", "-eo", "pipefail", "-c", unpackScript})
}
