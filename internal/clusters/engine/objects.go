package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/relapse/relapse/internal/command"
)

const (
	ownerLabel   = "relapse.owner"
	clusterLabel = "relapse.cluster"
)

// Labels are the docker flags that mark a container or network as part of one of relapse's clusters.
func (e *Engine) Labels(cluster string) []string {
	return []string{"--label=" + ownerLabel + "=" + e.owner, "--label=" + clusterLabel + "=" + cluster}
}

// CreateNetwork makes a cluster's own network, which has no way out, and returns its gateway address.
func (e *Engine) CreateNetwork(ctx context.Context, cluster string) (gateway string, err error) {
	args := append([]string{"network", "create", "--internal"}, e.Labels(cluster)...)
	if err := command.Run(e.Command(ctx, append(args, cluster)...)); err != nil {
		return "", err
	}
	out, err := command.Output(e.Command(ctx, "network", "inspect", "--format", "{{(index .IPAM.Config 0).Gateway}}", cluster))
	return strings.TrimSpace(string(out)), err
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
