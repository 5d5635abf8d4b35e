package search

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/rate"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
)

// Release is one of an ordered list, and the plan that runs it.
type Release struct {
	Name string
	Plan scenario.Plan
}

// Releases makes the plans for a field's versions, so that a mistake in any comes to light before the first runs.
func Releases(plan scenario.Plan, field string, versions []string) (releases []Release, err error) {
	if len(versions) < 2 {
		return nil, errors.New("it takes at least two releases to have a boundary")
	}
	var before []release.Version
	for _, version := range versions {
		own, err := plan.WithReleases(field + "=" + version)
		if err != nil {
			return nil, err
		}
		now := numbers(version)
		if before != nil && slices.CompareFunc(before, now, release.Version.Compare) >= 0 {
			return nil, fmt.Errorf("%s is no later than the one before it: give each release once, the oldest first", version)
		}
		before = now
		// The name goes into that of a directory, and some stores of artifacts refuse a colon.
		releases = append(releases, Release{strings.ReplaceAll(version, ":", "-to-"), own})
	}
	return releases, nil
}

// numbers reads a version or a START:TARGET that a plan has taken. It leaves out the revision of etcd's image.
func numbers(version string) (all []release.Version) {
	for part := range strings.SplitSeq(version, ":") {
		part, _, _ = strings.Cut(part, "-")
		number, _ := release.Parse(part)
		all = append(all, number)
	}
	return all
}

// tested is what is known of one.
type tested struct {
	Release
	index, clean int
	bad          bool
}

// mostTries bounds the clean tries that are asked of one release for a bug that is seldom seen.
const mostTries = 20

// Bisect finds the two neighbours between which a bug comes or goes. The clean one has to be so in at least tries
// tries. A release that cannot be tested is left out, as git bisect skips a commit.
func Bisect(ctx context.Context, try Try, releases []Release, tries int) Conclusion {
	l := &lab{try: try}
	var list []*tested
	for i, r := range releases {
		list = append(list, &tested{Release: r, index: i})
	}
	var skipped []string
	for len(list) > 1 && ctx.Err() == nil {
		// With the bad end last, both directions are one search.
		if list[0].bad && !list[len(list)-1].bad {
			slices.Reverse(list)
		}
		next := pick(list, tries)
		if next == nil {
			return l.boundary(ctx, list, skipped)
		}
		switch judged := l.fault(ctx, next.Plan, next.Name); judged.Verdict {
		case verdict.Reproduced:
			next.bad = true
		case verdict.NotReproduced:
			next.clean++
		default:
			list, skipped = slices.DeleteFunc(list, func(t *tested) bool { return t == next }), append(skipped, next.Name+" "+ended(judged))
		}
	}
	return l.conclude(ctx, CannotTell, "fewer than two releases could be tested: %s", strings.Join(skipped, "; "))
}

func firstBad(list []*tested) int {
	return slices.IndexFunc(list, func(t *tested) bool { return t.bad })
}

// pick returns the release to try next, or nil once no try could change the answer.
func pick(list []*tested, tries int) *tested {
	bad := firstBad(list)
	if bad < 0 {
		end := list[len(list)-1]
		if list[0].clean < end.clean {
			end = list[0]
		}
		if end.clean < tries {
			return end
		}
		return nil
	}
	clean := bad - 1
	for clean >= 0 && list[clean].clean == 0 {
		clean--
	}
	switch {
	case bad == 0:
		return nil
	case clean < 0:
		return list[0]
	case clean < bad-1:
		return list[(clean+bad)/2]
	case list[clean].clean < needed(list[bad:], tries):
		return list[clean]
	}
	return nil
}

// tally counts the tries of releases that have the bug.
func tally(bad []*tested) (reproduced, all int) {
	for _, t := range bad {
		if all += t.clean; t.bad {
			reproduced, all = reproduced+1, all+1
		}
	}
	return reproduced, all
}

// needed is as many clean tries as make luck unlikely, once the bug has been seen to stay away. It goes by
// the lowest likely rate, since a search has few tries to tell it by.
func needed(bad []*tested, tries int) int {
	reproduced, all := tally(bad)
	if reproduced == all {
		return tries
	}
	low, _ := rate.Rate{Reproduced: reproduced, Runs: all}.Interval()
	enough := math.Ceil(math.Log(significance) / math.Log(1-low))
	return max(tries, min(int(enough), mostTries))
}

func (l *lab) boundary(ctx context.Context, list []*tested, skipped []string) Conclusion {
	note := ""
	if len(skipped) > 0 {
		note = "; left out: " + strings.Join(skipped, "; ")
	}
	i, first, last := firstBad(list), list[0], list[len(list)-1]
	if i <= 0 {
		// The boundary may be at a release that was left out.
		answer := NoBoundary
		if len(skipped) > 0 {
			answer = CannotTell
		}
		if i < 0 {
			return l.conclude(ctx, answer, "both %s and %s were clean in %d tries%s", first.Name, last.Name, first.clean, note)
		}
		for _, end := range []*tested{first, last} {
			if err := l.control(ctx, end.Plan, end.Name); err != nil {
				return l.conclude(ctx, CannotTell, "%v%s", err, note)
			}
		}
		return l.conclude(ctx, answer, "both %s and %s reproduced it, and their controls held%s", first.Name, last.Name, note)
	}
	clean, bad := list[i-1], list[i]
	if err := l.control(ctx, bad.Plan, bad.Name); err != nil {
		return l.conclude(ctx, CannotTell, "%v%s", err, note)
	}
	reproduced, all := tally(list[i:])
	proof := fmt.Sprintf("%s reproduced it, and its control held; %s was clean in %d of %[3]d tries; the releases that have it reproduced it in %d of %d%s",
		bad.Name, clean.Name, clean.clean, reproduced, all, note)
	switch bad.index - clean.index {
	case 1:
		return l.conclude(ctx, Found, "%s is the first release with the bug. %s", bad.Name, proof)
	case -1:
		return l.conclude(ctx, Found, "%s is the first release without the bug. %s", clean.Name, proof)
	}
	return l.conclude(ctx, CannotTell, "the boundary is somewhere between %s and %s. %s", clean.Name, bad.Name, proof)
}
