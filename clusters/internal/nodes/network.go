package nodes

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"

	"github.com/relapse/relapse/clusters"
)

// Network gives every machine and its pods fixed addresses.
//
// IPv4 pods get theirs from the upper half of the Docker network, because Docker drops all other addresses on an
// internal one. IPv6 is set up inside the nodes, because Docker would turn on forwarding for the whole host.
type Network struct {
	subnet    netip.Prefix
	dualStack bool
}

const (
	firstHost = 10
	slotBits  = 4
	// Slots is how many machines share the pods' range. The first is the balancer, which has no pods.
	Slots = 1 << slotBits
)

// NewNetwork divides the subnet of a Docker network.
func NewNetwork(subnet netip.Prefix, dualStack bool) (Network, error) {
	if !subnet.Addr().Is4() || subnet.Bits() > 23 {
		return Network{}, fmt.Errorf("the engine gave the network %s, and a cluster needs an IPv4 /23 or more: raise the size in its default-address-pools", subnet)
	}
	return Network{subnet, dualStack}, nil
}

// Subnet is the Docker network's.
func (n Network) Subnet() netip.Prefix { return n.subnet }

func (n Network) at(offset int) netip.Addr {
	base := binary.BigEndian.Uint32(n.subnet.Addr().AsSlice())
	return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, base+uint32(offset))))
}

func (n Network) half() int { return 1 << (31 - n.subnet.Bits()) }

// Addresses has a machine's address for each family, IPv4 first.
func (n Network) Addresses(slot int) []netip.Addr {
	addresses := []netip.Addr{n.at(firstHost + slot)}
	if n.dualStack {
		addresses = append(addresses, netip.MustParseAddr(fmt.Sprintf("fd00:10:1::%d", firstHost+slot)))
	}
	return addresses
}

// pods has a machine's range for each family, in the order of Addresses.
func (n Network) pods(slot int) []netip.Prefix {
	ranges := []netip.Prefix{netip.PrefixFrom(n.at(n.half()+slot*(n.half()>>slotBits)), n.subnet.Bits()+1+slotBits)}
	if n.dualStack {
		ranges = append(ranges, netip.MustParsePrefix(fmt.Sprintf("fd00:10:244:%x::/64", slot)))
	}
	return ranges
}

// Subnets are the cluster's ranges, as kubeadm takes them.
func (n Network) Subnets() (pods, services string) {
	pods, services = netip.PrefixFrom(n.at(n.half()), n.subnet.Bits()+1).String(), "10.96.0.0/16"
	if n.dualStack {
		return pods + ",fd00:10:244::/56", services + ",fd00:10:96::/112"
	}
	return pods, services
}

// Flags are for the docker run of a node whose peers have the slots from 1 to last. It applies the variables at each boot.
func (n Network) Flags(slot, last int) []string {
	var routes []string
	for other := 1; other <= last; other++ {
		for i, pods := range n.pods(other) {
			if other != slot {
				routes = append(routes, fmt.Sprintf("%s=%s", pods, n.Addresses(other)[i]))
			}
		}
	}
	addresses := n.Addresses(slot)
	flags := []string{"--ip=" + addresses[0].String(), "--env=RELAPSE_GATEWAY=" + n.at(1).String(), "--env=RELAPSE_ROUTES=" + strings.Join(routes, " ")}
	if n.dualStack {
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

// AddPodNetwork lets the node start pods that are not on its own network.
func (n *Node) AddPodNetwork(ctx context.Context) error {
	var ranges, routes []string
	for i, pods := range n.network.pods(n.Slot) {
		ranges = append(ranges, fmt.Sprintf(`[{"subnet": %q}]`, pods))
		routes = append(routes, fmt.Sprintf(`{"dst": %q}`, []string{"0.0.0.0/0", "::/0"}[i]))
	}
	return clusters.WriteText(ctx, clusters.Quick(n), "/etc/cni/net.d/10-relapse.conflist", fmt.Sprintf(podNetwork, strings.Join(ranges, ", "), strings.Join(routes, ", ")))
}
