// Package bundle turns saved runs into what a bug report takes: a text to paste and an archive to attach.
package bundle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/steps"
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
	text := b.text(copied, provoked, recipe)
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
