package nightly

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/artifacts/runs"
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

// Merged is one night, with the earlier ones behind it.
type Merged struct {
	Night   string
	Rows    []Row
	History History
	// Lack says why the night fails as a whole, if it does. The rows then fail too, and give the same reason.
	Lack string
	// runs has the directories of the runs that it speaks for: the shards of every night, and the plain runs in Rows.
	runs []string
}

// ErrNothing comes with a Merged that says so, to take the place of an earlier night's report.
var ErrNothing = errors.New("there is no shard and no result to merge")

// Merge reports the night that is wanted. If that is not there, each job of the latest night is missing. A run that is
// no shard is a night of its own in the history, and is reported only if there is no shard.
func (s Sources) Merge(want Want) (Merged, error) {
	byDir := s.resultsByRun()
	all := s.withPlainRuns(byDir)
	nights := map[string][]Manifest{}
	merged := Merged{History: s.History}
	merged.History.Nights = slices.Clone(s.History.Nights)
	for _, m := range all {
		if nights[m.Night] = append(nights[m.Night], m); !m.plain {
			merged.runs = append(merged.runs, m.dir)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(nights)) {
		shards := nights[name]
		night := Night{Name: name, Start: shards[len(shards)-1].Start, Jobs: map[string]Outcome{}}
		for _, row := range rowsOf(shards, byDir) {
			night.Jobs[row.Name] = row.Outcome
		}
		merged.History.add(night)
	}
	shards, lack := want.pick(all, byDir, s.History)
	if lack != "" {
		merged.miss(cmp.Or(want.Night, want.today()), lack)
		if len(all) == 0 && want.Night == "" {
			return merged, ErrNothing
		}
		return merged, nil
	}
	merged.Night, merged.Rows = shards[len(shards)-1].Night, rowsOf(shards, byDir)
	for _, m := range shards {
		if m.plain {
			merged.runs = append(merged.runs, m.dir)
		}
	}
	// A history may know of later nights than the one that is reported.
	past := merged.History
	past.Nights = past.Nights[:slices.IndexFunc(past.Nights, func(n Night) bool { return n.Name == merged.Night })+1]
	for i, row := range merged.Rows {
		merged.Rows[i].Trend = past.trend(row.Name)
	}
	merged.requireProof()
	return merged, nil
}

// miss reports a night of which nothing was found. The latest that is known tells which jobs it would have had.
func (m *Merged) miss(night, lack string) {
	m.Night, m.Lack = night, lack
	var jobs []string
	if nights := m.History.Nights; len(nights) > 0 {
		jobs = slices.Sorted(maps.Keys(nights[len(nights)-1].Jobs))
	}
	if len(jobs) == 0 {
		jobs = []string{"every job"}
	}
	for _, name := range jobs {
		row := NewRow(Job{Name: name}, nil, lack)
		row.Trend = m.History.trend(name)
		m.Rows = append(m.Rows, row)
	}
}

// requireProof takes the excuse from optional jobs if they are all there is, and none of them ran.
func (m *Merged) requireProof() {
	if slices.ContainsFunc(m.Rows, func(r Row) bool { return r.Status != Skipped || !r.Optional }) {
		return
	}
	m.Lack = "every job was optional and skipped, so nothing was tested"
	for i, row := range m.Rows {
		m.Rows[i].Optional, m.Rows[i].Reason = false, m.Lack+": "+row.Reason
	}
}

// resultsByRun has each result once, the oldest first, under the absolute path of its run.
func (s Sources) resultsByRun() map[string][]artifacts.Result {
	byDir, seen := map[string][]artifacts.Result{}, map[string]bool{}
	for _, result := range slices.SortedStableFunc(slices.Values(s.Results), func(a, b artifacts.Result) int { return a.Start.Compare(b.Start) }) {
		if dir := absolute(result.Dir); result.Try == "" && !seen[dir] {
			seen[dir], byDir[filepath.Dir(dir)] = true, append(byDir[filepath.Dir(dir)], result)
		}
	}
	return byDir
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
		all = append(all, Manifest{Night: filepath.Base(dir), Start: results[0].Start, Shard: Shard{1, 1}, Shards: [][]Job{jobs}, dir: dir, plain: true})
	}
	slices.SortFunc(all, func(a, b Manifest) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.dir, b.dir)) })
	return all
}

// rowsOf has the jobs of every selection that a night has run. For a job that is in several, the later one counts, but
// it cannot make good a wrong verdict.
func rowsOf(shards []Manifest, byDir map[string][]artifacts.Result) []Row {
	rows := map[string]Row{}
	for i, m := range shards {
		if slices.ContainsFunc(shards[i+1:], m.agrees) {
			continue
		}
		for _, row := range rowsOfSelection(m, shards, byDir) {
			if rows[row.Name].Status != Unexpected {
				rows[row.Name] = row
			}
		}
	}
	return slices.SortedFunc(maps.Values(rows), func(a, b Row) int { return cmp.Compare(a.Name, b.Name) })
}

// rowsOfSelection goes by the split of one shard. Of a shard that was run again, the later run counts.
func rowsOfSelection(last Manifest, shards []Manifest, byDir map[string][]artifacts.Result) (rows []Row) {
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
