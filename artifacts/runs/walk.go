package runs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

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
