package nightly

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/artifacts"
	"github.com/relapse/relapse/internal/verdict"
)

// ManifestFile is in the run directory of a shard.
const ManifestFile = "shard.json"

// Manifest is written before a shard runs anything. It has the jobs of every shard, so that any one of them can tell
// what a missing one should have run.
type Manifest struct {
	FormatVersion int `json:"formatVersion"`
	// Night is the name that the shards of one run have in common.
	Night  string    `json:"night"`
	Start  time.Time `json:"start"`
	Shard  Shard     `json:"shard"`
	Shards [][]Job   `json:"shards"`

	// dir is where it was found.
	dir string
}

// Jobs are the shard's own.
func (m Manifest) Jobs() []Job { return m.Shards[m.Shard.Index-1] }

// agrees reports whether two shards have split the same jobs in the same way.
func (m Manifest) agrees(other Manifest) bool {
	return slices.EqualFunc(m.Shards, other.Shards, func(a, b []Job) bool {
		return slices.EqualFunc(a, b, func(a, b Job) bool { return a.Name == b.Name && a.Optional == b.Optional })
	})
}

// Again reports whether a result is one of the host's making, and so worth another try.
func Again(result artifacts.Result) bool {
	return result.Complete && result.Inconclusive() && slices.ContainsFunc(result.Arms, func(a artifacts.Arm) bool { return a.Verdict == verdict.Environment })
}

const maxFile = 32 << 20

// readFile reads a manifest or a history.
func readFile[T any](path string) (content T, err error) {
	file, err := os.Open(path)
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
	case json.Unmarshal(data, &header) == nil && header.FormatVersion != artifacts.FormatVersion:
		err = fmt.Errorf("it has format version %d, and this relapse reads %d", header.FormatVersion, artifacts.FormatVersion)
	default:
		err = json.Unmarshal(data, &content)
	}
	if err != nil {
		return content, fmt.Errorf("%s: %w", path, err)
	}
	return content, nil
}
