package scenario

import (
	"errors"
	"math"
	"slices"
)

func rejectTraffic(a stepArgs) Action { return a.traffic(false) }

func dropTraffic(a stepArgs) Action { return a.traffic(true) }

func (a args) traffic(drop bool) BlockTraffic {
	family, address, port := a.optional("family"), a.optional("address"), a.optional("port")
	action := BlockTraffic{
		Node:    a.node(),
		Drop:    drop,
		Family:  Family(family.oneOf(string(IPv4), string(IPv6))),
		Port:    uint16(port.integer(0, 1, math.MaxUint16)),
		NewOnly: a.optional("newOnly").boolean(),
	}
	switch text := address.scalar(); {
	case !address.given() && !port.given():
		a.failf("%s needs address, port or both", a.name)
	case !address.given():
	case text == action.Node && text != "":
		address.failf("address must be another node than %s, whose traffic it is", quote(text))
	case dnsLabel.MatchString(text):
		action.Peer = a.nodeIn(address)
	default:
		action.Address = address.ip("an IP address or a node's name")
		own := Family(either(action.Address.Is4(), string(IPv4), string(IPv6)))
		if family.given() && !address.flawed() && action.Family != own {
			family.failf("family is %s, but %s is an %s address", action.Family, action.Address, own)
		}
		action.Family = own
	}
	a.demand(a.value, func(s scope) error {
		if action.Family == IPv6 && !s.Cluster.DualStack && !s.cluster.flawed("ipFamily") {
			return errors.New("ipv6 traffic needs cluster.ipFamily: dual")
		}
		return nil
	})
	return action
}

func partition(a stepArgs) Action {
	var action Partition
	nodes := a.required("nodes")
	for _, item := range nodes.items("a node") {
		node := a.nodeIn(item)
		if slices.Contains(action.Nodes, node) {
			item.failf("duplicate node %s", quote(node))
		}
		action.Nodes = append(action.Nodes, node)
	}
	if len(action.Nodes) == 0 {
		nodes.failf("nodes needs at least one node")
	}
	a.demand(nodes, func(s scope) error {
		if len(action.Nodes) == len(s.Cluster.NodeNames()) {
			return errors.New("nodes must leave at least one node on the other side")
		}
		return nil
	})
	return action
}

func resolveName(a stepArgs) Action {
	action := ResolveName{Node: a.node(), Name: a.required("name").dnsName()}
	to := a.required("to")
	for _, item := range to.oneOrMore() {
		action.To = append(action.To, item.ip("an IP address"))
	}
	if len(action.To) == 0 {
		to.failf("to needs at least one address")
	}
	return action
}
