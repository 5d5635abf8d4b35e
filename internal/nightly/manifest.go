package nightly

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/verdict"
)

// ManifestFile is in the run directory of a shard.
const ManifestFile = "shard.json"

// Manifest is written before a shard runs anything. It has the jobs of every shard, so that any one of them can tell
// what a missing one should have run.
type Manifest struct {
	FormatVersion int `json:"formatVersion"`
	// Night is the name that the shards of one run have in common.
	Night  string    `json:"night" redact:"name"`
	Start  time.Time `json:"start"`
	Shard  Shard     `json:"shard"`
	Shards [][]Job   `json:"shards" redact:"name"`

	// dir is where it was found. plain marks one that was made up for a run that is no shard.
	dir   string
	plain bool
}

// Jobs are the shard's own.
func (m Manifest) Jobs() []Job { return m.Shards[m.Shard.Index-1] }

// agrees reports whether two shards have split the same jobs in the same way.
func (m Manifest) agrees(other Manifest) bool {
	return slices.EqualFunc(m.Shards, other.Shards, func(a, b []Job) bool {
		return slices.EqualFunc(a, b, func(a, b Job) bool { return a.Name == b.Name && a.Optional == b.Optional })
	})
}

// Judge gives the outcome of one shard alone.
func (m Manifest) Judge(results []artifacts.Result) (merged Merged) {
	for _, job := range m.Jobs() {
		merged.Rows = append(merged.Rows, NewRow(job, results, "the run was interrupted"))
	}
	// A shard may skip all that it has if the night cannot pass without a job of another.
	if !slices.ContainsFunc(slices.Concat(m.Shards...), func(job Job) bool { return !job.Optional }) {
		merged.requireProof()
	}
	return merged
}

// Again reports whether a result is one of the host's making, and so worth another try.
func Again(result artifacts.Result) bool {
	return result.Complete && result.Inconclusive() && slices.ContainsFunc(result.Arms, func(a artifacts.Arm) bool { return a.Verdict == verdict.Environment })
}

const maxFile = 32 << 20

// readFile reads a manifest or a history.
func readFile[T any](path string) (content T, err error) {
	// Without the flag, a FIFO would keep the merge waiting.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return content, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	var header struct{ FormatVersion int }
	switch {
	case err != nil:
	case len(data) > maxFile:
		err = fmt.Errorf("it is larger than the limit of %d MiB", maxFile>>20)
	case json.Unmarshal(data, &header) != nil || header.FormatVersion == 0:
		err = errors.New("it is damaged, or relapse did not write it: move it away")
	case header.FormatVersion != artifacts.FormatVersion:
		err = fmt.Errorf("it has format version %d, and this relapse reads %d", header.FormatVersion, artifacts.FormatVersion)
	default:
		err = json.Unmarshal(data, &content)
	}
	if err != nil {
		return content, fmt.Errorf("%s: %w", path, err)
	}
	return content, nil
}
