package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	registerFault(kind{Name: "resolveName", Fields: "node name to", Deadline: 30 * time.Second,
		Doc: "Makes a lower-case DNS name resolve to an IP address, or to a list of them.",
	}, func(a fields) ResolveName {
		action := ResolveName{Node: a.Node(), Name: a.Required("name").DNSName()}
		to := a.Required("to")
		for _, item := range to.OneOrMore() {
			action.To = append(action.To, item.IP("an IP address"))
		}
		if len(action.To) == 0 {
			to.Failf("to needs at least one address")
		}
		return action
	})
}

type ResolveName struct {
	Node, Name string
	To         []netip.Addr
}

func (a ResolveName) String() string {
	return fmt.Sprintf("resolve %s to %s on %s", a.Name, scenario.List(scenario.Each(a.To, netip.Addr.String)), a.Node)
}

// resolveName edits the node's /etc/hosts. Pods on the host's network that start later get a copy of it.
type resolveName struct {
	*file
	name         string
	want, before []string
}

func (a ResolveName) fault(e env) Fault {
	r := &resolveName{name: a.Name, file: rewrite(e.Node(a.Node), "/etc/hosts", func(old string) (string, error) { return withHost(old, a.Name, a.To), nil })}
	r.want = slices.Sorted(slices.Values(scenario.Each(a.To, netip.Addr.String)))
	return r
}

func withHost(hosts, name string, addresses []netip.Addr) string {
	var edited strings.Builder
	for line := range strings.Lines(hosts) {
		entry, _, _ := strings.Cut(line, "#")
		fields := slices.DeleteFunc(strings.Fields(entry), func(field string) bool { return strings.EqualFold(field, name) })
		if len(fields) > 1 {
			fmt.Fprintln(&edited, strings.Join(fields, " "))
		}
	}
	for _, address := range addresses {
		fmt.Fprintln(&edited, address, name)
	}
	return edited.String()
}

// lookUp gives no address, and no error, for a name that does not resolve.
func (r *resolveName) lookUp(ctx context.Context) ([]string, error) {
	addresses, err := r.node.Agent().Resolve(ctx, r.name)
	if ctx.Err() != nil || errors.Is(err, agent.ErrUnreachable) {
		return nil, err
	}
	slices.Sort(addresses)
	return slices.Compact(addresses), nil
}

func (r *resolveName) Inject(ctx context.Context, log io.Writer) (err error) {
	if r.before, err = r.lookUp(ctx); err != nil {
		return err
	}
	return r.file.Inject(ctx, log)
}

func (r *resolveName) Confirm(ctx context.Context) (string, error) { return r.gives(ctx, r.want) }

func (r *resolveName) ConfirmHealed(ctx context.Context) (string, error) {
	return r.gives(ctx, r.before)
}

func (r *resolveName) gives(ctx context.Context, want []string) (string, error) {
	got, err := r.lookUp(ctx)
	if err == nil && !slices.Equal(got, slices.Compact(want)) {
		err = fmt.Errorf("%s resolves to %v, want %v", r.name, got, want)
	}
	return fmt.Sprintf("%s resolves to %v", r.name, got), err
}

func (a ResolveName) shell(q *quoter) Commands {
	return q.file(a.Node, "/etc/hosts", q.resolve(a, "/etc/hosts"))
}

func (q *quoter) resolve(a ResolveName, hosts string) []Block {
	entries := ""
	for _, address := range a.To {
		entries += address.String() + " " + a.Name + "\n"
	}
	const change = `$_ = join "", (map { s/#.*//; @f = grep { lc($_) ne lc($ENV{NAME}) } split; @f > 1 ? "@f\n" : () } split /\n/), $ENV{ENTRIES}`
	return q.on(a.Node, `NAME=%s ENTRIES=%s `+inPlace(change)+` %s`, a.Name, entries, hosts)
}
