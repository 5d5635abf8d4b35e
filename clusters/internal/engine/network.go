package engine

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math/bits"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/host"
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
		out, inspectErr := command.Output(e.Command(ctx, "network", "inspect", "--format", "{{(index .IPAM.Config 0).Subnet}}", cluster))
		subnet, err = netip.ParsePrefix(strings.TrimSpace(string(out)))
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
		routes, err := os.ReadFile("/proc/net/route")
		if err != nil {
			return err
		}
		if routed(string(routes), subnet) {
			return fmt.Errorf("the host has a route into %s", subnet)
		}
	}
	e.networks.Lock()
	defer e.networks.Unlock()
	// The engine would go on after an interrupt, and the caller has to know whether the network is its own to remove.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	return e.createNetworkOn(ctx, cluster, subnet)
}

// routed reports whether a table in the form of /proc/net/route has a link of the host in a subnet. Those are
// the routes that Docker avoids when it chooses.
func routed(table string, subnet netip.Prefix) bool {
	for line := range strings.Lines(table) {
		var device string
		var destination, gateway, mask, other uint32
		_, err := fmt.Sscanf(line, "%s %x %x %x %x %x %x %x", &device, &destination, &gateway, &other, &other, &other, &other, &mask)
		route := netip.PrefixFrom(netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, destination))), bits.OnesCount32(mask))
		// A VPN's default route comes as two halves.
		if err == nil && gateway == 0 && route.Bits() > 1 && route.Overlaps(subnet) {
			return true
		}
	}
	return false
}

func (e *Engine) createNetworkOn(ctx context.Context, cluster string, subnet netip.Prefix) error {
	return e.createNetwork(ctx, cluster, "--subnet="+subnet.String(), "--gateway="+subnet.Addr().Next().String())
}

func (e *Engine) createNetwork(ctx context.Context, cluster string, flags ...string) error {
	create := append([]string{"network", "create", cluster, "--internal"}, e.LabelFlags(cluster)...)
	return command.Run(e.Command(ctx, append(create, flags...)...))
}
