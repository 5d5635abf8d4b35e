package framework

import (
	"context"
	"errors"
	"fmt"

	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/search"
)

// Conclusion is how a search ended. Its Answer is one of the words that the search's command prints.
type Conclusion = search.Conclusion

// Probe says whether a plan has the bug: reproduced, not reproduced in that many tries, or cannot tell.
//
// As with Run, trouble with the host is part of the conclusion of a search, and not its error.
func (r *Runner) Probe(ctx context.Context, plan Plan, tries int) (Conclusion, error) {
	return r.search(plan, tries, 1, func(try search.Try) Conclusion { return search.Probe(ctx, try, plan.plan, tries) })
}

// Compare says fixed, not fixed or cannot tell, after at most that many tries of each.
func (r *Runner) Compare(ctx context.Context, baseline, candidate Plan, tries int) (Conclusion, error) {
	return r.search(baseline, tries, search.FewestRounds, func(try search.Try) Conclusion {
		return search.Compare(ctx, try, baseline.plan, candidate.plan, tries)
	})
}

// Bisect gives a field each of some versions, as Plan.With does, and says found, no boundary or cannot tell.
// A version counts as clean after at least that many tries.
func (r *Runner) Bisect(ctx context.Context, plan Plan, field string, versions []string, tries int) (Conclusion, error) {
	releases, err := search.Releases(plan.plan, field, versions)
	if err != nil {
		return Conclusion{}, err
	}
	return r.search(plan, tries, 1, func(try search.Try) Conclusion { return search.Bisect(ctx, try, releases, tries) })
}

// Minimize says minimal, not reproduced or cannot tell. Each smaller plan gets that many tries.
func (r *Runner) Minimize(ctx context.Context, plan Plan, tries int) (Conclusion, error) {
	return r.search(plan, tries, 1, func(try search.Try) Conclusion { return search.Minimize(ctx, try, plan.plan, tries) })
}

const mostTries = 100

func (r *Runner) search(plan Plan, tries, fewest int, run func(search.Try) Conclusion) (Conclusion, error) {
	if err := plan.plan.CheckHasSignature(); err != nil {
		return Conclusion{}, err
	}
	if tries < fewest || tries > mostTries {
		return Conclusion{}, fmt.Errorf("%d tries will not do: want %d to %d", tries, fewest, mostTries)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var trouble error
	conclusion := run(func(ctx context.Context, plan scenario.Plan, arm, name string) Result {
		r.runner.Progress.Printf("try %d: the %s arm of %s", r.runner.Begun()+1, arm, name)
		result, err := r.runner.Try(ctx, plan, arm, name)
		trouble = errors.Join(trouble, err, r.writePages(context.WithoutCancel(ctx), result))
		return result
	})
	return conclusion, errors.Join(trouble, r.flush(), r.runner.Dir.Write("conclusion.txt", []byte(conclusion.String())))
}
