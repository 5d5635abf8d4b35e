package steps

import (
	"context"
	"fmt"
	"time"

	"github.com/relapse/relapse/clusters"
)

func init() {
	registerOperation(kind{Name: "snapshotEtcdData", Fields: "node", Deadline: 3 * time.Minute,
		Doc: "Copies a control plane's etcd data for `restoreEtcdData`.",
	}, func(a fields) SnapshotEtcdData { return SnapshotEtcdData{a.ControlPlane()} })
}

type SnapshotEtcdData struct{ Node string }

func (a SnapshotEtcdData) String() string { return "take a snapshot of etcd's data on " + a.Node }

// run pauses the member meanwhile, so that the copy is of one moment.
func (a SnapshotEtcdData) run(ctx context.Context, e env) (string, error) {
	etcd := newPod(e.Cluster, a.Node, "etcd")
	process, err := etcd.running(ctx)
	if err != nil {
		return "", err
	}
	const script = `mkdir -p "$2"; rm -r "$2"; trap "kill -s CONT $3" EXIT TERM; kill -s STOP "$3"; cp --archive "$1" "$2"`
	return "", clusters.Run(ctx, etcd.node, e.log, []string{"sh", "-ec", script, "sh", etcdData, snapshot, fmt.Sprint(process.PID)}, mark(snapshot, snapshot))
}
