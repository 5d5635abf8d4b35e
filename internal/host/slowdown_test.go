package host

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheSlowerJobSetsTheSlowdown(t *testing.T) {
	for ratios, want := range map[[2]float64]int{{0.5, 1}: 1, {2.9, 2.9}: 1, {1, 3}: 3, {7.6, 1}: 8, {1, 4000}: maxSlowdown} {
		NewWithT(t).Expect(slowdownOf(ratios[:]...)).To(Equal(want), "of %v", ratios)
	}
}

func TestASlowdownCanBeSet(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("RELAPSE_SLOWDOWN", " 12 ")
	g.Expect(Slowdown()).To(Equal(12))
	for _, text := range []string{"0", "-1", "1.5", "101", "slow"} {
		t.Setenv("RELAPSE_SLOWDOWN", text)
		_, err := Slowdown()
		g.Expect(err).To(MatchError(ContainSubstring("want a whole number from 1 to 100")))
	}
}
