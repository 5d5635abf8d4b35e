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
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/shell"
)

func init() {
	registerFault(kind{Name: "rejectTraffic", Fields: "node [address] [port] [family] [newOnly=false]", Deadline: 30 * time.Second,
		Doc: "Answers the TCP traffic that the node sends with a reset. It needs `address`, `port` or both. `address` is an IP address or another node's name. `family` is `ipv4` or `ipv6`; left out, it is that of the IP address, or else both. `ipv6` needs `ipFamily: dual`. `newOnly` spares open connections.",
	}, func(a scenario.Args) BlockTraffic { return readTraffic(a, false) })
	registerFault(kind{Name: "dropTraffic", Fields: "node [address] [port] [family] [newOnly=false]", Deadline: 30 * time.Second,
		Doc: "As `rejectTraffic`, but loses the packets in silence.",
	}, func(a scenario.Args) BlockTraffic { return readTraffic(a, true) })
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

func readTraffic(a scenario.Args, drop bool) BlockTraffic {
	family, address, port := a.Optional("family"), a.Optional("address"), a.Optional("port")
	action := BlockTraffic{
		Node:    a.Node(),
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

func (a BlockTraffic) fault(e env) Fault { return blockTraffic(e.Cluster, a) }

// block is a firewall rule for each of its targets.
type block struct {
	BlockTraffic
	node clusters.Node
	// targets has an address for each family: the rule's own, or else the loopback, to probe it with.
	targets []netip.AddrPort
	before  map[netip.AddrPort]reach
	comment string
}

func blockTraffic(cluster *access.Cluster, a BlockTraffic) *block {
	b := &block{BlockTraffic: a, node: cluster.Node(a.Node), before: map[netip.AddrPort]reach{}, comment: "relapse-" + cache.Key(a.String())}
	addresses := []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.IPv6Loopback()}[:len(b.node.Addresses())]
	if a.Peer != "" {
		addresses = cluster.Node(a.Peer).Addresses()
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

func iptables(target netip.AddrPort, args ...string) []string {
	if target.Addr().Is6() {
		return append([]string{"ip6tables", "--wait"}, args...)
	}
	return append([]string{"iptables", "--wait"}, args...)
}

func (b *block) rule(verb, chain string, target netip.AddrPort) []string {
	args := iptables(target, verb, chain, "--protocol", "tcp")
	if b.Peer != "" || b.Address.IsValid() {
		args = append(args, "--destination", target.Addr().String())
	}
	if b.Port != 0 {
		args = append(args, "--dport", fmt.Sprint(b.Port))
	}
	if b.NewOnly {
		args = append(args, "--syn")
	}
	args = append(args, "--match", "comment", "--comment", b.comment)
	if b.Drop {
		return append(args, "--jump", "DROP")
	}
	return append(args, "--jump", "REJECT", "--reject-with", "tcp-reset")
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

// packets returns how many the rule has caught, or "" if there is no rule.
func (b *block) packets(ctx context.Context, target netip.AddrPort) (string, error) {
	rules, err := clusters.Output(ctx, b.node, iptables(target, "--verbose", "--list-rules", "OUTPUT")...)
	if match := regexp.MustCompile(b.comment + `.* -c (\d+)`).FindSubmatch(rules); match != nil {
		return string(match[1]), err
	}
	return "", err
}

// Confirm also reads the rule's counter, since a connection is refused just the same where nothing listens.
func (b *block) Confirm(ctx context.Context) (string, error) {
	want := map[bool]reach{true: unanswered, false: refused}[b.Drop]
	var seen []string
	for _, target := range b.targets {
		got, dialErr := dial(ctx, b.node, target)
		packets, err := b.packets(ctx, target)
		if err := errors.Join(dialErr, err); err != nil {
			return "", err
		}
		text := fmt.Sprintf("a connection to %s %s, and the rule has caught %s packets", target, got, cmp.Or(packets, "no"))
		if got != want || packets == "" || packets == "0" {
			return "", errors.New(text)
		}
		seen = append(seen, text)
	}
	return strings.Join(seen, "; "), nil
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

func (b *block) ConfirmHealed(ctx context.Context) (string, error) {
	var seen []string
	for _, target := range b.targets {
		got, dialErr := dial(ctx, b.node, target)
		packets, err := b.packets(ctx, target)
		switch err := errors.Join(dialErr, err); {
		case err != nil:
			return "", err
		case packets != "":
			return "", errors.New("the rule is still there")
		// A refusal is an answer too: the server may have died since.
		case got == unanswered && b.before[target] != unanswered:
			return "", fmt.Errorf("a connection to %s %s", target, got)
		}
		seen = append(seen, fmt.Sprintf("the rule is gone, and a connection to %s %s", target, got))
	}
	return strings.Join(seen, "; "), nil
}

func (a BlockTraffic) shell(q *quoter) Commands {
	return Commands{q.firewall(a, "--insert"), q.firewall(a, "--delete")}
}

func (q *quoter) firewall(a BlockTraffic, verb string) (blocks []Block) {
	if a.Peer != "" {
		return nil
	}
	match := []string{"--protocol", "tcp"}
	if a.Address.IsValid() {
		match = append(match, "--destination", shell.Word(a.Address.String()))
	}
	if a.Port != 0 {
		match = append(match, "--dport", fmt.Sprint(a.Port))
	}
	if a.NewOnly {
		match = append(match, "--syn")
	}
	target := map[bool]string{true: "DROP", false: "REJECT --reject-with tcp-reset"}[a.Drop]
	family := a.Family
	if a.Address.Is6() {
		family = IPv6
	} else if a.Address.Is4() || !q.Plan.Cluster.DualStack {
		family = IPv4
	}
	for _, program := range map[Family][]string{"": {"iptables", "ip6tables"}, IPv4: {"iptables"}, IPv6: {"ip6tables"}}[family] {
		rule := strings.Join(slices.Concat([]string{program, verb, "$chain"}, match, []string{"--jump", target}), " ")
		blocks = append(blocks, Block{a.Node, "for chain in OUTPUT FORWARD; do " + rule + "; done"})
	}
	return blocks
}
