package report

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/relapse/relapse/artifacts/runs"
	"github.com/relapse/relapse/internal/explore"
	"github.com/relapse/relapse/internal/verdict"
)

// crumb leads to a page that lists a result.
type crumb struct{ Title, Href string }

var titles = map[string]string{NightFile: "The night", IndexFile: "All results", ExplorationFile: "The exploration"}

// above has the coming pages, the index of the result's own run and the page of its exploration, the outermost first.
func above(result string, coming []string) (crumbs []crumb, err error) {
	result, _ = filepath.Abs(result) // href fails if this has.
	pages := slices.Clone(coming)
	if own := filepath.Join(filepath.Dir(result), IndexFile); isIndex(own) {
		pages = append(pages, own)
	}
	if dir := explorationOf(result); dir != "" {
		pages = append(pages, filepath.Join(dir, ExplorationFile))
	}
	for _, page := range pages {
		c := crumb{Title: titles[filepath.Base(page)]}
		if c.Href, err = href(result, page); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(crumbs, func(other crumb) bool { return other.Href == c.Href }) {
			continue
		}
		if slices.ContainsFunc(crumbs, func(other crumb) bool { return other.Title == c.Title }) {
			c.Title = "This run"
		}
		crumbs = append(crumbs, c)
	}
	return crumbs, nil
}

// isIndex is false of a file of that name which is the user's own.
func isIndex(path string) bool { return isFile(path) && CanWrite(path) == nil }

func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// explorationOf is the directory of the exploration that a result belongs to, or empty.
func explorationOf(result string) string {
	// The deepest is a confirmation, at findings/ID/NAME.
	const depth = 3
	dir, _ := filepath.Abs(result)
	for range depth {
		if dir = filepath.Dir(dir); isFile(filepath.Join(dir, explore.File)) {
			return dir
		}
	}
	return ""
}

// soundRunOf is nil unless a result is the fault arm of an exploration whose run without a fault has held.
func soundRunOf(ctx context.Context, run *runs.Run) *runs.Run {
	dir := explorationOf(run.Saved.Dir)
	if dir == "" || run.Saved.Try == "" || run.Saved.Rehearsal() || run.Saved.Tested().Verdict == verdict.Skipped {
		return nil
	}
	sound, err := runs.OpenContext(ctx, filepath.Join(dir, explore.FirstSoundRun), nil)
	if err != nil || sound.Result.Arms[0].Verdict != verdict.Held {
		return nil
	}
	return sound
}
