package nightly

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
	"github.com/relapse/relapse/scenarios"
)

func TestASplitHasEachJobOnceAndIsEven(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var jobs []Job
		night, longest := Night{Jobs: map[string]Outcome{}}, 0.0
		for i := range 1 + random.IntN(30) {
			seconds := float64(1 + random.IntN(2000))
			jobs, longest = append(jobs, Job{Name: fmt.Sprint(i)}), max(longest, seconds)
			night.Jobs[fmt.Sprint(i)] = Outcome{Status: AsExpected, Seconds: seconds}
		}
		shards, err := Split(jobs, 1+random.IntN(len(jobs)), History{Nights: []Night{night}})
		if err != nil {
			t.Fatal(err)
		}
		seen, loads := map[string]int{}, make([]float64, len(shards))
		for i, shard := range shards {
			for _, job := range shard {
				seen[job.Name]++
				loads[i] += night.Jobs[job.Name].Seconds
			}
		}
		if len(seen) != len(jobs) || len(slices.Concat(shards...)) != len(jobs) || slices.Min(loads) == 0 || slices.Max(loads)-slices.Min(loads) > longest {
			t.Fatalf("got %v with the loads %v", seen, loads)
		}
	}
}

func TestDurationsAreThoseOfTheBuiltInCases(t *testing.T) {
	var seconds map[string]float64
	if err := json.Unmarshal(recorded, &seconds); err != nil {
		t.Fatal(err)
	}
	catalogue, err := scenario.Catalogue(scenarios.Files)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range catalogue {
		for _, plan := range s.Plans {
			if seconds[plan.ID()] <= 0 {
				t.Errorf("durations.json lacks %s", plan.ID())
			}
			delete(seconds, plan.ID())
		}
	}
	if len(seconds) > 0 {
		t.Errorf("durations.json has what is no case: %v", seconds)
	}
}

func TestWhatHasChanged(t *testing.T) {
	for nights, want := range map[string]string{
		"+": "", "-": "", "++": "", "+-": "newly broken", "-+": "newly fixed", "+--": "", "+-+": "newly fixed", "+?-": "newly broken", "+-?": "",
		"?": "", "+?+": "", "+-+-": "flaky", "-+-++": "flaky", "+-+-++++++++++": "",
	} {
		var trend Trend
		for _, night := range nights {
			trend = append(trend, Point{Outcome: Outcome{Status: map[rune]Status{'+': AsExpected, '-': Unexpected, '?': Environment}[night]}})
		}
		if got := trend.Change(); got != want {
			t.Errorf("%s: got %q, want %q", nights, got, want)
		}
	}
}

// shard adds a run of two shards with one job each. Each fault verdict is an attempt at the shard's job.
func (s *Sources) shard(night string, index int, optional bool, attempts ...verdict.Verdict) *Sources {
	start := time.Unix(int64(len(s.Manifests)*100), 0)
	m := Manifest{Night: night, Start: start, Shard: Shard{index, 2}, dir: fmt.Sprint("/run", len(s.Manifests))}
	m.Shards = [][]Job{{{Name: "job1 v1"}}, {{Name: "job2 v1", Optional: optional}}}
	s.Manifests = append(s.Manifests, m)
	for i, fault := range attempts {
		good, others := fault == verdict.Reproduced, verdict.Held
		if fault == verdict.Skipped {
			others = fault
		}
		s.Results = append(s.Results, artifacts.Result{
			Scenario: fmt.Sprint("job", index), Case: "default", Kubernetes: []string{"v1"}, Complete: true, AsExpected: good,
			Start: start.Add(time.Duration(i)), Dir: fmt.Sprint(m.dir, "/", i),
			Arms: []artifacts.Arm{
				{Arm: verdict.Arm{Verdict: others}, AsExpected: others == verdict.Held},
				{Arm: verdict.Arm{Verdict: fault, Reason: "a | <b> @c"}, AsExpected: good}, {Arm: verdict.Arm{Verdict: verdict.Skipped}, AsExpected: good},
			},
		})
	}
	return s
}

func TestWhatFailsANight(t *testing.T) {
	const good, bad, host, skip = verdict.Reproduced, verdict.NotReproduced, verdict.Environment, verdict.Skipped
	first := func(optional bool) *Sources { return new(Sources).shard("a", 1, optional, good) }
	plainRunLast := first(false).shard("a", 2, false, bad).shard("b", 2, false, good)
	plainRunLast.Manifests = plainRunLast.Manifests[:2]
	for name, test := range map[string]struct {
		*Sources
		code int
		want string
	}{
		"a plain run after it":  {plainRunLast, 1, "1 not as expected"},
		"all there":             {first(false).shard("a", 2, false, good), 0, "2 of 2 as expected"},
		"a missing shard":       {first(false), 3, "shard 2/2 is missing"},
		"last night's shard":    {first(false).shard("a", 2, false, good).shard("b", 1, false, good), 3, "shard 2/2 is missing"},
		"an empty shard":        {first(false).shard("a", 2, false), 3, "has no result"},
		"another split":         {first(false).shard("a", 2, true, good), 3, "another selection"},
		"a required skip":       {first(false).shard("a", 2, false, skip), 3, "1 skipped"},
		"an optional skip":      {first(true).shard("a", 2, true, skip), 0, "optional"},
		"optional and wrong":    {first(true).shard("a", 2, true, bad), 1, "1 not as expected"},
		"mended by a retry":     {first(false).shard("a", 2, false, host, good), 0, "`tried again after environment: a \\| <b> @c`"},
		"environment twice":     {first(false).shard("a", 2, false, host, host), 3, "1 environment"},
		"no retry of a verdict": {first(false).shard("a", 2, false, bad, good), 1, "1 not as expected"},
		"a shard run again":     {first(false).shard("a", 2, false).shard("a", 2, false, good), 0, "2 of 2"},
		"a change":              {first(false).shard("a", 2, false, good).shard("b", 1, false, bad).shard("b", 2, false, good), 1, "| 1 of 2 | `newly broken"},
	} {
		merged, err := test.Merge(Want{Now: time.Unix(3600, 0)})
		if text := merged.Markdown(); err != nil || merged.ExitCode() != test.code || !strings.Contains(text, test.want) {
			t.Errorf("%s: got %d, %v:\n%s", name, merged.ExitCode(), err, text)
		}
	}
}
