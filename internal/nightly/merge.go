package nightly

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/relapse/relapse/internal/artifacts"
	"github.com/relapse/relapse/internal/runs"
)

// Sources is what has been found to merge.
type Sources struct {
	Manifests []Manifest
	Results   []artifacts.Result
	History   History
}

// Find adds the manifests and the histories at or below a directory, and reports whether it has any.
func (s *Sources) Find(dir string) (found bool, err error) {
	manifests, manifestsErr := runs.FindFiles(dir, ManifestFile)
	histories, historiesErr := runs.FindFiles(dir, HistoryFile)
	if err := cmp.Or(manifestsErr, historiesErr); err != nil {
		return false, err
	}
	for _, path := range manifests {
		m, err := readFile[Manifest](path)
		if err != nil {
			return true, err
		}
		if m.Shard.Index < 1 || m.Shard.Index > len(m.Shards) || len(m.Jobs()) == 0 {
			return true, fmt.Errorf("%s has no jobs for its shard, %s", path, m.Shard)
		}
		m.dir = filepath.Dir(path)
		s.Manifests = append(s.Manifests, m)
	}
	for _, path := range histories {
		if err := s.AddHistory(path); err != nil {
			return true, err
		}
	}
	return len(manifests)+len(histories) > 0, nil
}

// AddHistory adds the nights of one file.
func (s *Sources) AddHistory(path string) error {
	history, err := ReadHistory(path)
	for _, night := range history.Nights {
		s.History.add(night)
	}
	return err
}

// Row is a job as it ended.
type Row struct {
	Job
	Outcome
	// Reason says why, unless it ended as expected.
	Reason string
	// Attempts has the oldest first. The last one counts.
	Attempts []artifacts.Result
	Trend    Trend
}

// Last is nil for a job that is Missing.
func (r Row) Last() *artifacts.Result {
	if len(r.Attempts) == 0 {
		return nil
	}
	return &r.Attempts[len(r.Attempts)-1]
}

// Passes reports whether the job lets the night pass.
func (r Row) Passes() bool { return r.Status == AsExpected || r.Status == Skipped && r.Optional }

// Merged is the latest night, with the earlier ones behind it.
type Merged struct {
	Night   string
	Rows    []Row
	History History
}

// Merge takes the night that started last for the one to report. A run that is no shard is a night of its own,
// and is reported only if there is no shard.
func (s Sources) Merge() (Merged, error) {
	byDir := map[string][]artifacts.Result{}
	for _, result := range slices.SortedStableFunc(slices.Values(s.Results), func(a, b artifacts.Result) int { return a.Start.Compare(b.Start) }) {
		if dir := absolute(filepath.Dir(result.Dir)); result.Try == "" && !slices.ContainsFunc(byDir[dir], func(r artifacts.Result) bool { return absolute(r.Dir) == absolute(result.Dir) }) {
			byDir[dir] = append(byDir[dir], result)
		}
	}
	nights := map[string][]Manifest{}
	all := s.withPlainRuns(byDir)
	for _, m := range all {
		nights[m.Night] = append(nights[m.Night], m)
	}
	if len(all) == 0 {
		return Merged{}, errors.New("there is no shard and no result to merge")
	}
	merged := Merged{Night: all[len(all)-1].Night, History: s.History}
	if len(s.Manifests) > 0 {
		merged.Night = slices.MaxFunc(s.Manifests, func(a, b Manifest) int { return a.Start.Compare(b.Start) }).Night
	}
	for _, name := range slices.Sorted(maps.Keys(nights)) {
		shards := nights[name]
		rows := rowsOf(shards, byDir)
		night := Night{Name: name, Start: shards[len(shards)-1].Start, Jobs: map[string]Outcome{}}
		for _, row := range rows {
			night.Jobs[row.Name] = row.Outcome
		}
		if merged.History.add(night); name == merged.Night {
			merged.Rows = rows
		}
	}
	// A history may know of later nights than the one that is reported.
	past := merged.History
	past.Nights = past.Nights[:slices.IndexFunc(past.Nights, func(n Night) bool { return n.Name == merged.Night })+1]
	for i, row := range merged.Rows {
		merged.Rows[i].Trend = past.trend(row.Name)
	}
	return merged, nil
}

func absolute(dir string) string {
	whole, _ := filepath.Abs(dir) // Without a working directory nothing could have been read.
	return whole
}

// withPlainRuns returns a manifest for every run, the oldest first.
func (s Sources) withPlainRuns(byDir map[string][]artifacts.Result) []Manifest {
	all := slices.Clone(s.Manifests)
	for dir, results := range byDir {
		if slices.ContainsFunc(all, func(m Manifest) bool { return absolute(m.dir) == dir }) {
			continue
		}
		var jobs []Job
		for _, result := range results {
			if name := NameOf(result); !slices.ContainsFunc(jobs, func(job Job) bool { return job.Name == name }) {
				jobs = append(jobs, Job{Name: name})
			}
		}
		all = append(all, Manifest{Night: filepath.Base(dir), Start: results[0].Start, Shard: Shard{1, 1}, Shards: [][]Job{jobs}, dir: dir})
	}
	slices.SortFunc(all, func(a, b Manifest) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.dir, b.dir)) })
	return all
}

// rowsOf goes by the split of a night's last shard to start. Of a shard that was run again, the later run counts.
func rowsOf(shards []Manifest, byDir map[string][]artifacts.Result) (rows []Row) {
	last := shards[len(shards)-1]
	for i, jobs := range last.Shards {
		shard := Shard{i + 1, len(last.Shards)}
		var results []artifacts.Result
		lack := fmt.Sprintf("shard %s is missing", shard)
		for _, m := range shards {
			if m.Shard == shard && m.agrees(last) {
				results, lack = byDir[absolute(m.dir)], fmt.Sprintf("shard %s has no result of it that can be read", shard)
			} else if m.Shard == shard && results == nil {
				lack = fmt.Sprintf("shard %s was given another selection, matrix or history", shard)
			}
		}
		for _, job := range jobs {
			rows = append(rows, NewRow(job, results, lack))
		}
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(a.Name, b.Name) })
	return rows
}

// NewRow picks a job's results out of a shard's. lack is the reason if there is none.
func NewRow(job Job, results []artifacts.Result, lack string) Row {
	row := Row{Job: job, Outcome: Outcome{Status: Missing}, Reason: lack}
	for _, result := range results {
		if NameOf(result) != job.Name {
			continue
		}
		// Only trouble with the host is made good by a later run.
		if row.Status == Unexpected {
			break
		}
		row.Attempts, row.Outcome, row.Reason = append(row.Attempts, result), outcomeOf(result), ""
		if !result.AsExpected {
			row.Reason = result.Lead().Reason
		}
	}
	return row
}

// ExitCode is 1 if a job did not end as expected, and otherwise 3 if one could not show that it does.
func (m Merged) ExitCode() (code int) {
	for _, row := range m.Rows {
		if row.Status == Unexpected {
			return 1
		} else if !row.Passes() {
			code = 3
		}
	}
	return code
}

// Headline counts the jobs by how they ended.
func (m Merged) Headline() string {
	counts := map[Status]int{}
	for _, row := range m.Rows {
		counts[row.Status]++
	}
	text := fmt.Sprintf("%d of %d as expected", counts[AsExpected], len(m.Rows))
	for _, status := range []Status{Unexpected, Environment, Skipped, Missing} {
		if counts[status] > 0 {
			text += fmt.Sprintf(", %d %s", counts[status], status)
		}
	}
	return text
}
