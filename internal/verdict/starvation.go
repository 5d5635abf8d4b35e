package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/evidence"
)

// When a host counts as starved.
const (
	// starvationWindow is how long a shortage has to last.
	starvationWindow = 20 * time.Second
	// starvedSlowdown is the median of wall time over CPU time on one node.
	starvedSlowdown = 12.0
	// starvedIOPressure is the share of the time in which every task waited for a disk.
	starvedIOPressure = 0.8
	// longestPause is how long relapse itself may go without running.
	longestPause = 10 * time.Second
)

const (
	// minCPUSamples is low because a starved node takes long over each.
	minCPUSamples = 2
	// askedCPUSeconds stands in for the CPU time of a sample that got no answer.
	askedCPUSeconds = 0.01
)

// peak is the worst figure of one kind, and the sample that goes with it.
type peak struct {
	figure float64
	at     *entry
}

func (p *peak) offer(figure float64, at *entry) {
	if p.at == nil || figure > p.figure {
		*p = peak{figure, at}
	}
}

const hostKind = "host"

// Starved reports whether the host was seen to starve the arm, which no later look can change.
func (a Arm) Starved() bool {
	return slices.ContainsFunc(a.Checks, func(c Check) bool { return c.Kind == hostKind && c.Status == Failed })
}

func hostChecks(s saved) []Check {
	if !s.record.Observed {
		return nil
	}
	span := observedSpan(s)
	cpu := span.of(s.timeline.where(evidence.FromCPU, func(e entry) bool { return e.CPU != nil }))
	host := s.timeline.where(evidence.FromHost, func(e entry) bool { return e.Host != nil && span.overlap(covered(e)) > 0 })
	slowdown, pressure := worstSlowdown(cpu, span), worstIOPressure(host, span)
	var pause peak
	for i, e := range host {
		pause.offer(e.Host.Seconds, &host[i])
	}

	check := Check{Kind: hostKind, Name: "not-starved", Status: Failed, Evidence: s.pointer(evidence.TimelineFile)}
	switch {
	case slowdown.figure >= starvedSlowdown:
		check.Evidence, check.Detail = slowdown.at.pointer(), fmt.Sprintf(
			"for %s, work on %s took %.0f times its CPU time (the limit is %.0f), so stop other work on the host or give it more CPUs",
			starvationWindow, slowdown.at.Node, slowdown.figure, starvedSlowdown)
	case pressure.figure >= starvedIOPressure:
		check.Evidence, check.Detail = pressure.at.pointer(), fmt.Sprintf(
			"all tasks waited for a disk during %.0f%% of %s (the limit is %.0f%%), so stop other work on the disk or use a faster one",
			100*pressure.figure, starvationWindow, 100*starvedIOPressure)
	case duration(pause.figure) > longestPause:
		check.Evidence, check.Detail = pause.at.pointer(), fmt.Sprintf(
			"relapse itself did not get to run for %s (the limit is %s), so keep the host awake and stop other work on it",
			brief(duration(pause.figure)), longestPause)
	case slowdown.at == nil && span.length() > starvationWindow:
		check.Status, check.Detail = NotChecked, fmt.Sprintf(
			"no node gave enough CPU samples in over %s, so look for errors from the source %q in the timeline, and run again",
			starvationWindow, evidence.FromCPU)
	default:
		check.Status, check.Detail = Passed, describePeaks(slowdown, pressure, pause)
		if slowdown.at != nil {
			check.Evidence = slowdown.at.pointer()
		}
	}
	return []Check{check}
}

func describePeaks(slowdown, pressure, pause peak) string {
	figures := []string{"too few CPU samples for a median"}
	if slowdown.at != nil {
		figures[0] = fmt.Sprintf("at worst, work took %.1f times its CPU time (on %s)", slowdown.figure, slowdown.at.Node)
	}
	if pressure.at != nil {
		figures = append(figures, fmt.Sprintf("I/O pressure reached %.0f%%", 100*pressure.figure))
	}
	if pause.at != nil {
		figures = append(figures, fmt.Sprintf("host samples were up to %s apart", brief(duration(pause.figure))))
	}
	return strings.Join(figures, "; ")
}

// observedSpan has no beginning if the first state is missing, so that every sample counts.
func observedSpan(s saved) window {
	span := window{to: s.timeline.last}
	if s.before != nil {
		span.from = s.before.Time
	}
	if s.after != nil {
		span.to = s.after.Time
	}
	return span
}

func covered(e entry) window { return lastOf(duration(e.Host.Seconds), e.Time) }

// inside moves a window into a span. Cut short at an end of the span, it would take a moment's delay for starvation.
func (w window) inside(span window) window {
	if w.from.Before(span.from) {
		w = window{span.from, span.from.Add(w.length())}
	}
	if w.to.After(span.to) {
		w = lastOf(w.length(), span.to)
	}
	return w
}

// worstSlowdown has no sample if the samples settle nothing. A node is busiest as it comes and goes,
// so a brief stay can show that the host kept up, but not that it starved.
func worstSlowdown(samples []entry, span window) peak {
	byNode := map[string][]entry{}
	for _, e := range samples {
		byNode[e.Node] = append(byNode[e.Node], e)
	}
	var long, short peak
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		for _, stay := range unbroken(byNode[node]) {
			worst := &long
			if watched(stay).length() < min(starvationWindow, span.length())/2 {
				worst = &short
			}
			worst.offerMedians(stay, span)
		}
	}
	if long.at == nil && short.figure < starvedSlowdown {
		return short
	}
	return long
}

func (p *peak) offerMedians(stay []entry, span window) {
	for _, e := range stay {
		// Slow samples are sparse. Only a window that begins or ends with them keeps the quick ones from outvoting them.
		for _, end := range []time.Time{e.Time, e.Time.Add(starvationWindow)} {
			in := lastOf(starvationWindow, end).inside(watched(stay)).inside(span).of(stay)
			if len(in) >= minCPUSamples {
				p.offer(medianSlowdown(in))
			}
		}
	}
}

func watched(stay []entry) window {
	return window{around(stay[0]).from, around(stay[len(stay)-1]).to}
}

// around is the time that a CPU sample can speak for, whether it was stamped as it began or as it ended.
func around(e entry) window {
	took := duration(e.CPU.WallSeconds)
	return window{e.Time.Add(-took), e.Time.Add(took)}
}

// unbroken splits a node's samples where it was away.
func unbroken(samples []entry) (runs [][]entry) {
	first := 0
	for i := range samples {
		if i+1 == len(samples) || around(samples[i+1]).from.Sub(around(samples[i]).to) > starvationWindow/2 {
			runs, first = append(runs, samples[first:i+1]), i+1
		}
	}
	return runs
}

// medianSlowdown also returns the sample in the middle, or the slower of the two that are.
func medianSlowdown(samples []entry) (float64, *entry) {
	slowdown := func(e entry) float64 { return e.CPU.WallSeconds / cmp.Or(e.CPU.CPUSeconds, askedCPUSeconds) }
	sorted := slices.SortedStableFunc(slices.Values(samples), func(a, b entry) int { return cmp.Compare(slowdown(a), slowdown(b)) })
	lower, upper := sorted[(len(sorted)-1)/2], sorted[len(sorted)/2]
	return (slowdown(lower) + slowdown(upper)) / 2, &upper
}

func worstIOPressure(samples []entry, span window) (worst peak) {
	for i, last := range samples {
		if last.Host.IOPressure == nil {
			continue
		}
		w := lastOf(starvationWindow, last.Time)
		var waited time.Duration
		for _, e := range w.of(samples) {
			if share := e.Host.IOPressure; share != nil {
				waited += duration(*share * min(w.overlap(covered(e)), span.overlap(covered(e))).Seconds())
			}
		}
		worst.offer(float64(waited)/float64(starvationWindow), &samples[i])
	}
	return worst
}
