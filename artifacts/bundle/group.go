package bundle

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/internal/verdict"
)

func group(all []*runs.Run) (bundles []bundle) {
	for _, run := range slices.SortedStableFunc(slices.Values(all), func(a, b *runs.Run) int { return a.Saved.Start.Compare(b.Saved.Start) }) {
		i := slices.IndexFunc(bundles, func(b bundle) bool { return same(b.shown, run) })
		if i < 0 {
			name := run.Plan.ID()
			for n := 2; slices.ContainsFunc(bundles, func(b bundle) bool { return b.name == name }); n++ {
				name = fmt.Sprintf("%s-%d", run.Plan.ID(), n)
			}
			i, bundles = len(bundles), append(bundles, bundle{name: name, shown: run})
		}
		// A run that is there twice, as in a bundle that was unpacked beside it, counts once.
		if slices.ContainsFunc(bundles[i].runs, func(other *runs.Run) bool { return other.Saved.Start.Equal(run.Saved.Start) }) {
			continue
		}
		if bundles[i].runs = append(bundles[i].runs, run); merit(run) >= merit(bundles[i].shown) {
			bundles[i].shown = run
		}
	}
	return bundles
}

// same reports whether two runs are of one plan and of the same builds. One that got no cluster has none. It compares
// every field, since a plan's description leaves out what a file, a script or an object holds.
func same(a, b *runs.Run) bool {
	one, another := a.Plan, b.Plan
	// The file's comments, its other cases and their order change nothing that ran.
	one.Source, one.Default, one.References = another.Source, another.Default, another.References
	own, other := a.Saved.Components, b.Saved.Components
	return reflect.DeepEqual(one, another) && a.Saved.ClusterAPI == b.Saved.ClusterAPI && (own == nil || other == nil || slices.Equal(own, other))
}

// merit ranks runs by what they can show a maintainer.
func merit(run *runs.Run) (score int) {
	arm := run.Result.Tested()
	for _, good := range []bool{arm.Verdict == verdict.Reproduced, unpredicted(arm), !arm.Verdict.Void(), run.Result.AsExpected, run.Result.Complete, run.Saved.Components != nil} {
		if score *= 2; good {
			score++
		}
	}
	return score
}
