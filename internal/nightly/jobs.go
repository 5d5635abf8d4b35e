// Package nightly spreads a selection over a matrix of versions and over shards, and merges what the shards have
// saved. It runs nothing.
package nightly

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

// Own is the entry of a matrix that stands for each scenario's own versions.
const Own = "own"

// Job is one case at one entry of the matrix.
type Job struct {
	Name string `json:"name"`
	// Optional lets the job be skipped on a host that lacks what it needs.
	Optional bool          `json:"optional,omitempty"`
	Plan     scenario.Plan `json:"-"`
}

func jobName(name, caseName string, versions []string) string {
	return scenario.Plan{Scenario: name, Case: caseName}.ID() + " " + strings.Join(versions, " → ")
}

// NameOf is that of the job which a result is of.
func NameOf(result artifacts.Result) string {
	return jobName(result.Scenario, result.Case, result.Kubernetes)
}

// Jobs gives each plan each entry of a matrix, which is Own, FROM or FROM:TO. It leaves out what an entry does not
// apply to, and tells why. optional has names of scenarios, or NAME@CASE.
func Jobs(plans []scenario.Plan, matrix, optional []string, tell func(string)) (jobs []Job, err error) {
	named := func(plan scenario.Plan, name string) bool { return name == plan.Scenario || name == plan.ID() }
	for _, name := range optional {
		if !slices.ContainsFunc(plans, func(plan scenario.Plan) bool { return named(plan, name) }) {
			return nil, fmt.Errorf("%q is given as optional, and is not among the selected scenarios", name)
		}
	}
	for _, entry := range matrix {
		applied := false
		for _, plan := range plans {
			moved, unfit, err := at(plan, strings.TrimSpace(entry))
			if err != nil {
				return nil, fmt.Errorf("the matrix entry %q, which should be %s, FROM or FROM:TO: %w", entry, Own, err)
			}
			if unfit != "" {
				tell(fmt.Sprintf("%s is not run at %s, as %s", plan.ID(), entry, unfit))
				continue
			}
			job := Job{Name: jobName(moved.Scenario, moved.Case, moved.Releases()), Plan: moved}
			job.Optional, applied = slices.ContainsFunc(optional, func(name string) bool { return named(plan, name) }), true
			if !slices.ContainsFunc(jobs, func(other Job) bool { return other.Name == job.Name }) {
				jobs = append(jobs, job)
			}
		}
		if !applied {
			return nil, fmt.Errorf("the matrix entry %q applies to none of the selected scenarios", entry)
		}
	}
	if len(jobs) == 0 {
		return nil, fmt.Errorf("the matrix is empty: want %s, FROM or FROM:TO", Own)
	}
	return jobs, nil
}

func at(plan scenario.Plan, entry string) (moved scenario.Plan, unfit string, err error) {
	if entry == Own {
		return plan, "", nil
	}
	from, to, hops := strings.Cut(entry, ":")
	start, err := release.Parse(from)
	if err == nil && hops {
		_, err = release.Parse(to)
	}
	switch upgrades := len(plan.Targets()) > 0; {
	case err != nil:
		return plan, "", err
	case plan.Cluster.Managed():
		return plan, "its release of Cluster API decides its versions", nil
	case !plan.Needs.Allows(start):
		return plan, "it is about " + strings.Join(plan.Needs.Lines, ", "), nil
	case upgrades && !hops:
		return plan, "it needs a target", nil
	case !upgrades:
		to = ""
	}
	if why := plan.OutsideLines(from, to); why != "" {
		return plan, why, nil
	}
	moved, err = plan.WithVersions(from, to)
	return moved, "", err
}

// Shard is part Index of Count, counted from 1.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

const mostShards = 1000

// ParseShard reads I/N.
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(strings.TrimSpace(text), "/")
	var s Shard
	s.Index, _ = strconv.Atoi(index) // What is no number fails as 0.
	s.Count, _ = strconv.Atoi(count)
	if s.Index < 1 || s.Index > s.Count || s.Count > mostShards {
		return s, fmt.Errorf("the shard is %q: want I/N with I from 1 to N, such as 1/4, and N at most %d", text, mostShards)
	}
	return s, nil
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// recorded has the seconds that the arms of each built-in case took on two cores.
//
//go:embed durations.json
var recorded []byte

// Durations has those by each case's ID.
func Durations() (seconds map[string]float64, err error) {
	err = json.Unmarshal(recorded, &seconds)
	return seconds, err
}

// unknownSeconds is taken for a job that has never run.
const unknownSeconds = 600

// Split deals the jobs out, the longest first, each to the shard that has least so far. A job takes what it last took
// in the history, or else what is recorded for its case.
func Split(jobs []Job, count int, history History) ([][]Job, error) {
	if count > len(jobs) {
		return nil, fmt.Errorf("%d shards are too many for %d jobs, since a shard that runs nothing proves nothing", count, len(jobs))
	}
	builtIn, err := Durations()
	if err != nil {
		return nil, err
	}
	seconds := func(job Job) float64 {
		return cmp.Or(history.seconds(job.Name), builtIn[job.Plan.ID()], unknownSeconds)
	}
	shards, loads := make([][]Job, count), make([]float64, count)
	for _, job := range slices.SortedStableFunc(slices.Values(jobs), func(a, b Job) int { return cmp.Compare(seconds(b), seconds(a)) }) {
		least := slices.Index(loads, slices.Min(loads))
		shards[least], loads[least] = append(shards[least], job), loads[least]+seconds(job)
	}
	return shards, nil
}
