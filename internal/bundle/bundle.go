// Package bundle turns saved runs into what a bug report takes: a text to paste and an archive to attach.
package bundle

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/artifacts"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/report"
	"github.com/relapse/relapse/internal/runs"
	"github.com/relapse/relapse/internal/verdict"
)

const (
	textSuffix, archiveSuffix = ".md", ".tar.gz"
	textFile, scriptFile      = "bug-report.md", "steps.sh"
)

// bundle is the runs of one plan.
type bundle struct {
	name  string
	runs  []*runs.Run
	shown *runs.Run
}

// Write makes a text and an archive for each plan that was run, and returns their paths. They go into output, or else
// into the directory of the run that they show.
func Write(ctx context.Context, all []*runs.Run, output string) (paths []string, err error) {
	for _, b := range group(all) {
		base := filepath.Join(cmp.Or(output, b.shown.Saved.Dir), b.name)
		if err := b.write(ctx, base); err != nil {
			return paths, fmt.Errorf("bundling %s: %w", b.shown.Saved.Dir, err)
		}
		paths = append(paths, base+textSuffix, base+archiveSuffix)
	}
	return paths, nil
}

func group(all []*runs.Run) (bundles []bundle) {
	// A run that is there twice, as in a bundle that was unpacked beside it, counts once.
	all = slices.SortedStableFunc(slices.Values(all), func(a, b *runs.Run) int { return a.Saved.Start.Compare(b.Saved.Start) })
	all = slices.CompactFunc(all, func(a, b *runs.Run) bool { return a.Saved.Start.Equal(b.Saved.Start) && a.Saved.ID == b.Saved.ID })
	named := map[string]int{}
	for _, run := range all {
		i := slices.IndexFunc(bundles, func(b bundle) bool { return same(b.shown, run) })
		if i < 0 {
			name := run.Plan.ID()
			if named[name]++; named[name] > 1 {
				name = fmt.Sprintf("%s-%d", name, named[name])
			}
			i, bundles = len(bundles), append(bundles, bundle{name: name, shown: run})
		}
		if bundles[i].runs = append(bundles[i].runs, run); merit(run) >= merit(bundles[i].shown) {
			bundles[i].shown = run
		}
	}
	return bundles
}

// same reports whether two runs are of one plan and of the same builds. One that got no cluster has none.
func same(a, b *runs.Run) bool {
	own, other := a.Saved.Components, b.Saved.Components
	return a.Plan.Describe() == b.Plan.Describe() && (own == nil || other == nil || slices.Equal(own, other))
}

// merit ranks runs by what they can show a maintainer.
func merit(run *runs.Run) (score int) {
	for _, good := range []bool{run.Result.Arms[fault].Verdict == verdict.Reproduced, run.Result.AsExpected, run.Result.Complete, run.Saved.Components != nil} {
		if score *= 2; good {
			score++
		}
	}
	return score
}

func (b bundle) write(ctx context.Context, base string) (err error) {
	// The arms' verdicts tell of a record that cannot be read.
	provoked, _ := b.shown.Record(evidence.Fault)
	remedied, _ := b.shown.Record(evidence.Recovery)
	recipe := newRecipe(b.shown.Plan, provoked, remedied)
	text := []byte(b.text(recipe))

	if err := os.MkdirAll(filepath.Dir(base), 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(base), ".bundle-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	content := filepath.Join(scratch, "content")
	staged := artifacts.Dir(content).Sub(b.name)
	if err := b.stage(ctx, staged); err != nil {
		return err
	}
	if script, ok := recipe.script(); ok {
		err = staged.Write(scriptFile, []byte(script))
	}
	archive, whole := filepath.Join(scratch, "archive"), filepath.Join(scratch, "text")
	if err := errors.Join(err, staged.Write(textFile, text), pack(content, archive), os.WriteFile(whole, text, 0o644)); err != nil {
		return err
	}
	return errors.Join(os.Rename(archive, base+archiveSuffix), os.Rename(whole, base+textSuffix))
}

// stage copies the evidence, and writes its page.
func (b bundle) stage(ctx context.Context, to artifacts.Dir) error {
	err := fs.WalkDir(b.shown.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		top, _, _ := strings.Cut(name, "/")
		switch {
		case err != nil || name == ".":
			return err
		case !slices.Contains([]string{artifacts.ResultFile, artifacts.ScenarioFile, evidence.Control, evidence.Fault, evidence.Recovery}, top):
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case !entry.Type().IsRegular():
			return nil
		}
		return errors.Join(ctx.Err(), b.copyFile(name, to))
	})
	for i, run := range b.runs {
		if run != b.shown {
			err = errors.Join(err, to.WriteJSON(fmt.Sprintf("other-runs/%d.json", i+1), run.Result))
		}
	}
	if err != nil {
		return err
	}
	copied, err := runs.OpenContext(ctx, string(to), nil)
	if err == nil {
		_, err = report.Write(ctx, copied)
	}
	return err
}

// copyFile keeps sealed evidence as it is, or its seal would break. The release that saved other evidence masked less.
func (b bundle) copyFile(name string, to artifacts.Dir) error {
	file, err := b.shown.Files.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if !b.shown.Sealed() {
		return to.CopyLog(name, file)
	}
	path := filepath.Join(string(to), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	copied, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, file)
	return errors.Join(err, copied.Close())
}

func pack(dir, name string) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(file)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), compressed.Close(), file.Close())
}
