package bundle

import (
	"archive/tar"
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
	"github.com/relapse/relapse/internal/verdict"
)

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
