package kind

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/wait"
)

// network gives every machine and its pods fixed addresses.
//
// IPv4 pods get theirs from the upper half of the Docker network, because Docker drops all other addresses on an
// internal one. IPv6 is set up inside the nodes, because Docker would turn on forwarding for the whole host.
type network struct {
	subnet    netip.Prefix
	gateway   netip.Addr
	dualStack bool
}

const (
	firstHost = 10
	// slotBits divides the pods' range among at most 16 machines.
	slotBits = 4
)

func newNetwork(subnet netip.Prefix, gateway netip.Addr, dualStack bool) (network, error) {
	if !subnet.Addr().Is4() || subnet.Bits() > 23 {
		return network{}, fmt.Errorf("the engine gave the network %s, and a cluster needs an IPv4 /23 or more: raise the size in its default-address-pools", subnet)
	}
	return network{subnet, gateway, dualStack}, nil
}

func (n network) at(offset int) netip.Addr {
	base := binary.BigEndian.Uint32(n.subnet.Addr().AsSlice())
	return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, base+uint32(offset))))
}

func (n network) half() int { return 1 << (31 - n.subnet.Bits()) }

func (n network) addresses(slot int) []netip.Addr {
	addresses := []netip.Addr{n.at(firstHost + slot)}
	if n.dualStack {
		addresses = append(addresses, netip.MustParseAddr(fmt.Sprintf("fd00:10:1::%d", firstHost+slot)))
	}
	return addresses
}

// pods has a machine's range for each family, in the order of addresses.
func (n network) pods(slot int) []netip.Prefix {
	ranges := []netip.Prefix{netip.PrefixFrom(n.at(n.half()+slot*(n.half()>>slotBits)), n.subnet.Bits()+1+slotBits)}
	if n.dualStack {
		ranges = append(ranges, netip.MustParsePrefix(fmt.Sprintf("fd00:10:244:%x::/64", slot)))
	}
	return ranges
}

func (n network) subnets() (pods, services string) {
	pods, services = netip.PrefixFrom(n.at(n.half()), n.subnet.Bits()+1).String(), "10.96.0.0/16"
	if n.dualStack {
		return pods + ",fd00:10:244::/56", services + ",fd00:10:96::/112"
	}
	return pods, services
}

// networkFlags are for a node's docker run. The node applies the variables at each boot.
func (c *Cluster) networkFlags(self *node) []string {
	var routes []string
	for _, other := range c.nodes {
		for i, pods := range c.network.pods(other.slot) {
			if other != self {
				routes = append(routes, fmt.Sprintf("%s=%s", pods, other.Addresses()[i]))
			}
		}
	}
	addresses := self.Addresses()
	flags := []string{"--ip=" + addresses[0].String(), "--env=RELAPSE_GATEWAY=" + c.network.gateway.String(), "--env=RELAPSE_ROUTES=" + strings.Join(routes, " ")}
	if c.DualStack {
		flags = append(flags, "--env=RELAPSE_IPV6="+addresses[1].String())
	}
	return flags
}

// podNetwork uses plugins that pulled and built images both have. kindnetd is only in the former.
const podNetwork = `{"cniVersion": "0.3.1", "name": "relapse", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "dataDir": "/run/cni-ipam", "ranges": [%s], "routes": [%s]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}
]}
`

// addPodNetwork holds pods back until Services work. A CoreDNS that starts sooner dials the API into the void of
// the sealed network, and waits 30 s before it tries again.
func (c *Cluster) addPodNetwork(ctx context.Context, node *node) error {
	err := wait.For(ctx, "kube-proxy on "+node.name, 300*time.Millisecond, 3*time.Minute, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		conn, err := node.agent.Dial(ctx, "tcp", "10.96.0.1:443")
		if err != nil {
			return err
		}
		return conn.Close()
	})
	if err != nil {
		return err
	}
	var ranges, routes []string
	for i, pods := range c.network.pods(node.slot) {
		ranges = append(ranges, fmt.Sprintf(`[{"subnet": %q}]`, pods))
		routes = append(routes, fmt.Sprintf(`{"dst": %q}`, []string{"0.0.0.0/0", "::/0"}[i]))
	}
	return clusters.WriteText(ctx, node, "/etc/cni/net.d/10-relapse.conflist", fmt.Sprintf(podNetwork, strings.Join(ranges, ", "), strings.Join(routes, ", ")))
}
