package engine

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"os/exec"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/command"
)

const (
	ownerLabel   = "relapse.owner"
	clusterLabel = "relapse.cluster"
)

// Labels mark a container or network as part of one of relapse's clusters.
func (e *Engine) Labels(cluster string) map[string]string {
	return map[string]string{ownerLabel: e.owner, clusterLabel: cluster}
}

// LabelFlags are the same as flags for docker.
func (e *Engine) LabelFlags(cluster string) (flags []string) {
	for name, value := range e.Labels(cluster) {
		flags = append(flags, "--label="+name+"="+value)
	}
	return flags
}

// CreateNetwork makes a cluster's own network, which has no way out.
//
// Docker gives fixed addresses only in a subnet that it was told, yet knows best which ones the host is not using.
// So it chooses one, and is then told that one. Another program may take it in between, hence the second try.
func (e *Engine) CreateNetwork(ctx context.Context, cluster string) (subnet netip.Prefix, gateway netip.Addr, err error) {
	create := append([]string{"network", "create", cluster, "--internal"}, e.LabelFlags(cluster)...)
	for range 2 {
		if err := command.Run(e.Command(ctx, create...)); err != nil {
			return subnet, gateway, err
		}
		out, inspectErr := command.Output(e.Command(ctx, "network", "inspect", "--format", "{{(index .IPAM.Config 0).Subnet}}", cluster))
		subnet, err = netip.ParsePrefix(strings.TrimSpace(string(out)))
		if err := cmp.Or(inspectErr, err, command.Run(e.Command(ctx, "network", "rm", cluster))); err != nil {
			return subnet, gateway, err
		}
		gateway = subnet.Addr().Next()
		if err = command.Run(e.Command(ctx, append(create, "--subnet="+subnet.String(), "--gateway="+gateway.String())...)); err == nil {
			break
		}
	}
	return subnet, gateway, err
}

// Beside prepares to run a program from a container's image, on its volumes and with nothing else. The container that
// this takes belongs to the same cluster, so it goes with that if it is cut short.
func (e *Engine) Beside(ctx context.Context, container string, args []string) (*exec.Cmd, error) {
	out, err := command.Output(e.Command(ctx, "inspect", `--format={{.Image}} {{index .Config.Labels "`+clusterLabel+`"}}`, container))
	if err != nil {
		return nil, err
	}
	image, cluster, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
	run := []string{"run", "--rm", "--network=none", "--cap-drop=ALL", "--log-driver=none", "--volumes-from=" + container + ":ro", "--entrypoint=" + args[0]}
	return e.Command(ctx, slices.Concat(run, e.LabelFlags(cluster), []string{image}, args[1:])...), nil
}

// Containers maps the name of each container that was made from this cache to its state, such as running.
func (e *Engine) Containers(ctx context.Context) (map[string]string, error) {
	out, err := command.Output(e.Command(ctx, "ps", "--all", "--format={{.Names}} {{.State}}", "--filter=label="+ownerLabel+"="+e.owner))
	states := map[string]string{}
	for line := range strings.Lines(string(out)) {
		name, state, _ := strings.Cut(strings.TrimSpace(line), " ")
		states[name] = state
	}
	return states, err
}

// RemoveCluster removes one cluster's containers, with their volumes, and its network.
func (e *Engine) RemoveCluster(ctx context.Context, cluster string) error {
	_, err := e.remove(ctx, clusterLabel+"="+cluster)
	return err
}

// RemoveAll does the same for every cluster made from this cache, and counts the objects it removed.
func (e *Engine) RemoveAll(ctx context.Context) (int, error) {
	return e.remove(ctx, ownerLabel+"="+e.owner)
}

func (e *Engine) remove(ctx context.Context, label string) (removed int, err error) {
	for _, kind := range []struct{ list, remove []string }{
		{[]string{"ps", "--all"}, []string{"rm", "--force", "--volumes"}},
		{[]string{"network", "ls"}, []string{"network", "rm"}},
	} {
		out, listErr := command.Output(e.Command(ctx, append(kind.list, "--quiet", "--filter", "label="+label)...))
		err = errors.Join(err, listErr)
		if ids := strings.Fields(string(out)); len(ids) > 0 {
			err = errors.Join(err, command.Run(e.Command(ctx, append(kind.remove, ids...)...)))
			removed += len(ids)
		}
	}
	return removed, err
}

// RemoveImages removes the tags of a repository, and counts them. The engine refuses any that a container uses.
func (e *Engine) RemoveImages(ctx context.Context, repository string) (int, error) {
	out, err := command.Output(e.Command(ctx, "images", "--format={{.Repository}}:{{.Tag}}", repository))
	tags := strings.Fields(string(out))
	if err != nil || len(tags) == 0 {
		return 0, err
	}
	return len(tags), command.Run(e.Command(ctx, append([]string{"rmi"}, tags...)...))
}
