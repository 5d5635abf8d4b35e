package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"regexp"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/scenario"
)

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

// block is a firewall rule for each of its targets.
type block struct {
	scenario.BlockTraffic
	node clusters.Node
	// targets has an address for each family: the rule's own, or else the loopback, to probe it with.
	targets []netip.AddrPort
	before  map[netip.AddrPort]reach
	comment string
}

func blockTraffic(cluster *access.Cluster, a scenario.BlockTraffic) *block {
	b := &block{BlockTraffic: a, node: cluster.Node(a.Node), before: map[netip.AddrPort]reach{}, comment: "relapse-" + cache.Key(a.String())}
	addresses := []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.IPv6Loopback()}[:len(b.node.Addresses())]
	if a.Peer != "" {
		addresses = cluster.Node(a.Peer).Addresses()
	} else if a.Address.IsValid() {
		addresses = []netip.Addr{a.Address}
	}
	for _, address := range addresses {
		if a.Family == "" || address.Is4() == (a.Family == scenario.IPv4) {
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
