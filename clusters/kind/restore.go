package kind

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/nodes"
	"github.com/relapse/relapse/clusters/internal/snapshot"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/wait"
)

// restoreLimit bounds the time that a snapshot which is no good can cost.
const restoreLimit = 4 * time.Minute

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
func (c *Cluster) startScripts() (first, then string) {
	if c.balancer == nil {
		return startLone, unpark
	}
	return startServers, startAll
}

// restoreFrom starts a snapshot's cluster on its network, which has to be there.
func (c *Cluster) restoreFrom(ctx context.Context, from snapshot.Snapshot, tell func(string)) (err error) {
	ctx, cancel := wait.Within(ctx, restoreLimit)
	defer cancel()
	c.call(from.Cluster)
	c.origin = &from
	if c.Network, err = nodes.NewNetwork(from.Subnet, c.DualStack); err != nil {
		return err
	}
	for _, phase := range []struct {
		done string
		work func(context.Context) error
	}{
		{"the machines have booted", c.boot},
		{"their state is unpacked", func(ctx context.Context) error { return c.unpack(ctx, from) }},
		{"the apiservers answer", c.withKubelets(c.startControlPlanes)},
		{"kubelets and Services work", c.withKubelets(c.startRest)},
	} {
		if err := phase.work(ctx); err != nil {
			return err
		}
		tell(phase.done)
	}
	return c.checkIPv6(ctx)
}

func (c *Cluster) boot(ctx context.Context) error {
	var machines errgroup.Group
	if c.balancer != nil {
		machines.Go(func() error { return c.runChild(ctx, c.child(ctx, "docker", "run", c.balancer.Hostname())) })
	}
	for _, node := range c.nodes {
		// None is cut short for another's sake, as the engine would go on to make a container that nobody removes.
		machines.Go(func() error {
			run := []string{"run", "--detach", "--name=" + node.Hostname(), "--hostname=" + node.Hostname(), "--network=" + c.Name}
			if err := command.Run(c.host.Engine.Command(ctx, slices.Concat(run, nodes.RunFlags(), c.flags(node), []string{c.Image})...)); err != nil {
				return err
			}
			return nodes.AwaitBoot(ctx, node.Hostname(), time.Time{}, c.host.Engine.Command)
		})
	}
	return machines.Wait()
}

func (c *Cluster) unpack(ctx context.Context, from snapshot.Snapshot) error {
	for _, node := range c.joining() {
		node.SetRole(node.declared)
	}
	return each(ctx, c.nodes, func(ctx context.Context, node *node) error {
		if err := c.prepare(ctx, node); err != nil {
			return err
		}
		archive, err := from.Open(node.Name())
		if err != nil {
			return err
		}
		defer func() { _ = archive.Close() }()
		script := unpack
		if node.Role() != clusters.Spare {
			script += "\n" + c.shortcut(node, "--append")
		}
		if node.Role() == clusters.ControlPlane {
			first, _ := c.startScripts()
			script += first
		}
		return node.Exec(ctx, clusters.Command{Args: []string{"sh", "-ec", script}, Stdin: archive})
	})
}

// shortcut leads pods to an apiserver until kube-proxy does. CoreDNS starts beside that, and would wait 30 s for an
// answer to its first dial.
func (c *Cluster) shortcut(node *node, verb string) string {
	if node.declared != clusters.ControlPlane {
		node = c.nodes[0]
	}
	return fmt.Sprintf("iptables --wait --table nat %s PREROUTING --destination %s --protocol tcp --dport 443 --jump DNAT --to-destination %s:6443",
		verb, apiService, node.Addresses()[0])
}

// serving leaves out the two checks that take a second to find that a new cluster's objects are there already.
const serving = "/readyz?exclude=poststarthook/rbac/bootstrap-roles&exclude=poststarthook/scheduling/bootstrap-system-priority-classes"

func (c *Cluster) startControlPlanes(ctx context.Context) error {
	clients, err := access.Open(ctx, c)
	if err != nil {
		return err
	}
	defer func() { _ = clients.Close() }()
	// Each look takes CPU from the nodes, which have too little as it is.
	interval := time.Duration(c.ControlPlanes) * 100 * time.Millisecond
	answers := func(ctx context.Context, machine clusters.Machine) error {
		api := clients.NewAPI(machine, true)
		defer api.Close()
		return wait.Until(ctx, "the API on "+machine.Name(), interval, func(ctx context.Context) error {
			_, err := api.Probe(ctx, serving)
			return err
		})
	}
	return each(ctx, c.nodes[:c.ControlPlanes], func(ctx context.Context, node *node) error {
		err := answers(ctx, node)
		if err == nil && c.balancer != nil {
			err = answers(ctx, c.balancer)
		}
		if err != nil {
			return err
		}
		_, then := c.startScripts()
		return clusters.Run(ctx, node, nil, []string{"sh", "-ec", then})
	})
}

func (c *Cluster) startRest(ctx context.Context) error {
	return each(ctx, c.joining(), func(ctx context.Context, node *node) error {
		if node.declared == clusters.Worker {
			if err := clusters.Run(ctx, node, nil, []string{"systemctl", "start", "kubelet"}); err != nil {
				return err
			}
		}
		if err := awaitServices(ctx, node); err != nil {
			return err
		}
		return clusters.Run(ctx, node, nil, []string{"sh", "-c", c.shortcut(node, "--delete")})
	})
}
