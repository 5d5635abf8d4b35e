package search

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
)

func numbered(count int) (releases []Release) {
	for i := range count {
		releases = append(releases, Release{Name: fmt.Sprintf("r%02d", i)})
	}
	return releases
}

func firstRelease(name string, comes bool) string {
	return name + " is the first release " + map[bool]string{true: "with the", false: "without the"}[comes]
}

func TestBisectFindsABoundaryInEitherDirection(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		releases := numbered(rapid.IntRange(2, 64).Draw(r, "count"))
		at, comes := rapid.SampledFrom(releases[1:]).Draw(r, "at").Name, rapid.Bool().Draw(r, "comes")
		got := Bisect(t.Context(), sometimes(func(_ scenario.Plan, name string) bool { return name >= at == comes }), releases, 3)
		// Thirteen tries that prove it, six more clean ones on the way there, and a control.
		if want := firstRelease(at, comes); got.Answer != Found || !strings.HasPrefix(got.Reason, want) || len(got.Tries) > 20 {
			r.Fatalf("got %s, want %s", got, want)
		}
	})
}

// The more releases have the bug, the more there are to be clean by luck, so this gives it to all but one, and to all.
// With -v it prints the figures of docs/searching.md.
func TestBisectIsWrongLessThanOnceInAHundred(t *testing.T) {
	for _, count := range []int{2, 4, 8, 16} {
		releases := numbered(count)
		for _, bugRate := range []float64{0.5, 0.7, 0.9, 1} {
			for _, shape := range []string{"comes", "goes", "stays"} {
				random, at := rand.New(rand.NewPCG(1, 2)), map[string]string{"comes": "r01", "goes": releases[count-1].Name}[shape]
				try := sometimes(func(_ scenario.Plan, name string) bool {
					return (name >= at) == (shape != "goes") && random.Float64() < bugRate
				})
				want := firstRelease(at, shape == "comes")
				if shape == "stays" {
					want = "reproduced it, and their controls held"
				}
				searches, wrong, tries := 2000, 0, 0
				if bugRate == 1 {
					searches = 1
				}
				for range searches {
					got := Bisect(t.Context(), try, releases, 3)
					if tries += len(got.Tries); !strings.Contains(got.Reason, want) {
						wrong++
					}
				}
				report := t.Logf
				if wrong*100 >= searches {
					report = t.Errorf
				}
				report("%2d releases, rate %.1f, the bug %s: wrong in %d of %d, %.1f tries", count, bugRate, shape, wrong, searches, float64(tries)/float64(searches))
			}
		}
	}
}

func TestBisectMeasuresTheBadEndBeforeItHalves(t *testing.T) {
	var tried []string
	Bisect(t.Context(), sometimes(func(_ scenario.Plan, name string) bool {
		tried = append(tried, name)
		return name >= "r02"
	}), numbered(5), 3)
	if got, want := strings.Join(tried, " "), "r04 r00 r04 r04 r02 r01 "; !strings.HasPrefix(got, want) {
		t.Errorf("got %s, want %s...", got, want)
	}
}

func TestAReleaseThatHasReproducedItIsNeverLeftOut(t *testing.T) {
	if got := Bisect(t.Context(), scripted(t, "RcDR"+strings.Repeat("c", 12)+"H"), numbered(2), 3); got.Answer != Found {
		t.Error(got)
	}
}

func TestAGitBisectOfTenStepsIsWrongLessThanOnceInAHundred(t *testing.T) {
	clean := Probe(t.Context(), sometimes(func(scenario.Plan, string) bool { return false }), scenario.Plan{}, ProbeTries)
	if chance := 10 * math.Pow(0.5, float64(len(clean.Tries))); clean.Answer != NotReproduced || chance >= 0.01 {
		t.Errorf("at the rate of a half it is wrong with the chance %f: %s", chance, clean)
	}
}

func TestBisectSaysWhenItHasNoAnswer(t *testing.T) {
	for verdicts, want := range map[string]Answer{
		"ccc": NoBoundary, "RRR": NoBoundary, "cER": CannotTell, "cDRR": CannotTell, "EEE": CannotTell, "ERR": CannotTell, "EcRE": Found, "cRER": Found,
	} {
		got := Bisect(t.Context(), fake(func(_ scenario.Plan, arm, name string) verdict.Verdict {
			if arm == evidence.Control {
				return verdict.Held
			}
			return letters[verdicts[name[2]-'0']]
		}), numbered(len(verdicts)), 3)
		if got.Answer != want {
			t.Errorf("%s: got %s, want %s", verdicts, got, want)
		}
	}
	for _, script := range []string{"RcRRccccV", "RRHV"} {
		if got := Bisect(t.Context(), scripted(t, script), numbered(2), 3); got.Answer != CannotTell {
			t.Errorf("with a control that fails: %s", got)
		}
	}
}
