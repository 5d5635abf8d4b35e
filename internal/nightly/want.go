package nightly

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/relapse/relapse/artifacts"
)

// Want says which night a merge is about.
type Want struct {
	// Night is its name. Without one it is the night that started last, if that is current at Now.
	Night string
	Now   time.Time
	// InPlace is true if the merge writes into a directory that it reads. A run that is no shard may then be a leftover,
	// so it has to be current too. Otherwise the user has picked it.
	InPlace bool
}

// currentFor is long enough for a merge that waits in a queue, and over well before a daily job's next turn.
const currentFor = 12 * time.Hour

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func (w Want) today() string { return day(w.Now) }

// pick returns the runs of the wanted night out of all, which has the oldest first, or else why it is not among them.
func (w Want) pick(all []Manifest, byDir map[string][]artifacts.Result, history History) (runs []Manifest, lack string) {
	only := func(keep func(Manifest) bool) []Manifest {
		return slices.DeleteFunc(slices.Clone(all), func(m Manifest) bool { return !keep(m) })
	}
	named := func(name string) []Manifest { return only(func(m Manifest) bool { return m.Night == name }) }
	switch shards := only(func(m Manifest) bool { return !m.plain }); {
	case w.Night != "":
		if runs = named(w.Night); len(runs) == 0 {
			return nil, "no shard of the night " + w.Night + " was found"
		}
		return runs, ""
	case len(all) == 0:
		return nil, ErrNothing.Error()
	case len(shards) > 0:
		runs = named(shards[len(shards)-1].Night)
	default:
		// Plain runs have no name in common, so those of one day stand for the selections of a night.
		runs = only(func(m Manifest) bool { return day(m.Start) == day(all[len(all)-1].Start) })
	}
	last := runs[len(runs)-1]
	if last.plain && !w.InPlace {
		return runs, ""
	}
	overtaken := slices.ContainsFunc(history.Nights, func(n Night) bool {
		return n.Start.After(last.Start) && n.Name != last.Night && !runName.MatchString(n.Name)
	})
	if overtaken || !w.current(runs, byDir) {
		return nil, fmt.Sprintf("only an older night was found, which started on %s: to merge that one, give --night %s", day(runs[0].Start), last.Night)
	}
	return runs, ""
}

// runName is how a history names a run that is no shard.
var runName = regexp.MustCompile(`^\d{8}-\d{6}-`)

// current reports whether a night is today's, or has ended lately, as one does that runs across midnight.
func (w Want) current(runs []Manifest, byDir map[string][]artifacts.Result) bool {
	var end time.Time
	for _, m := range runs {
		if ended := m.Start.Add(span(byDir[absolute(m.dir)])); ended.After(end) {
			end = ended
		}
	}
	date := day(runs[0].Start)
	// A night that is named after an earlier day does not become today's by being run again.
	if named, err := time.Parse(time.DateOnly, runs[0].Night); err == nil && runs[0].Night < date {
		if date = runs[0].Night; end.After(named.AddDate(0, 0, 1)) {
			end = named.AddDate(0, 0, 1)
		}
	}
	return date == w.today() || w.Now.Sub(end) < currentFor
}

// span is how long a run took for its results, which have the oldest first.
func span(results []artifacts.Result) (took time.Duration) {
	for _, result := range results {
		took = max(took, result.Start.Sub(results[0].Start)+time.Duration(result.Seconds)*time.Second)
	}
	return took
}
