package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/command"
)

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
		out, err := command.Output(e.Command(ctx, slices.Concat(kind.list, []string{"--filter=label=" + ownerLabel + "=" + e.owner, `--format={{.Label "` + runLabel + `"}}`})...))
		if err != nil {
			return 0, err
		}
		runs = append(runs, strings.Fields(string(out))...)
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
