package framework

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/nightly"
	"github.com/relapse/relapse/internal/scenario"
)

// NightOptions say how a nightly run is spread. All of its shards need the same, but for Shard.
type NightOptions struct {
	// Name is what the shards have in common. It is today's date in UTC if it is empty.
	Name string
	// Matrix has own, FROM or FROM:TO for each set of versions. Empty is own.
	Matrix []string
	// Optional names the scenarios that may be skipped on a host which lacks what they need.
	Optional []string
	// Shard is I/N. Empty is 1/1.
	Shard string
	// History, if it is set, is the path of a history.json whose durations decide the split.
	History string
}

// Shard is a part of a nightly run.
type Shard struct {
	manifest nightly.Manifest
	// LeftOut says which cases an entry of the matrix does not apply to.
	LeftOut []string
}

// NewShard spreads plans over the matrix, and takes one shard's part of that.
func NewShard(plans []Plan, options NightOptions) (s Shard, err error) {
	m := &s.manifest
	m.FormatVersion, m.Start = artifacts.FormatVersion, time.Now().UTC()
	m.Night = cmp.Or(options.Name, m.Start.Format(time.DateOnly))
	if m.Shard, err = nightly.ParseShard(cmp.Or(options.Shard, "1/1")); err != nil {
		return s, err
	}
	var history nightly.History
	if options.History != "" {
		if history, err = nightly.ReadHistory(options.History); err != nil {
			return s, err
		}
	}
	if len(options.Matrix) == 0 {
		options.Matrix = []string{nightly.Own}
	}
	jobs, err := nightly.Jobs(unwrap(plans), options.Matrix, options.Optional, func(line string) { s.LeftOut = append(s.LeftOut, line) })
	if err == nil {
		m.Shards, err = nightly.Split(jobs, m.Shard.Count, history)
	}
	return s, err
}

// Jobs names each case that the shard runs, with its versions.
func (s Shard) Jobs() (names []string) {
	for _, job := range s.manifest.Jobs() {
		names = append(names, job.Name)
	}
	return names
}

// RunShard runs a shard's jobs as RunAll does, and then once more each that has ended as environment. It returns the
// shard's exit code, which like its JUnit file goes by the later attempt. A Runner runs one shard, and nothing else.
func (r *Runner) RunShard(ctx context.Context, shard Shard, ended func(Result)) (code int, trouble error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.runner.Dir.WriteJSON(nightly.ManifestFile, shard.manifest); err != nil {
		return 3, err
	}
	for range 2 {
		var due []scenario.Plan
		results := r.runner.Results()
		for _, job := range shard.manifest.Jobs() {
			if last := nightly.NewRow(job, results, "").Last(); last == nil || nightly.Again(*last) && ctx.Err() == nil {
				if due = append(due, job.Plan); last != nil {
					r.runner.Progress.Printf("%s has ended as environment, so it is tried once more", job.Name)
				}
			}
		}
		trouble = errors.Join(trouble, r.runAll(ctx, due, ended))
	}
	trouble = errors.Join(trouble, r.flush())
	merged := shard.manifest.Judge(r.runner.Results())
	if merged.Lack != "" {
		r.runner.Progress.Printf("%s", merged.Lack)
	}
	results := merged.JUnit()
	for i := range results {
		// They take the place of this run's attempts.
		results[i].Dir = string(r.runner.Dir.Sub("job"))
	}
	return merged.ExitCode(), errors.Join(trouble, r.runner.Artifacts.WriteJUnit(results))
}
