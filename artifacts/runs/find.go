package runs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/evidence"
)

// ScratchPrefix begins the name of a directory in which a result is being copied, and which holds no result of its own.
const ScratchPrefix = ".bundle-"

var arms = evidence.Arms()

// Find lists the result directories at or below dir, each once, in the order of their names. It includes what is left
// of a result, and a link that no longer leads to one, so that Open can say what is wrong with them.
func Find(dir string) (found []string, err error) {
	broken, err := walk(dir, func(dir string, entries []fs.DirEntry) ([]fs.DirEntry, error) {
		if !isResult(dir, entries) {
			return entries, nil
		}
		found = append(found, dir)
		return withoutArms(entries), nil
	})
	if err == nil && len(found) == 0 {
		return nil, fmt.Errorf("%s has no %s: give the directory of a scenario, of a run, or $ARTIFACTS", dir, artifacts.ResultFile)
	}
	// Other tools' artifacts are full of broken links. One counts if it stands where a run would, and is not named as a file.
	broken = slices.DeleteFunc(broken, func(link string) bool {
		parent := filepath.Dir(link)
		return fileName.MatchString(link) || parent != filepath.Clean(dir) &&
			!slices.ContainsFunc(found, func(result string) bool { return strings.HasPrefix(result, parent+"/") })
	})
	found = append(found, broken...)
	slices.SortFunc(found, byName)
	return found, err
}

var fileName = regexp.MustCompile(`\.[a-z]+$`)

func byName(a, b string) int {
	return slices.Compare(strings.Split(filepath.Clean(a), "/"), strings.Split(filepath.Clean(b), "/"))
}

// HasResults reports whether Find would find any.
func HasResults(dir string) bool {
	found, _ := Find(dir)
	return len(found) > 0
}

// FindFiles lists the files of one name that lie beside results, or above them. It looks no further down than one.
func FindFiles(dir, name string) (found []string, err error) {
	_, err = walk(dir, func(dir string, entries []fs.DirEntry) ([]fs.DirEntry, error) {
		path := filepath.Join(dir, name)
		switch info, err := os.Stat(path); {
		case !has(entries, name) || err == nil && info.IsDir():
			if isResult(dir, entries) {
				return withoutArms(entries), nil
			}
			return entries, nil
		case err != nil:
			return nil, err
		case !info.Mode().IsRegular():
			return nil, fmt.Errorf("%s: %w", path, errIrregular)
		}
		found = append(found, path)
		return nil, nil
	})
	slices.SortFunc(found, byName)
	return found, err
}

func has(entries []fs.DirEntry, name string) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
}

func withoutArms(entries []fs.DirEntry) []fs.DirEntry {
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return slices.Contains(arms, e.Name()) })
}

// isResult also knows one that has lost its result.json. A scenario file by itself may be anyone's.
func isResult(dir string, entries []fs.DirEntry) bool {
	if has(entries, artifacts.ResultFile) || has(entries, artifacts.ScenarioFile) && has(entries, "report.html") {
		return true
	}
	return slices.ContainsFunc(arms, func(arm string) bool {
		return has(entries, arm) && slices.ContainsFunc([]string{evidence.RecordFile, evidence.TimelineFile, artifacts.SealFile}, func(name string) bool {
			_, err := os.Lstat(filepath.Join(dir, arm, name))
			return err == nil
		})
	})
}

// visitor is given a directory's entries, and returns those to look into.
type visitor func(dir string, entries []fs.DirEntry) ([]fs.DirEntry, error)

type walker struct {
	visit visitor
	// seen has the directories by their RealPath.
	seen map[string]bool
	// links wait until all else has been seen, so that a directory goes by its own name where it can.
	links []string
}

// walk visits each directory at or below root once, also behind links. It returns the links that lead nowhere.
func walk(root string, visit visitor) (broken []string, err error) {
	w := walker{visit: visit, seen: map[string]bool{}}
	err = w.enter(root, RealPath(root))
	for i := 0; i < len(w.links) && err == nil; i++ {
		link := w.links[i]
		target := RealPath(link)
		switch info, statErr := os.Stat(link); {
		case errors.Is(statErr, syscall.ELOOP):
		case statErr != nil:
			broken = append(broken, link)
		// A link to a directory above itself is a loop, and the way round it may take in the whole disk.
		case info.IsDir() && !strings.HasPrefix(RealPath(filepath.Dir(link)), strings.TrimSuffix(target, "/")+"/"):
			err = w.enter(link, target)
		}
	}
	return broken, err
}

func (w *walker) enter(dir, realPath string) error {
	if w.seen[realPath] {
		return nil
	}
	w.seen[realPath] = true
	entries, err := os.ReadDir(dir)
	if err == nil {
		entries, err = w.visit(dir, entries)
	}
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case err != nil:
			return err
		case entry.Type() == fs.ModeSymlink:
			w.links = append(w.links, path)
		case entry.IsDir() && !strings.HasPrefix(entry.Name(), ScratchPrefix):
			err = w.enter(path, filepath.Join(realPath, entry.Name()))
		}
	}
	return err
}

// RealPath is the same for all the names of a directory. A path that leads nowhere stands for itself.
func RealPath(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		path = whole
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
