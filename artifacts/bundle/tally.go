package bundle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/markdown"
	"github.com/relapse/relapse/internal/verdict"
)

// The places of a scenario's arms in its result. A rehearsal's only arm has the first.
const (
	control = iota
	fault
	recovery
)

// armsOf leaves out the runs that were only meant for another arm, as a search's are, unless all of them were.
func (b bundle) armsOf(arm int) (meant []artifacts.Arm) {
	var all []artifacts.Arm
	for _, run := range b.runs {
		its := run.Result.Arms[arm]
		if all = append(all, its); run.Result.Try == "" || its.Verdict != verdict.Skipped {
			meant = append(meant, its)
		}
	}
	if meant == nil {
		return all
	}
	return meant
}

// tally says how often an arm had a verdict.
func (b bundle) tally(arm int, want verdict.Verdict) string {
	return b.count(arm, func(each artifacts.Arm) bool { return each.Verdict == want })
}

// tallyAlike says how often an arm failed at the same check as another.
func (b bundle) tallyAlike(arm int, like artifacts.Arm) string {
	return b.count(arm, func(each artifacts.Arm) bool { return unpredicted(each) && failure(each).Name == failure(like).Name })
}

// count names each other outcome, so that none hides in the total.
func (b bundle) count(arm int, counts func(artifacts.Arm) bool) string {
	arms, rest := b.armsOf(arm), map[verdict.Verdict]int{}
	uncounted := slices.DeleteFunc(slices.Clone(arms), counts)
	for _, each := range uncounted {
		rest[each.Verdict]++
	}
	var others []string
	for other, count := range rest {
		others = append(others, fmt.Sprintf("%d %s", count, markdown.Code(string(other))))
	}
	text := fmt.Sprintf("**%d of %d** runs", len(arms)-len(uncounted), len(arms))
	if slices.Sort(others); len(others) > 0 {
		text += " (" + strings.Join(others, ", ") + ")"
	}
	return text
}

// controlArm is the shown run's own or, if that is a search's try with one arm, the latest.
func (b bundle) controlArm() artifacts.Arm {
	if all := b.armsOf(control); b.shown.Result.Try != "" {
		return all[len(all)-1]
	}
	return b.shown.Result.Arms[control]
}
