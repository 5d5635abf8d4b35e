package steps

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
)

func init() {
	registerOperation(kind{Name: "pruneCgroup", Fields: "node pod", Deadline: 30 * time.Second,
		Doc: "Removes a static pod's cpuset cgroup if no process is in it.",
	}, func(a fields) PruneCgroup { return PruneCgroup{a.Node(), a.Required("pod").Label()} })
}

type PruneCgroup struct{ Node, Pod string }

func (a PruneCgroup) String() string {
	return fmt.Sprintf("remove the cpuset cgroup of %s on %s if it is empty", a.Pod, a.Node)
}

// pruneScript takes the pod's directory under either driver's name. The kernel refuses to remove one that is in use,
// which is no failure. It is one if there is no such directory.
const pruneScript = `dir=$(find /sys/fs/cgroup/cpuset/ -type d \( -name "*-pod$1.slice" -o -name "pod$2" \) -print -quit)
[ -n "$dir" ] || { echo "the pod has no cpuset cgroup"; exit 1; }
rmdir --verbose "$dir" || true`

// run only has systemd reload on cgroup v2, where that takes cpuset from an unused slice of its own accord.
func (a PruneCgroup) run(ctx context.Context, e env) (string, error) {
	if clusters.Run(ctx, e.Node(a.Node), nil, []string{"test", "-e", "/sys/fs/cgroup/cgroup.controllers"}) == nil {
		return "", clusters.Run(ctx, e.Node(a.Node), e.log, []string{"systemctl", "daemon-reload"})
	}
	process, err := newPod(e.Cluster, a.Node, a.Pod).running(ctx)
	if err != nil {
		return "", err
	}
	uid := process.Container.Labels[access.PodUIDLabel]
	return "", clusters.Run(ctx, e.Node(a.Node), e.log, []string{"sh", "-ec", pruneScript, "sh", strings.ReplaceAll(uid, "-", "_"), uid})
}

func (a PruneCgroup) shell(q *quoter) Commands {
	return Commands{Do: q.on(a.Node, `uid=$(crictl inspect -o go-template --template '{{index .status.labels "io.kubernetes.pod.uid"}}' "$(crictl ps -q --name %s)")
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then systemctl daemon-reload
else rmdir -v "$(find /sys/fs/cgroup/cpuset/ -type d -name "*pod${uid//-/[-_]}*" -print -quit)" || true; fi`, "^"+a.Pod+"$")}
}
