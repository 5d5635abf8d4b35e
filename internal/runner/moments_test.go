package runner

import (
	"slices"
	"testing"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func TestKubeadmIsHeldOnlyForTheNextCue(t *testing.T) {
	at := func(name string, times int) evidence.Moment {
		return evidence.Moment{Step: "upgrade", Node: "cp-0", Name: name, Times: times}
	}
	for name, test := range map[string]struct{ come, held []evidence.Moment }{
		"both come":                   {[]evidence.Moment{at("write a", 1), at("write a", 2), at("write b", 1), at("exit", 1)}, []evidence.Moment{at("write a", 2), at("write b", 1)}},
		"the heal's comes too early":  {[]evidence.Moment{at("write b", 1), at("write a", 2), at("exit", 1)}, []evidence.Moment{at("write a", 2), at("exit", 1)}},
		"the fault's does not at all": {[]evidence.Moment{at("write a", 1), at("write b", 1), at("exit", 1)}, nil},
	} {
		c := newCues([]scenario.Step{
			{When: scenario.MomentCondition{Moment: at("write a", 2)}}, {}, {When: scenario.MomentCondition{Moment: at("write b", 1)}, Heals: "fault"},
		})
		var held []evidence.Moment
		go func() {
			for _, next := range c.all {
				select {
				case moment := <-next.reached:
					held = append(held, moment)
					next.met.Store(true)
					close(next.released)
				case <-t.Context().Done():
				}
			}
		}()
		for _, moment := range test.come {
			c.reach(moment)
		}
		if !slices.Equal(held, test.held) {
			t.Errorf("%s: it was held at %v, want %v", name, held, test.held)
		}
	}
}
