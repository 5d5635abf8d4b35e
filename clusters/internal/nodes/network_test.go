package nodes

import (
	"net/netip"
	"strings"
	"testing"
)

func TestNoTwoMachinesShareAnAddressOrAPodRange(t *testing.T) {
	for _, text := range []string{"172.18.0.0/16", "192.168.16.0/20", "10.1.2.0/23"} {
		subnet := netip.MustParsePrefix(text)
		n, err := NewNetwork(subnet, true)
		if err != nil {
			t.Fatal(err)
		}
		pods, _ := n.Subnets()
		taken := []netip.Prefix{netip.PrefixFrom(subnet.Addr().Next(), 32)}
		for slot := range Slots {
			for family, address := range n.Addresses(slot) {
				own, all := n.pods(slot)[family], netip.MustParsePrefix(strings.Split(pods, ",")[family])
				if !all.Contains(own.Addr()) || all.Contains(address) || family == 0 && (!subnet.Contains(own.Addr()) || !subnet.Contains(address)) {
					t.Errorf("in %s, with pods in %s, slot %d has %s and %s", subnet, all, slot, address, own)
				}
				for _, next := range []netip.Prefix{own, netip.PrefixFrom(address, address.BitLen())} {
					for _, earlier := range taken {
						if next.Overlaps(earlier) {
							t.Errorf("in %s, %s overlaps %s", subnet, next, earlier)
						}
					}
					taken = append(taken, next)
				}
			}
		}
	}
}

func TestASmallNetworkIsRefused(t *testing.T) {
	if _, err := NewNetwork(netip.MustParsePrefix("10.0.0.0/24"), false); err == nil || !strings.Contains(err.Error(), "default-address-pools") {
		t.Errorf("got %v", err)
	}
}
