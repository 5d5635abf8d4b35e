package steps

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerOperation(kind{Name: "pruneCgroup", Fields: "node pod", Deadline: 30 * time.Second,
		Doc: "Removes a static pod's cpuset cgroup if no process is in it.",
	}, func(a scenario.Args) PruneCgroup { return PruneCgroup{a.Node(), a.Required("pod").Label()} })
}

// PruneCgroup removes a static pod's cpuset cgroup if no process is in it.
type PruneCgroup struct{ Node, Pod string }

func (a PruneCgroup) String() string {
	return fmt.Sprintf("remove the cpuset cgroup of %s on %s if it is empty", a.Pod, a.Node)
}

func (a PruneCgroup) run(ctx context.Context, e env) (string, error) {
	return "", pruneCgroup(ctx, e.Cluster, e.Node(a.Node), a.Pod, e.log)
}

// pruneScript takes the pod's directory under either driver's name. The kernel refuses to remove one that is in use,
// which is no failure. It is one if there is no such directory.
const pruneScript = `if [ -e /sys/fs/cgroup/cgroup.controllers ]; then exec systemctl daemon-reload; fi
dir=$(find /sys/fs/cgroup/cpuset/ -type d \( -name "*-pod$1.slice" -o -name "pod$2" \) -print -quit)
[ -n "$dir" ] || { echo "the pod has no cpuset cgroup"; exit 1; }
rmdir --verbose "$dir" || true`

// pruneCgroup removes a static pod's cpuset cgroup if it is unused. On cgroup v2 systemd does that to a slice of its
// own accord, so there this only has it reload.
func pruneCgroup(ctx context.Context, cluster *access.Cluster, node clusters.Node, pod string, log io.Writer) error {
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

func (a PruneCgroup) shell(q *quoter) Commands {
	return Commands{Do: q.on(a.Node, `uid=$(crictl inspect -o go-template --template '{{index .status.labels "io.kubernetes.pod.uid"}}' "$(crictl ps -q --name %s)")
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then systemctl daemon-reload
else rmdir -v "$(find /sys/fs/cgroup/cpuset/ -type d -name "*pod${uid//-/[-_]}*" -print -quit)" || true; fi`, "^"+a.Pod+"$")}
}
