package search

import (
	"math"

	"github.com/relapse/relapse/internal/rate"
)

const (
	// ProbeTries is the default for one commit. A bug that shows in half of its runs hides from as many less than once
	// in 1,000, which keeps a git bisect of ten steps wrong less than once in 100.
	ProbeTries = 10

	// measuringTries is how often the bad end of a list is tried before the list is halved.
	measuringTries = 3
	// lowestRate is that down to which a bisection is wrong less than once in 100.
	lowestRate = 0.5
	// steadyRisk and flakyRisk share that chance, between searches in which the bug has never stayed away from a
	// release that has it, and the rest. The first has the most, to keep a bug that always shows cheap.
	steadyRisk, flakyRisk = 0.008, 0.002
	// rareRisk is allowed for a bug that seems to be rarer than lowestRate, as far as mostTries go.
	rareRisk  = 0.05
	mostTries = 20
)

// standard is the standard of proof that a bisection holds a clean release to.
type standard struct {
	// releases share the risk, since a search can go wrong at each.
	releases int
	// fewest is what the user asks for.
	fewest int
}

// cleanTries is how often a release has to be clean, given the tries of those that have the bug.
func (s standard) cleanTries(seen rate.Rate) int {
	if seen.Reproduced < seen.Runs {
		low, _ := seen.Interval()
		return max(s.fewest, triesToShow(lowestRate, flakyRisk/float64(s.releases)), min(triesToShow(low, rareRisk), mostTries))
	}
	clean := 1
	for streakChance(seen.Reproduced, clean) > steadyRisk/float64(s.releases) {
		clean++
	}
	return max(s.fewest, clean)
}

// triesToShow is as many as a bug of that rate hides from with no more than that chance.
func triesToShow(bugRate, chance float64) int {
	return int(math.Ceil(math.Log(chance) / math.Log(1-bugRate)))
}

// streakChance is that of so many reproductions and then so many clean tries, if all are of releases that have the
// bug, at the rate that makes it likeliest.
func streakChance(reproduced, clean int) float64 {
	bugRate := max(lowestRate, float64(reproduced)/float64(reproduced+clean))
	return math.Pow(bugRate, float64(reproduced)) * math.Pow(1-bugRate, float64(clean))
}
