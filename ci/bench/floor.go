package main

import (
	"context"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/kind"
)

// stopAll leaves the programs of etcd and the apiserver on PATH, their command lines in /tmp, and nothing running.
const stopAll = `systemctl stop kubelet
for name in etcd kube-apiserver; do
	pid=$(pgrep -x $name)
	cp /proc/$pid/cmdline /tmp/$name.args
	install /proc/$pid/exe /usr/local/bin/$name
done
crictl ps --quiet | xargs crictl stop --timeout=0`

const startAlone = `mapfile -d '' args </tmp/$0.args
"${args[@]}" >/tmp/$0.log 2>&1 &
until curl --silent --fail --insecure "$1"; do
	kill -0 $!
	sleep 0.05
done`

// floorOf times etcd and then the apiserver as plain processes on a cluster's own data, with nothing else running.
func floorOf(ctx context.Context, cluster *kind.Cluster, watch *stopwatch) error {
	node := cluster.Nodes()[0]
	if err := clusters.Run(ctx, node, nil, []string{"bash", "-ec", stopAll}); err != nil {
		return err
	}
	*watch = stopwatch{last: time.Now()}
	for _, server := range [][2]string{{"etcd", "http://127.0.0.1:2381/health"}, {"kube-apiserver", "https://127.0.0.1:6443/readyz"}} {
		if err := clusters.Run(ctx, node, nil, []string{"bash", "-ec", startAlone, server[0], server[1]}); err != nil {
			return err
		}
		watch.lap(server[0] + " answers")
	}
	return nil
}
