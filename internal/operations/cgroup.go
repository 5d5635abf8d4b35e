package operations

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
)

// pruneScript takes the pod's directory under either driver's name. The kernel refuses to remove one that is in use,
// which is no failure. It is one if there is no such directory.
const pruneScript = `if [ -e /sys/fs/cgroup/cgroup.controllers ]; then exec systemctl daemon-reload; fi
dir=$(find /sys/fs/cgroup/cpuset/ -type d \( -name "*-pod$1.slice" -o -name "pod$2" \) -print -quit)
[ -n "$dir" ] || { echo "the pod has no cpuset cgroup"; exit 1; }
rmdir --verbose "$dir" || true`

// PruneCgroup removes a static pod's cpuset cgroup if it is unused. On cgroup v2 systemd does that to a slice of its
// own accord, so there this only has it reload.
func PruneCgroup(ctx context.Context, cluster *access.Cluster, node clusters.Node, pod string, log io.Writer) error {
	process, err := cluster.StaticPod(ctx, node, pod)
	if err != nil {
		return err
	}
	if process == nil {
		return fmt.Errorf("%s does not run on %s", pod, node.Name())
	}
	uid := process.Container.Labels[access.PodUIDLabel]
	return clusters.Run(ctx, node, log, []string{"sh", "-ec", pruneScript, "sh", strings.ReplaceAll(uid, "-", "_"), uid})
}
