package bundle

import (
	"fmt"
	"path/filepath"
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
// A control that repeats have shared ran once, and counts once.
func (b bundle) armsOf(arm int) (meant []artifacts.Arm) {
	var all []artifacts.Arm
	var dirs []string
	for _, run := range b.runs {
		dir := filepath.Clean(run.Saved.Dir)
		if shared := run.Saved.SharedControl; arm == control && shared != "" {
			dir = filepath.Join(dir, "..", shared)
		}
		if slices.Contains(dirs, dir) {
			continue
		}
		dirs = append(dirs, dir)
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

// ran reports whether any run took an arm.
func (b bundle) ran(arm int) bool {
	return slices.ContainsFunc(b.armsOf(arm), func(each artifacts.Arm) bool { return each.Verdict != verdict.Skipped })
}

// controlArm speaks for all controls. One that failed outweighs any that passed, and either outweighs one with no verdict.
func (b bundle) controlArm() artifacts.Arm {
	all := b.armsOf(control)
	for _, want := range []verdict.Verdict{verdict.Violated, verdict.Held} {
		if i := slices.IndexFunc(all, func(each artifacts.Arm) bool { return each.Verdict == want }); i >= 0 {
			return all[i]
		}
	}
	return all[len(all)-1]
}
