package search

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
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

// numbers reads a version or a START:TARGET that a plan has taken. It leaves out the revision of etcd's image,
// which would pass for a prerelease.
func numbers(version string) (all []release.Version) {
	for part := range strings.SplitSeq(version, ":") {
		number, _ := release.Parse(part)
		if _, err := strconv.Atoi(number.Suffix); err == nil {
			number.Suffix = ""
		}
		all = append(all, number)
	}
	return all
}

// tested is what is known of one.
type tested struct {
	Release
	index int
	// tries counts the fault arms, and reproduced those of them that showed the bug.
	tries, reproduced int
}

func (t *tested) bad() bool { return t.reproduced > 0 }

// Bisect finds the two neighbours between which a bug comes or goes. The clean one has to be so in at least tries
// tries, and in as many as the bug's rate calls for. A release that cannot be tested is left out, as git bisect skips a commit.
func Bisect(ctx context.Context, try Try, releases []Release, tries int) Conclusion {
	l := &lab{try: try}
	var list []*tested
	for i, r := range releases {
		list = append(list, &tested{Release: r, index: i})
	}
	var skipped []string
	proof := standard{releases: len(releases), fewest: tries}
	for len(list) > 1 && ctx.Err() == nil {
		// With the bad end last, both directions are one search.
		if list[0].bad() && !list[len(list)-1].bad() {
			slices.Reverse(list)
		}
		next := pick(list, proof)
		if next == nil {
			return l.boundary(ctx, list, skipped)
		}
		switch judged := l.fault(ctx, next.Plan, next.Name); {
		case judged.Verdict == verdict.Reproduced:
			next.tries, next.reproduced = next.tries+1, next.reproduced+1
		// A release that has shown the bug keeps it, however a later try ends.
		case judged.Verdict == verdict.NotReproduced, next.bad():
			next.tries++
		default:
			list, skipped = slices.DeleteFunc(list, func(t *tested) bool { return t == next }), append(skipped, next.Name+" "+ended(judged))
		}
	}
	return l.conclude(ctx, CannotTell, "fewer than two releases could be tested: %s", strings.Join(skipped, "; "))
}

func firstBad(list []*tested) int { return slices.IndexFunc(list, (*tested).bad) }

// pick returns the release to try next, or nil once no try could change the answer.
func pick(list []*tested, proof standard) *tested {
	bad, end := firstBad(list), list[len(list)-1]
	if bad < 0 {
		if list[0].tries < end.tries {
			end = list[0]
		}
		if end.tries < proof.cleanTries(rate.Rate{}) {
			return end
		}
		return nil
	}
	clean := bad - 1
	for clean >= 0 && list[clean].tries == 0 {
		clean--
	}
	switch {
	case bad == 0:
		return nil
	case clean < 0:
		return list[0]
	case end.tries < measuringTries:
		return end
	case clean < bad-1:
		return list[(clean+bad)/2]
	case list[clean].tries < proof.cleanTries(tally(list[bad:])):
		return list[clean]
	}
	return nil
}

// tally counts the tries of releases that have the bug.
func tally(bad []*tested) (seen rate.Rate) {
	for _, t := range bad {
		seen.Reproduced, seen.Runs = seen.Reproduced+t.reproduced, seen.Runs+t.tries
	}
	return seen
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
			return l.conclude(ctx, answer, "both %s and %s were clean in %d tries%s", first.Name, last.Name, first.tries, note)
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
	seen := tally(list[i:])
	proof := fmt.Sprintf("%s reproduced it, and its control held; %s was clean in %d of %[3]d tries; the releases that have it reproduced it in %d of %d%s",
		bad.Name, clean.Name, clean.tries, seen.Reproduced, seen.Runs, note)
	switch bad.index - clean.index {
	case 1:
		return l.conclude(ctx, Found, "%s is the first release with the bug. %s", bad.Name, proof)
	case -1:
		return l.conclude(ctx, Found, "%s is the first release without the bug. %s", clean.Name, proof)
	}
	return l.conclude(ctx, CannotTell, "the boundary is somewhere between %s and %s. %s", clean.Name, bad.Name, proof)
}
