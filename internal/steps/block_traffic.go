package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/netip"
	"regexp"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "rejectTraffic", Fields: "node [address] [port] [family] [newOnly=false]", Deadline: 30 * time.Second,
		Doc: "Answers the TCP traffic that the node sends with a reset. It needs `address`, `port` or both. `address` is an IP address or another node's name. `family` is `ipv4` or `ipv6`; left out, it is that of the IP address, or else both. `ipv6` needs `ipFamily: dual`. `newOnly` spares open connections.",
	}, func(a fields) BlockTraffic { return readTraffic(a, false) })
	registerFault(kind{Name: "dropTraffic", Fields: "node [address] [port] [family] [newOnly=false]", Deadline: 30 * time.Second,
		Doc: "As `rejectTraffic`, but loses the packets in silence.",
	}, func(a fields) BlockTraffic { return readTraffic(a, true) })
}

// Family is an IP version. The empty one stands for both.
type Family string

// The families, as a file spells them.
const (
	IPv4 Family = "ipv4"
	IPv6 Family = "ipv6"
)

// BlockTraffic rejects or drops the TCP traffic that a node and its pods send. At least one of Address, Peer and
// Port is set, and Address and Peer never both.
type BlockTraffic struct {
	Node string
	// Drop loses packets in silence. Otherwise they are answered with a reset.
	Drop bool
	// Family is that of Address, if there is one.
	Family  Family
	Address netip.Addr
	// Peer is another node, which stands for its addresses.
	Peer string
	Port uint16
	// NewOnly spares the connections that are already open.
	NewOnly bool
}

func (a BlockTraffic) String() string {
	what := "TCP traffic"
	if a.NewOnly {
		what = "new TCP connections"
	}
	to := cmp.Or(a.Peer, "any address")
	if a.Address.IsValid() {
		to = a.Address.String()
	}
	if a.Port != 0 {
		to = fmt.Sprintf("port %d of %s", a.Port, to)
	}
	if a.Family != "" && !a.Address.IsValid() {
		to += " over " + string(a.Family)
	}
	return fmt.Sprintf("%s %s from %s to %s", scenario.Either(a.Drop, "drop", "reject"), what, a.Node, to)
}

func readTraffic(a fields, drop bool) BlockTraffic {
	family, address, port := a.Optional("family"), a.Optional("address"), a.Optional("port")
	action := BlockTraffic{
		Node:    a.AnyNode(),
		Drop:    drop,
		Family:  Family(family.OneOf(string(IPv4), string(IPv6))),
		Port:    uint16(port.Integer(0, 1, math.MaxUint16)),
		NewOnly: a.Optional("newOnly").Boolean(),
	}
	switch text := address.Scalar(); {
	case !address.Given() && !port.Given():
		a.Failf("%s needs address, port or both", a.Name())
	case !address.Given():
	case text == action.Node && text != "":
		address.Failf("address must be another node than %s, whose traffic it is", scenario.Quote(text))
	case scenario.IsLabel(text):
		action.Peer = a.NodeIn(address)
	default:
		action.Address = address.IP("an IP address or a node's name")
		own := Family(scenario.Either(action.Address.Is4(), string(IPv4), string(IPv6)))
		if family.Given() && !address.Flawed() && action.Family != own {
			family.Failf("family is %s, but %s is an %s address", action.Family, action.Address, own)
		}
		action.Family = own
	}
	a.Demand(a.Value, func(s scenario.Scope) error {
		if action.Family == IPv6 && !s.Cluster.DualStack && !s.ClusterFlawed("ipFamily") {
			return errors.New("ipv6 traffic needs cluster.ipFamily: dual")
		}
		return nil
	})
	return action
}

// block is a firewall rule for each of its targets.
type block struct {
	BlockTraffic
	node clusters.Node
	// targets has an address for each family: the rule's own, or else the loopback, to probe it with.
	targets []netip.AddrPort
	before  map[netip.AddrPort]reach
	comment string
}

func (a BlockTraffic) fault(e env) Fault {
	b := &block{BlockTraffic: a, node: e.Node(a.Node), before: map[netip.AddrPort]reach{}, comment: "relapse-" + cache.Key(a.String())}
	addresses := []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.IPv6Loopback()}[:len(b.node.Addresses())]
	if a.Peer != "" {
		addresses = e.Node(a.Peer).Addresses()
	} else if a.Address.IsValid() {
		addresses = []netip.Addr{a.Address}
	}
	for _, address := range addresses {
		if a.Family == "" || address.Is4() == (a.Family == IPv4) {
			b.targets = append(b.targets, netip.AddrPortFrom(address, cmp.Or(a.Port, probePort)))
		}
	}
	return b
}

// chains see what the node itself and its pods send.
var chains = []string{"OUTPUT", "FORWARD"}

func iptables(ipv6 bool) string { return scenario.Either(ipv6, "ip6tables", "iptables") }

// match is a rule for traffic to an address, or to any if that is not valid.
func (a BlockTraffic) match(to netip.Addr) []string {
	args := []string{"--protocol", "tcp"}
	if to.IsValid() {
		args = append(args, "--destination", to.String())
	}
	if a.Port != 0 {
		args = append(args, "--dport", fmt.Sprint(a.Port))
	}
	if a.NewOnly {
		args = append(args, "--syn")
	}
	return append(args, strings.Fields("--jump "+scenario.Either(a.Drop, "DROP", "REJECT --reject-with tcp-reset"))...)
}

func (b *block) rule(verb, chain string, target netip.AddrPort) []string {
	to := b.Address
	if b.Peer != "" {
		to = target.Addr()
	}
	return append([]string{iptables(target.Addr().Is6()), "--wait", verb, chain, "--match", "comment", "--comment", b.comment}, b.match(to)...)
}

func (b *block) Inject(ctx context.Context, log io.Writer) (err error) {
	for _, target := range b.targets {
		if b.before[target], err = dial(ctx, b.node, target); err != nil {
			return err
		}
		for _, chain := range chains {
			if err := clusters.Run(ctx, b.node, log, b.rule("--insert", chain, target)); err != nil {
				return err
			}
		}
	}
	return nil
}

// probe dials each target, and has judge word that. packets is how many the rule has caught, or "" if there is no rule.
func (b *block) probe(ctx context.Context, judge func(target netip.AddrPort, got reach, packets string) (seen string, ok bool)) (string, error) {
	var all []string
	for _, target := range b.targets {
		got, dialErr := dial(ctx, b.node, target)
		rules, err := clusters.Output(ctx, b.node, iptables(target.Addr().Is6()), "--wait", "--verbose", "--list-rules", "OUTPUT")
		if err := errors.Join(dialErr, err); err != nil {
			return "", err
		}
		packets := ""
		if match := regexp.MustCompile(b.comment + `.* -c (\d+)`).FindSubmatch(rules); match != nil {
			packets = string(match[1])
		}
		seen, ok := judge(target, got, packets)
		if all = append(all, seen); !ok {
			return "", errors.New(seen)
		}
	}
	return strings.Join(all, "; "), nil
}

// Confirm also reads the rule's counter, since a connection is refused just the same where nothing listens.
func (b *block) Confirm(ctx context.Context) (string, error) {
	return b.probe(ctx, func(target netip.AddrPort, got reach, packets string) (string, bool) {
		return fmt.Sprintf("a connection to %s %s, and the rule has caught %s packets", target, got, cmp.Or(packets, "no")),
			got == map[bool]reach{true: unanswered, false: refused}[b.Drop] && packets != "" && packets != "0"
	})
}

// ConfirmHealed takes a refusal for an answer too: the server may have died since.
func (b *block) ConfirmHealed(ctx context.Context) (string, error) {
	return b.probe(ctx, func(target netip.AddrPort, got reach, packets string) (string, bool) {
		return fmt.Sprintf("the rule is %s, and a connection to %s %s", scenario.Either(packets == "", "gone", "still there"), target, got),
			packets == "" && (got != unanswered || b.before[target] == unanswered)
	})
}

// Heal looks before it deletes, since a restart of the node takes the rules with it.
func (b *block) Heal(ctx context.Context, log io.Writer) (err error) {
	for _, target := range b.targets {
		for _, chain := range chains {
			if clusters.Run(ctx, b.node, nil, b.rule("--check", chain, target)) == nil {
				err = errors.Join(err, clusters.Run(ctx, b.node, log, b.rule("--delete", chain, target)))
			}
		}
	}
	return err
}

func (a BlockTraffic) shell(q *quoter) (found Commands) {
	match := strings.Join(a.match(a.Address), " ")
	if a.Peer != "" {
		// iptables looks the name up, in Docker's DNS.
		match = "--destination " + nameOf(a.Peer) + " " + match
	}
	for _, family := range []Family{IPv4, IPv6} {
		if cmp.Or(a.Family, family) == family && (family == IPv4 || q.Plan.Cluster.DualStack) {
			loop := "for chain in OUTPUT FORWARD; do " + iptables(family == IPv6) + " --wait %s $chain " + match + "; done"
			found.Do, found.Undo = append(found.Do, q.on(a.Node, loop, "--insert")...), append(found.Undo, q.on(a.Node, loop, "--delete")...)
		}
	}
	return found
}

// reach is how an attempt to connect ends.
type reach string

const (
	accepted   reach = "is accepted"
	refused    reach = "is refused"
	unanswered reach = "gets no answer"
)

// probePort is for probes of a whole address. Nothing listens there, so one that gets through is refused.
const probePort = 9

func dial(ctx context.Context, node clusters.Node, to netip.AddrPort) (reach, error) {
	bounded, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	conn, err := node.Agent().Dial(bounded, "tcp", to.String())
	switch {
	case err == nil:
		return accepted, conn.Close()
	case ctx.Err() != nil || errors.Is(err, agent.ErrUnreachable):
		return "", err
	case strings.HasSuffix(err.Error(), "connection refused"):
		return refused, nil
	}
	return unanswered, nil
}
