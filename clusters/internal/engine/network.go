package engine

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math/bits"
	"net/netip"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/wait"
)

// CreateNetwork makes a cluster's own network, which has no way out. Its gateway is the subnet's first address.
//
// Docker gives fixed addresses only in a subnet that it was told, yet knows best which ones the host is not using.
// So it chooses one, and is then told that one. Another program may take it in between, hence the further tries.
func (e *Engine) CreateNetwork(ctx context.Context, cluster string) (subnet netip.Prefix, err error) {
	e.networks.Lock()
	defer e.networks.Unlock()
	for range 4 {
		if err := e.createNetwork(ctx, cluster); err != nil {
			return subnet, err
		}
		out, inspectErr := e.Docker(ctx, "network", "inspect", "--format", "{{(index .IPAM.Config 0).Subnet}}", cluster)
		subnet, err = netip.ParsePrefix(out)
		if err := cmp.Or(inspectErr, err, command.Run(e.Command(ctx, "network", "rm", cluster))); err != nil {
			return subnet, err
		}
		if err = e.createNetworkOn(ctx, cluster, subnet); err == nil {
			break
		}
	}
	return subnet, err
}

// ClaimNetwork makes it on a subnet that the cluster has had before. The engine refuses if another network has that.
func (e *Engine) ClaimNetwork(ctx context.Context, cluster string, subnet netip.Prefix) error {
	// Docker does not hold a subnet that it is told against the host's routes, and a VPN may have come since.
	if !e.Private && !host.EngineIsElsewhere() {
		proc, _ := procfs.NewDefaultFS() // Reading from it fails too.
		routes, err := proc.NetRoute()
		if err != nil {
			return err
		}
		if slices.ContainsFunc(routes, func(route procfs.NetRouteLine) bool { return linksTo(route, subnet) }) {
			return fmt.Errorf("the host has a route into %s", subnet)
		}
	}
	e.networks.Lock()
	defer e.networks.Unlock()
	// The engine would go on after an interrupt, and the caller has to know whether the network is its own to remove.
	ctx, cancel := wait.Within(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	return e.createNetworkOn(ctx, cluster, subnet)
}

// linksTo reports whether a route is a link of the host in a subnet. Those are what Docker avoids when it chooses.
func linksTo(route procfs.NetRouteLine, subnet netip.Prefix) bool {
	to := netip.PrefixFrom(netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, route.Destination))), bits.OnesCount32(route.Mask))
	// A VPN's default route comes as two halves.
	return route.Gateway == 0 && to.Bits() > 1 && to.Overlaps(subnet)
}

func (e *Engine) createNetworkOn(ctx context.Context, cluster string, subnet netip.Prefix) error {
	return e.createNetwork(ctx, cluster, "--subnet="+subnet.String(), "--gateway="+subnet.Addr().Next().String())
}

func (e *Engine) createNetwork(ctx context.Context, cluster string, flags ...string) error {
	create := append([]string{"network", "create", cluster, "--internal"}, e.LabelFlags(cluster)...)
	return command.Run(e.Command(ctx, append(create, flags...)...))
}
