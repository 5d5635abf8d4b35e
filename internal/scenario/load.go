package scenario

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

const fileName = "scenario.yaml"

// Load parses a file, or the scenario.yaml or else the rehearsal.yaml in a directory.
func Load(path string) (*Scenario, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		rehearses := !exists(filepath.Join(path, fileName)) && exists(filepath.Join(path, RehearsalFile))
		path = filepath.Join(path, Either(rehearses, RehearsalFile, fileName))
	}
	data, err := readBounded(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s, err := Parse(path, data)
	if err != nil {
		return nil, err
	}
	for i := range s.Plans {
		if dir := s.Plans[i].Dir; !filepath.IsAbs(dir) {
			s.Plans[i].Dir = filepath.Join(filepath.Dir(path), dir)
		}
	}
	return s, nil
}

// readBounded reads just enough for Parse to see that a file is too large.
func readBounded(path string) ([]byte, error) {
	// Opening a FIFO blocks until it has a writer, so look first.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxBytes+1))
}

// Catalogue parses NAME/scenario.yaml and NAME/README.md for each directory of fsys, sorted by name.
func Catalogue(fsys fs.FS) ([]*Scenario, error) {
	entries, err := fs.ReadDir(fsys, ".")
	if err != nil {
		return nil, fmt.Errorf("list the catalogue: %w", err)
	}
	var catalogue []*Scenario
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		s, err := builtIn(fsys, entry.Name())
		if err != nil {
			return nil, err
		}
		catalogue = append(catalogue, s)
	}
	return catalogue, nil
}

func builtIn(fsys fs.FS, directory string) (*Scenario, error) {
	file := path.Join(directory, fileName)
	data, err := fs.ReadFile(fsys, file)
	if err != nil {
		return nil, err
	}
	s, err := Parse(file, data)
	if err != nil {
		return nil, err
	}
	if s.Name != directory {
		return nil, fmt.Errorf("%s: name %q must equal its directory, %q", file, s.Name, directory)
	}
	readme, err := fs.ReadFile(fsys, path.Join(directory, "README.md"))
	if err != nil {
		return nil, err
	}
	s.Readme = string(readme)
	return s, nil
}
