package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/scenario"
)

// resolveName edits the node's /etc/hosts. Pods on the host's network that start later get a copy of it.
type resolveName struct {
	*file
	name         string
	want, before []string
}

func newResolveName(node clusters.Node, a scenario.ResolveName) *resolveName {
	r := &resolveName{name: a.Name, file: rewrite(node, "/etc/hosts", func(old string) (string, error) { return withHost(old, a.Name, a.To), nil })}
	for _, address := range a.To {
		r.want = append(r.want, address.String())
	}
	slices.Sort(r.want)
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
