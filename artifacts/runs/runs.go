// Package runs opens saved result directories and judges them again. It needs no cluster and changes nothing.
package runs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/scenario"
	_ "github.com/relapse/relapse/internal/steps" // A saved scenario is read with the registered steps.
)

// Run is one result directory.
type Run struct {
	Plan scenario.Plan
	// Saved is result.json, and Result the same with each arm judged again by Plan.
	Saved, Result artifacts.Result
	// Files cannot reach outside the directory, which may have come from a stranger.
	Files fs.FS
	// Damage lists the files of the arms that are not as the run left them.
	Damage []artifacts.Damage
}

// Open reads a result directory. With an edited scenario, it is judged by that in place of its own.
func Open(dir string, edited *scenario.Scenario) (*Run, error) {
	return OpenContext(context.Background(), dir, edited)
}

// OpenContext is Open for as long as ctx lasts. After that the run's Files cannot be read either.
func OpenContext(ctx context.Context, dir string, edited *scenario.Scenario) (*Run, error) {
	r, err := read(ctx, dir)
	if err == nil && edited != nil {
		err = r.adopt(edited)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	r.inspect()
	r.judge()
	// Reads that were cancelled would pass for damage.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return r, nil
}

func read(ctx context.Context, dir string) (*Run, error) {
	r := &Run{Files: Files(ctx, dir)}
	if _, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("it leads nowhere, so a result may be missing: %w", err)
	}
	data, err := readBounded(r.Files, artifacts.ResultFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("it has no %s, so it cannot be judged: %w", artifacts.ResultFile, err)
	} else if err != nil {
		return nil, err
	}
	var header struct{ FormatVersion int }
	if json.Unmarshal(data, &header) == nil && header.FormatVersion > artifacts.FormatVersion {
		return nil, fmt.Errorf("it has format version %d, and this relapse reads up to %d: use a newer one", header.FormatVersion, artifacts.FormatVersion)
	}
	if err := json.Unmarshal(data, &r.Saved); err != nil {
		return nil, fmt.Errorf("%s: %w", artifacts.ResultFile, err)
	}
	named := func(arm artifacts.Arm, name string) bool { return arm.Name == name }
	if !slices.EqualFunc(r.Saved.Arms, scenario.Plan{Rehearsal: r.Saved.Rehearsal()}.Arms(), named) || len(r.Saved.Kubernetes) == 0 {
		return nil, fmt.Errorf("%s is not a result of relapse: it lacks the arms or the versions", artifacts.ResultFile)
	}
	if data, err = readBounded(r.Files, artifacts.ScenarioFile); err != nil {
		return nil, err
	}
	if r.Sealed() && artifacts.Digest(data) != r.Saved.ScenarioDigest {
		return nil, fmt.Errorf("%s was cut short or changed after the run: restore it, and give an edited copy to check --scenario", artifacts.ScenarioFile)
	}
	plan, err := r.parse(data)
	if err != nil {
		return nil, err
	}
	if plan.Rehearsal != r.Saved.Rehearsal() {
		return nil, fmt.Errorf("%s and %s are not of one kind", artifacts.ResultFile, artifacts.ScenarioFile)
	}
	r.Saved.ID, r.Saved.Dir = plan.ID(), dir
	// The environment may have replaced the file's versions.
	to := ""
	if plan.Hops || len(r.Saved.Kubernetes) == 2 && len(plan.Targets()) == 1 {
		to = strings.Join(r.Saved.Kubernetes[1:], ",")
	}
	r.Plan, err = plan.WithVersions(r.Saved.Kubernetes[0], to)
	return r, err
}

// Sealed reports whether the result is of a release that seals what it saves.
func (r *Run) Sealed() bool { return r.Saved.ScenarioDigest != "" }

// parse reads the case that ran from a scenario as it is saved.
func (r *Run) parse(source []byte) (scenario.Plan, error) {
	if !r.Sealed() {
		// Those releases masked the text, and YAML would take the mask of a token for a list.
		source = bytes.ReplaceAll(source, []byte(redact.Mask), []byte(redact.OlderMask))
	}
	s, err := scenario.ParseSaved(artifacts.ScenarioFile, source)
	if err != nil {
		return scenario.Plan{}, err
	}
	return r.caseOf(s)
}

func (r *Run) caseOf(s *scenario.Scenario) (scenario.Plan, error) {
	i := slices.IndexFunc(s.Plans, func(p scenario.Plan) bool { return p.Case == r.Saved.Case })
	if i < 0 && len(s.Plans) > 1 {
		return scenario.Plan{}, fmt.Errorf("the scenario has no case %q, which is the one that ran", r.Saved.Case)
	}
	return s.Plans[max(i, 0)], nil
}

// Record reads what an arm did. It is empty for one that got no further than its first step.
func (r *Run) Record(arm string) (record evidence.Record, err error) {
	data, err := readBounded(r.Files, arm+"/"+evidence.RecordFile)
	if errors.Is(err, fs.ErrNotExist) {
		return record, nil
	} else if err != nil {
		return record, err
	}
	return record, json.Unmarshal(data, &record)
}

// confined is a directory whose links cannot lead out of it. It opens only regular files and directories, since a FIFO
// or a device may never answer. Reading fails once ctx has ended, which stops all that works through a large result.
type confined struct {
	ctx context.Context
	dir string
}

// Files reads a directory as a Run's Files do.
func Files(ctx context.Context, dir string) fs.FS { return confined{ctx, dir} }

var errIrregular = errors.New("not a regular file")

func (c confined) Open(name string) (fs.File, error) {
	if err := c.ctx.Err(); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	if info, err := root.Stat(name); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errIrregular}
	}
	// A FIFO that has taken the file's place since then must not block either.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return cancellable{file, c.ctx}, nil
}

type cancellable struct {
	fs.ReadDirFile
	ctx context.Context
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.ReadDirFile.Read(p)
}

// maxRead bounds each file that is read whole.
const maxRead = 32 << 20

func readBounded(files fs.FS, name string) ([]byte, error) {
	return logs.ReadFile(files, name, maxRead)
}
