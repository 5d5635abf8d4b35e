package search

import (
	"context"

	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
)

const (
	significance = 0.05
	// FewestRounds can show a fix, if the baseline reproduces in each.
	FewestRounds = 3
)

// Compare says whether the candidate is rid of the baseline's bug. The two take turns, so that a change in the host
// meets both, for at most that many rounds.
func Compare(ctx context.Context, try Try, baseline, candidate scenario.Plan, rounds int) Conclusion {
	l, reproduced := &lab{try: try}, 0
	for round := 1; round <= rounds; round++ {
		judged := l.fault(ctx, baseline, "baseline")
		if judged.Verdict.Void() {
			return l.conclude(ctx, CannotTell, "the baseline %s", ended(judged))
		} else if judged.Verdict == verdict.Reproduced {
			reproduced++
		}

		switch judged := l.fault(ctx, candidate, "candidate"); judged.Verdict {
		case verdict.NotReproduced:
		case verdict.Reproduced:
			if err := l.control(ctx, candidate, "candidate"); err != nil {
				return l.conclude(ctx, CannotTell, "the %v", err)
			}
			return l.conclude(ctx, NotFixed, "the candidate still has the bug: it showed in round %d, and not in the candidate's control; the baseline showed it in %d of %[1]d rounds", round, reproduced)
		default:
			return l.conclude(ctx, CannotTell, "the candidate %s", ended(judged))
		}

		if p := luck(reproduced, round); p <= significance {
			if err := l.control(ctx, baseline, "baseline"); err != nil {
				return l.conclude(ctx, CannotTell, "the %v", err)
			}
			return l.conclude(ctx, Fixed, "the baseline reproduced it in %d of %d tries, and its control held; the candidate was clean in all %[2]d (p = %.2g)", reproduced, round, p)
		}
	}
	return l.conclude(ctx, CannotTell, "the candidate was clean in all %d tries, but the baseline reproduced it in only %d, so that may be luck (p = %.2g)", rounds, reproduced, luck(reproduced, rounds))
}

// luck is the p of Fisher's one-sided exact test: the chance that all reproductions fall to the baseline if the two
// are alike.
func luck(reproduced, rounds int) float64 {
	// One division keeps three of three at exactly 0.05.
	ways, all := 1.0, 1.0
	for i := range reproduced {
		ways, all = ways*float64(rounds-i), all*float64(2*rounds-i)
	}
	return ways / all
}
