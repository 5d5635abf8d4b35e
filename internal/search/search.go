// Package search answers questions that take many tries of a plan. It decides what to try next, and runs nothing.
//
// One reproduction proves the bug, while a clean try may be luck, so only clean tries are repeated. A control arm is
// run for each reproduction that an answer rests on.
package search

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/rate"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
)

// Try runs one arm of a plan on a new cluster. name is what the search calls the plan.
type Try func(ctx context.Context, plan scenario.Plan, arm, name string) artifacts.Result

// Answer is how a search ended.
type Answer string

// Any search may end as CannotTell.
const (
	CannotTell    Answer = "cannot tell"
	Fixed         Answer = "fixed"
	NotFixed      Answer = "not fixed"
	Reproduced    Answer = "reproduced"
	NotReproduced Answer = "not reproduced"
	Found         Answer = "found"
	NoBoundary    Answer = "no boundary"
	Minimal       Answer = "minimal"
)

// Conclusion is an answer and what it rests on.
type Conclusion struct {
	Answer Answer
	Reason string
	// Tries are in the order in which they ran.
	Tries []artifacts.Result
	// Scenario is the file that a minimization has come to.
	Scenario []byte
}

// String has a line for each try, and the answer last.
func (c Conclusion) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, try := range c.Tries {
		arm := try.Lead()
		_, _ = fmt.Fprintf(table, "%s\t%s\t%.0fs", filepath.Base(try.Dir), arm.Verdict, try.Seconds) // A Builder cannot fail.
		for _, check := range arm.Checks {
			if check.Kind == verdict.BinaryKind {
				_, _ = fmt.Fprintf(table, "\t%s", check.Detail)
			}
		}
		_, _ = fmt.Fprintln(table)
	}
	_ = table.Flush()
	if len(c.Tries) > 0 {
		fmt.Fprintf(&text, "evidence: %s\n", filepath.Dir(c.Tries[0].Dir))
	}
	return artifacts.Printable(redact.Text(fmt.Sprintf("%s%s: %s\n", &text, c.Answer, c.Reason)))
}

// lab keeps the tries of one search.
type lab struct {
	try   Try
	tries []artifacts.Result
}

// arm runs one. An arm that tested nothing gets one more chance.
func (l *lab) arm(ctx context.Context, plan scenario.Plan, arm, name string) (judged verdict.Arm) {
	for range 2 {
		if ctx.Err() != nil {
			return verdict.Arm{Verdict: verdict.Environment, Reason: interrupted}
		}
		result := l.try(ctx, plan, arm, name)
		l.tries, judged = append(l.tries, result), result.Lead().Arm
		// A whole release has had its turn once any of it has run.
		begun := plan.OwnRelease() && slices.ContainsFunc(judged.Checks, func(c verdict.Check) bool { return c.Kind == verdict.BinaryKind && c.Status == verdict.Passed })
		for _, check := range judged.Checks {
			// The search is about the build, so a failure before its turn says nothing.
			if check.Kind == verdict.BinaryKind && check.Status != verdict.Passed && !begun && judged.Verdict == verdict.Reproduced {
				judged.Verdict, judged.Reason = verdict.Environment, "it reproduced, but not on the build under test: "+check.String()
			}
		}
		if !judged.Verdict.Void() {
			break
		}
	}
	return judged
}

func (l *lab) fault(ctx context.Context, plan scenario.Plan, name string) verdict.Arm {
	return l.arm(ctx, plan, evidence.Fault, name)
}

// control says why a reproduction cannot be put down to the fault, if it cannot.
func (l *lab) control(ctx context.Context, plan scenario.Plan, name string) error {
	if judged := l.arm(ctx, plan, evidence.Control, name); judged.Verdict != verdict.Held {
		return uncontrolled{name, judged}
	}
	return nil
}

type uncontrolled struct {
	name    string
	control verdict.Arm
}

func (u uncontrolled) Error() string {
	return fmt.Sprintf("%s reproduced it, but its control %s", u.name, ended(u.control))
}

func ended(arm verdict.Arm) string {
	reason, _, _ := strings.Cut(arm.Reason, "\n")
	return fmt.Sprintf("ended as %s: %s", arm.Verdict, reason)
}

const interrupted = "the search was interrupted"

func (l *lab) conclude(ctx context.Context, answer Answer, format string, args ...any) Conclusion {
	if ctx.Err() != nil {
		return Conclusion{Answer: CannotTell, Reason: interrupted, Tries: l.tries}
	}
	return Conclusion{Answer: answer, Reason: fmt.Sprintf(format, args...), Tries: l.tries}
}

// Probe says whether a plan has the bug. It takes that many clean tries to say no.
func Probe(ctx context.Context, try Try, plan scenario.Plan, tries int) Conclusion {
	l := &lab{try: try}
	for i := range tries {
		switch judged := l.fault(ctx, plan, plan.Scenario); judged.Verdict {
		case verdict.NotReproduced:
		case verdict.Reproduced:
			if err := l.control(ctx, plan, plan.Scenario); err != nil {
				return l.conclude(ctx, CannotTell, "%v", err)
			}
			return l.conclude(ctx, Reproduced, "the signature appeared in try %d, and the control held", i+1)
		default:
			return l.conclude(ctx, CannotTell, "the fault arm %s", ended(judged))
		}
	}
	return l.conclude(ctx, NotReproduced, "%d of %[1]d tries were clean", tries)
}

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
