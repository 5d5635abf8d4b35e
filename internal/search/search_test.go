package search

import (
	"context"
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
	"github.com/relapse/relapse/internal/verdict"
)

var letters = map[byte]verdict.Verdict{
	'R': verdict.Reproduced, 'c': verdict.NotReproduced, 'D': verdict.FailedDifferently, 'E': verdict.Environment,
	'H': verdict.Held, 'V': verdict.Violated,
}

// fake stands in for clusters.
func fake(judge func(plan scenario.Plan, arm, name string) verdict.Verdict) Try {
	return func(_ context.Context, plan scenario.Plan, arm, name string) artifacts.Result {
		return artifacts.Result{Try: name, Arms: []artifacts.Arm{{Arm: verdict.Arm{Name: arm, Verdict: judge(plan, arm, name)}}}}
	}
}

// scripted gives the verdicts in turn, and fails the test unless all are taken.
func scripted(t *testing.T, script string) Try {
	t.Cleanup(func() {
		if script != "" {
			t.Errorf("the search ended before %s", script)
		}
	})
	return fake(func(scenario.Plan, string, string) verdict.Verdict {
		next := letters[script[0]]
		script = script[1:]
		return next
	})
}

// sometimes has a control that holds.
func sometimes(reproduces func(plan scenario.Plan, name string) bool) Try {
	return fake(func(plan scenario.Plan, arm, name string) verdict.Verdict {
		switch {
		case arm == evidence.Control:
			return verdict.Held
		case reproduces(plan, name):
			return verdict.Reproduced
		}
		return verdict.NotReproduced
	})
}

func TestCompare(t *testing.T) {
	for script, want := range map[string]Answer{
		"RcRcRcH": Fixed, "RcRcRcV": CannotTell, "ERcREcRcH": Fixed, "ccRcRcRcRcH": Fixed, "RRH": NotFixed, "RcRcRRH": NotFixed,
		"RRV": CannotTell, "RD": CannotTell, "EE": CannotTell, "REE": CannotTell, "cccccccccccc": CannotTell, "RcRcDcccccRc": CannotTell,
	} {
		t.Run(script, func(t *testing.T) {
			if got := Compare(t.Context(), scripted(t, script), scenario.Plan{}, scenario.Plan{}, 6); got.Answer != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

// Looking after each round could add up to more than one look's 5%, so this weighs every course that a comparison can take.
func TestAnUnchangedBuildSeldomPassesForFixed(t *testing.T) {
	const rounds = 12
	wrong := make([]float64, 100)
	for course := range 1 << rounds {
		var drawn, hits int
		conclusion := Compare(t.Context(), sometimes(func(_ scenario.Plan, name string) bool {
			hit := name == "baseline" && course>>drawn&1 == 1
			if name == "baseline" {
				drawn++
			}
			if hit {
				hits++
			}
			return hit
		}), scenario.Plan{}, scenario.Plan{}, rounds)
		for percent := 0; conclusion.Answer == Fixed && course < 1<<drawn && percent < 100; percent++ {
			p := float64(percent) / 100
			wrong[percent] += math.Pow(p, float64(hits)) * math.Pow(1-p, float64(2*drawn-hits))
		}
	}
	if worst := slices.Max(wrong); worst > significance || worst == 0 {
		t.Errorf("at its worst rate it is called fixed with the chance %f", worst)
	}
}

func TestProbe(t *testing.T) {
	for script, want := range map[string]Answer{"ccc": NotReproduced, "cEcRH": Reproduced, "RV": CannotTell, "cD": CannotTell, "EE": CannotTell} {
		t.Run(script, func(t *testing.T) {
			if got := Probe(t.Context(), scripted(t, script), scenario.Plan{}, 3); got.Answer != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestABuildThatNeverRanDecidesNothing(t *testing.T) {
	try := func(ctx context.Context, plan scenario.Plan, arm, name string) artifacts.Result {
		result := sometimes(func(scenario.Plan, string) bool { return true })(ctx, plan, arm, name)
		result.Arms[0].Checks = []verdict.Check{{Kind: verdict.BinaryKind, Status: verdict.NotChecked}}
		return result
	}
	if got := Probe(t.Context(), try, scenario.Plan{}, 3); got.Answer != CannotTell {
		t.Error(got)
	}
}

func padded(faults int) scenario.Plan {
	text := `{apiVersion: relapse/v1, kind: Scenario, name: a, summary: b, fidelity: aftermath, cluster: {kubernetes: v1.33.4, controlPlanes: 5, workers: 2},
trigger: [waitSettled: {}, {id: go, drain: {node: cp-0}}], signature: [step: {id: go, fails: true}], fault: [`
	for i := range faults {
		text += fmt.Sprintf("removeFile: {node: cp-0, path: /f%02d}, ", i)
	}
	s, err := scenario.Parse("a.yaml", []byte(text+"]}"))
	if err != nil {
		panic(err)
	}
	return s.Plans[0]
}

func paths(plan scenario.Plan) (all []string) {
	for _, step := range plan.Fault {
		all = append(all, step.Action.(steps.RemoveFile).Path)
	}
	return all
}

func TestMinimizeKeepsJustWhatMatters(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		plan := padded(rapid.IntRange(1, 6).Draw(r, "faults"))
		matter := slices.Sorted(slices.Values(rapid.SliceOfNDistinct(rapid.SampledFrom(paths(plan)), 1, -1, rapid.ID).Draw(r, "matter")))
		controlPlanes := rapid.SampledFrom([]int{1, 3, 5}).Draw(r, "control planes")
		got := Minimize(t.Context(), sometimes(func(p scenario.Plan, _ string) bool {
			return p.Cluster.ControlPlanes >= controlPlanes && !slices.ContainsFunc(matter, func(path string) bool { return !slices.Contains(paths(p), path) })
		}), plan, 1)
		s, err := scenario.Parse("small.yaml", got.Scenario)
		if err != nil || got.Answer != Minimal {
			r.Fatal(got, err)
		}
		if small := s.Plans[0]; !slices.Equal(paths(small), matter) || len(small.Trigger) != 1 || len(small.Cluster.NodeNames()) != controlPlanes {
			r.Fatalf("got %s", got.Scenario)
		}
	})
}

func TestMinimizeKeepsAStepThatOnlyTheControlNeeds(t *testing.T) {
	for without, want := range map[verdict.Verdict]Answer{verdict.Violated: Minimal, verdict.Environment: CannotTell} {
		got := Minimize(t.Context(), fake(func(plan scenario.Plan, arm, _ string) verdict.Verdict {
			switch {
			case arm == evidence.Fault:
				return verdict.Reproduced
			case len(plan.Trigger) == 2:
				return verdict.Held
			}
			return without
		}), padded(3), 1)
		if text := string(got.Scenario); got.Answer != want || !strings.Contains(text, "waitSettled") || strings.Count(text, "removeFile") != 1 {
			t.Errorf("%s%s", got, text)
		}
	}
}

func TestAnInterruptedSearchConcludesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	got := Minimize(ctx, sometimes(func(scenario.Plan, string) bool { cancel(); return true }), padded(3), 1)
	if got.Answer != CannotTell || got.Scenario != nil || len(got.Tries) != 1 {
		t.Error(got)
	}
}

func TestMain(m *testing.M) {
	// The command line is parsed later, so -rapid.seed still asks for other values.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
