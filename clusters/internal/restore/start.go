package restore

import (
	"context"
	"fmt"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/internal/snapshot"
	"github.com/relapse/relapse/clusters/internal/together"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/wait"
)

const (
	// etcd allocates its log in full, and a disk with a bound has to show that.
	unpack = `tar -C / -x
if ls /etc/systemd/system/kubelet.service.d/zz-* >/dev/null 2>&1; then systemctl daemon-reload; fi
find /var/lib/etcd -name '*.wal' 2>/dev/null | while read -r wal; do fallocate --posix --length="$(stat -c %s "$wal")" "$wal"; done`

	// A lone apiserver opens its port at once, and whatever asks it too soon just waits. Only the controller manager is
	// held back, since it exits if it is refused while the apiserver reads its roles.
	startLone = `
mkdir /run/parked
mv /etc/kubernetes/manifests/kube-controller-manager.yaml /run/parked
systemctl start --no-block kubelet`
	unpark = `mv /run/parked/* /etc/kubernetes/manifests`

	// A balancer turns away whatever asks too soon, and that backs off for longer than an apiserver takes to start. So the
	// kubelet first runs etcd and the apiserver alone, and starts again for the rest once those answer. Until then it is
	// kept from the API, since a kubelet that is stopped as it starts a container leaves that half made.
	startServers = `
mkdir /run/parked
cp -p /etc/kubernetes/kubelet.conf /run/kubelet.conf
sed -i 's|server: .*|server: https://127.0.0.1:1|' /etc/kubernetes/kubelet.conf
mv /etc/kubernetes/manifests/kube-controller-manager.yaml /etc/kubernetes/manifests/kube-scheduler.yaml /run/parked
systemctl start --no-block kubelet`
	startAll = `systemctl stop kubelet
` + unpark + `
mv /run/kubelet.conf /etc/kubernetes
systemctl start kubelet`
)

// startScripts are what a control plane runs once its state is unpacked, and once its apiserver answers.
func startScripts(c clusters.Cluster) (first, then string) {
	if c.Balancer() == nil {
		return startLone, unpark
	}
	return startServers, startAll
}

// Start brings a cluster up from a snapshot. Its machines have booted, are prepared and have their roles.
func Start(ctx context.Context, c clusters.Cluster, from snapshot.Snapshot, tell func(string)) error {
	err := together.Each(ctx, c.Nodes(), func(ctx context.Context, node clusters.Node) error { return unpackOn(ctx, c, node, from) })
	if err != nil {
		return err
	}
	tell("their state is unpacked")
	return nodes.UnlessKubeletFails(ctx, joined(c), func(ctx context.Context) error {
		if err := startControlPlanes(ctx, c); err != nil {
			return err
		}
		tell("the apiservers answer")
		if err := startRest(ctx, c); err != nil {
			return err
		}
		tell("kubelets and Services work")
		return nodes.CheckIPv6(ctx, c)
	})
}

func unpackOn(ctx context.Context, c clusters.Cluster, node clusters.Node, from snapshot.Snapshot) error {
	if node.Power() == clusters.Absent {
		return nil
	}
	archive, err := from.Open(node.Name())
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	script := unpack
	if node.Role() != clusters.Spare {
		script += "\n" + shortcut(c, node, "--append")
	}
	if node.Role() == clusters.ControlPlane {
		first, _ := startScripts(c)
		script += first
	}
	return node.Exec(ctx, clusters.Command{Args: []string{"sh", "-ec", script}, Stdin: archive})
}

// shortcut leads pods to an apiserver until kube-proxy does. CoreDNS starts beside that, and would wait 30 s for an
// answer to its first dial.
func shortcut(c clusters.Cluster, node clusters.Node, verb string) string {
	if node.Role() != clusters.ControlPlane {
		node = clusters.Admin(c)
	}
	return fmt.Sprintf("iptables --wait --table nat %s PREROUTING --destination %s --protocol tcp --dport 443 --jump DNAT --to-destination %s:6443",
		verb, nodes.APIService, node.Addresses()[0])
}

// serving leaves out the two checks that take a second to find that a new cluster's objects are there already.
const serving = "/readyz?exclude=poststarthook/rbac/bootstrap-roles&exclude=poststarthook/scheduling/bootstrap-system-priority-classes"

func startControlPlanes(ctx context.Context, c clusters.Cluster) error {
	clients, err := access.Open(ctx, c)
	if err != nil {
		return err
	}
	defer func() { _ = clients.Close() }()
	controlPlanes := clusters.With(c, clusters.ControlPlane)
	// Each look takes CPU from the nodes, which have too little as it is.
	interval := time.Duration(len(controlPlanes)) * 100 * time.Millisecond
	answers := func(ctx context.Context, machine clusters.Machine) error {
		api := clients.NewAPI(machine, true)
		defer api.Close()
		return wait.Until(ctx, "the API on "+machine.Name(), interval, func(ctx context.Context) error {
			_, err := api.Probe(ctx, serving)
			return err
		})
	}
	return together.Each(ctx, controlPlanes, func(ctx context.Context, node clusters.Node) error {
		err := answers(ctx, node)
		if err == nil && c.Balancer() != nil {
			err = answers(ctx, c.Balancer())
		}
		if err != nil {
			return err
		}
		_, then := startScripts(c)
		return clusters.Run(ctx, node, nil, []string{"sh", "-ec", then})
	})
}

func startRest(ctx context.Context, c clusters.Cluster) error {
	return together.Each(ctx, joined(c), func(ctx context.Context, node clusters.Node) error {
		if node.Role() == clusters.Worker {
			if err := clusters.Run(ctx, node, nil, []string{"systemctl", "start", "kubelet"}); err != nil {
				return err
			}
		}
		if err := nodes.AwaitServices(ctx, node); err != nil {
			return err
		}
		return clusters.Run(ctx, node, nil, []string{"sh", "-c", shortcut(c, node, "--delete")})
	})
}
