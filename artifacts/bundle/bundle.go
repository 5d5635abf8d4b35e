// Package bundle turns saved runs into what a bug report takes: a text to paste and an archive to attach.
package bundle

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/artifacts/report"
	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/steps"
	"github.com/relapse/relapse/internal/verdict"
)

const (
	textSuffix, archiveSuffix = ".md", ".tar.gz"
	textFile                  = "bug-report.md"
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
	bundles := group(all)
	baseOf := func(b bundle) string { return filepath.Join(cmp.Or(output, b.shown.Saved.Dir), b.name) }
	for _, b := range bundles {
		err = errors.Join(err, artifacts.CanReplace(baseOf(b)+textSuffix, isOwnText), artifacts.CanReplace(baseOf(b)+archiveSuffix, isOwnArchive))
	}
	if err != nil {
		return nil, err
	}
	for _, b := range bundles {
		base := baseOf(b)
		if err := b.write(ctx, base); err != nil {
			return paths, fmt.Errorf("bundling %s: %w", b.shown.Saved.Dir, err)
		}
		paths = append(paths, base+textSuffix, base+archiveSuffix)
	}
	return paths, nil
}

func (b bundle) write(ctx context.Context, base string) (err error) {
	if err := os.MkdirAll(filepath.Dir(base), 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(base), runs.ScratchPrefix)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	staged := artifacts.Dir(scratch).Sub(b.name)
	copied, err := b.stage(ctx, staged)
	if err != nil {
		return err
	}
	// The steps come from the copy, which has been redacted. To redact them in turn would change what they do.
	// The arms' verdicts tell of a record that cannot be read.
	provoked, _ := copied.Record(copied.Saved.Tested().Name)
	remedied, _ := copied.Record(evidence.Recovery)
	plan, err := copied.Plan.WithMasks()
	if err != nil {
		return err
	}
	recipe := newRecipe(plan, steps.Masks{Older: !copied.Sealed()}, provoked, remedied)
	recipe.failed = failedStep(b.shown.Result.Tested(), provoked)
	text := b.text(copied, recipe)
	for name, script := range recipe.scripts() {
		err = errors.Join(err, os.WriteFile(filepath.Join(string(staged), name), []byte(script), 0o644))
	}
	if err := errors.Join(err, os.WriteFile(filepath.Join(string(staged), textFile), []byte(text), 0o644)); err != nil {
		return err
	}
	if err := artifacts.Replace(base+archiveSuffix, isOwnArchive, func(out io.Writer) error { return pack(ctx, scratch, out) }); err != nil {
		return err
	}
	return artifacts.ReplaceWith(base+textSuffix, isOwnText, []byte(text))
}

// stage copies the evidence, writes its page and returns the copy.
func (b bundle) stage(ctx context.Context, to artifacts.Dir) (*runs.Run, error) {
	arms := map[string]artifacts.Evidence{}
	for _, arm := range b.shown.Saved.Arms {
		arms[arm.Name] = artifacts.Evidence{Dir: to.Sub(arm.Name), Matcher: verdict.NewMatcher(b.shown.Plan)}
	}
	err := fs.WalkDir(b.shown.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		top, _, _ := strings.Cut(name, "/")
		switch {
		case err != nil || name == ".":
			return err
		case !slices.Contains(append(evidence.Arms(), artifacts.ResultFile, artifacts.ScenarioFile), top):
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case !entry.Type().IsRegular():
			return nil
		}
		return errors.Join(ctx.Err(), b.copyFile(name, to, arms))
	})
	for name, arm := range arms {
		if _, missing := os.Stat(string(arm.Dir)); missing == nil && !b.shown.Sealed() {
			err = errors.Join(err, to.Sub(name).WriteJSON(evidence.MatchesFile, arm.Matcher.Matches()))
		}
	}
	for i, run := range b.runs {
		if run != b.shown {
			err = errors.Join(err, to.WriteJSON(fmt.Sprintf("other-runs/%d.json", i+1), run.Result))
		}
	}
	if err != nil {
		return nil, err
	}
	copied, err := runs.OpenContext(ctx, string(to), nil)
	if err == nil {
		_, err = report.Write(ctx, copied)
	}
	return copied, err
}

// copyFile keeps sealed evidence as it is, or its seal would break. The release that saved other evidence masked less,
// and a file that was added or changed since its seal may never have been masked.
func (b bundle) copyFile(name string, to artifacts.Dir, arms map[string]artifacts.Evidence) error {
	file, err := b.shown.Files.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	doubted := func(d artifacts.Damage) bool {
		arm, isSeal := strings.CutSuffix(d.File, "/"+artifacts.SealFile)
		return d.File == name || isSeal && strings.HasPrefix(name, arm+"/")
	}
	switch arm, inArm, _ := strings.Cut(name, "/"); {
	case b.shown.Sealed() && !slices.ContainsFunc(b.shown.Damage, doubted):
	case name == artifacts.ScenarioFile:
		_, err := to.WriteScenario(b.shown.Plan)
		return err
	case name == artifacts.ResultFile:
		return to.WriteJSON(name, b.shown.Saved)
	default:
		return arms[arm].Import(inArm, file)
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

func pack(ctx context.Context, dir string, out io.Writer) error {
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(runs.Files(ctx, dir)), archive.Close(), compressed.Close())
}

// Every release has had these in its text. The first alone is also in any report on Kubernetes' form.
const (
	happenedHeading = "### What happened?"
	ownLink         = "[relapse](https://github.com/relapse/relapse)"
	lastWords       = "`relapse check` judges it again with no cluster."
)

func isOwnText(old io.Reader) bool {
	text, err := io.ReadAll(io.LimitReader(old, 32<<20))
	return err == nil && !slices.ContainsFunc([]string{happenedHeading, ownLink, lastWords}, func(own string) bool { return !bytes.Contains(text, []byte(own)) })
}

// isOwnArchive goes by the first file, which is the text since pack takes them in the order of their names.
func isOwnArchive(old io.Reader) bool {
	unzipped, err := gzip.NewReader(old)
	if err != nil {
		return false
	}
	archive := tar.NewReader(unzipped)
	header, err := archive.Next()
	if err == nil && header.Typeflag == tar.TypeDir {
		header, err = archive.Next()
	}
	return err == nil && path.Base(header.Name) == textFile && isOwnText(archive)
}
