package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"os/exec"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/command"
)

const (
	ownerLabel   = "relapse.owner"
	clusterLabel = "relapse.cluster"
	runLabel     = "relapse.run"
)

// Labels mark a container or network as part of one cluster of this run.
func (e *Engine) Labels(cluster string) map[string]string {
	return map[string]string{ownerLabel: e.owner, runLabel: e.Run, clusterLabel: cluster}
}

// LabelFlags are the same as flags for docker.
func (e *Engine) LabelFlags(cluster string) (flags []string) {
	for name, value := range e.Labels(cluster) {
		flags = append(flags, "--label="+name+"="+value)
	}
	return flags
}

// Beside prepares to run a program from a container's image, on its volumes and with nothing else. The container that
// this takes belongs to the same cluster, so it goes with that if it is cut short.
func (e *Engine) Beside(ctx context.Context, container string, args []string) (*exec.Cmd, error) {
	out, err := e.Docker(ctx, "inspect", `--format={{.Image}} {{index .Config.Labels "`+clusterLabel+`"}}`, container)
	if err != nil {
		return nil, err
	}
	image, cluster, _ := strings.Cut(out, " ")
	run := []string{"run", "--rm", "--network=none", "--cap-drop=ALL", "--security-opt=label=disable", "--log-driver=none", "--volumes-from=" + container + ":ro", "--entrypoint=" + args[0]}
	return e.Command(ctx, slices.Concat(run, e.LabelFlags(cluster), []string{image}, args[1:])...), nil
}

// Containers maps the name of each container that was made from this cache to its state, such as running.
func (e *Engine) Containers(ctx context.Context) (map[string]string, error) {
	out, err := e.Docker(ctx, "ps", "--all", "--format={{.Names}} {{.State}}", "--filter=label="+ownerLabel+"="+e.owner)
	states := map[string]string{}
	for line := range strings.Lines(out) {
		name, state, _ := strings.Cut(strings.TrimSpace(line), " ")
		states[name] = state
	}
	return states, err
}

// objectKind is how docker lists and removes one kind of object.
type objectKind struct{ list, remove []string }

var (
	containers = objectKind{[]string{"ps", "--all"}, []string{"rm", "--force", "--volumes"}}
	networks   = objectKind{[]string{"network", "ls"}, []string{"network", "rm"}}
	volumes    = objectKind{[]string{"volume", "ls"}, []string{"volume", "rm"}}
)

// RemoveCluster removes one cluster's containers, with their own volumes, and its network.
func (e *Engine) RemoveCluster(ctx context.Context, cluster string) error {
	_, err := e.remove(ctx, e.Labels(cluster), containers, networks)
	return err
}

// RemoveMachines does the same, but leaves the network.
func (e *Engine) RemoveMachines(ctx context.Context, cluster string) error {
	_, err := e.remove(ctx, e.Labels(cluster), containers)
	return err
}

// RemoveAll removes every cluster made from this cache, and counts the objects it removed.
func (e *Engine) RemoveAll(ctx context.Context) (int, error) {
	return e.remove(ctx, map[string]string{ownerLabel: e.owner}, containers, networks)
}

// RemoveVolumes does the same for the volumes that clusters share.
func (e *Engine) RemoveVolumes(ctx context.Context) (int, error) {
	return e.remove(ctx, map[string]string{ownerLabel: e.owner}, volumes)
}

func (e *Engine) remove(ctx context.Context, labels map[string]string, kinds ...objectKind) (removed int, err error) {
	filters := []string{"--quiet"}
	for name, value := range labels {
		filters = append(filters, "--filter=label="+name+"="+value)
	}
	for _, kind := range kinds {
		out, listErr := e.Docker(ctx, slices.Concat(kind.list, filters)...)
		err = errors.Join(err, listErr)
		// One at a time, since Docker 20.10 can deadlock for good when two containers leave a network at once:
		// https://github.com/moby/moby/pull/42545
		for id := range strings.FieldsSeq(out) {
			err = errors.Join(err, command.Run(e.Command(ctx, slices.Concat(kind.remove, []string{id})...)))
			removed++
		}
	}
	return removed, err
}

// RemoveImages removes the tags that match a pattern, and counts them. The engine refuses the last tag of an image
// that a container uses.
func (e *Engine) RemoveImages(ctx context.Context, pattern string) (int, error) {
	out, err := e.Docker(ctx, "images", "--format={{.Repository}}:{{.Tag}}", "--filter=reference="+pattern)
	tags := strings.Fields(out)
	if err != nil || len(tags) == 0 {
		return 0, err
	}
	return len(tags), command.Run(e.Command(ctx, append([]string{"rmi"}, tags...)...))
}

// begin names the run, and holds a lock of that name for as long as the process lives or until Close.
func (e *Engine) begin(store *cache.Cache) error {
	e.Run = cache.Key(rand.Text())
	end, err := store.Mark("run-" + e.Run)
	e.end = end
	return err
}

// RemoveOrphans removes the clusters of this cache's runs that have died, and counts their objects. It spares some runs.
func (e *Engine) RemoveOrphans(ctx context.Context, store *cache.Cache, spared []string) (removed int, err error) {
	var runs []string
	for _, kind := range []objectKind{containers, networks} {
		out, err := e.Docker(ctx, slices.Concat(kind.list, []string{"--filter=label=" + ownerLabel + "=" + e.owner, `--format={{.Label "` + runLabel + `"}}`})...)
		if err != nil {
			return 0, err
		}
		runs = append(runs, strings.Fields(out)...)
	}
	slices.Sort(runs)
	for _, run := range slices.Compact(runs) {
		// One that has left no mark here may be alive, with a cache of the same path in another container.
		if slices.Contains(spared, run) || !cache.IsKey(run) || !store.Marked("run-"+run) {
			continue
		}
		// Holding the mark also keeps two runs from removing the same objects.
		if end, busy := store.Mark("run-" + run); busy == nil {
			count, removeErr := e.remove(ctx, map[string]string{ownerLabel: e.owner, runLabel: run}, containers, networks)
			end()
			removed, err = removed+count, errors.Join(err, removeErr)
		}
	}
	return removed, err
}
