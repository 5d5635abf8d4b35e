package images

import (
	"archive/tar"
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/release"
)

var (
	runtimePrograms = []string{"containerd", "runc"}
	// nodePath is in the order in which a node looks for a program.
	nodePath      = []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin"}
	sharedLibrary = regexp.MustCompile(`^(/usr)?/lib/[^/]+-linux-gnu/[^/]+\.so[.\d]*$`)
)

// runtimeComponents describes the containerd and runc of a node image. It asks the programs, since those of kind's
// images belong to no package, and their build information need not have a version.
func (s Source) runtimeComponents(ctx context.Context, image v1.Image, source string) (components []release.Component, err error) {
	id, err := image.ConfigName()
	if err != nil {
		return nil, err
	}
	components, _, err = cache.Value(ctx, s.Cache, "runtime-versions", []string{id.String(), source}, func(dir string) (found []release.Component, err error) {
		work := filepath.Join(dir, "work")
		programs, err := extractRuntime(image, work)
		if err != nil {
			return nil, err
		}
		for _, program := range programs {
			c := release.Component{Name: filepath.Base(program), Source: source}
			if c.Digest, err = release.Digest(program); err != nil {
				return nil, err
			}
			if c.Version, err = askVersion(ctx, program, filepath.Join(work, "lib")); ctx.Err() != nil {
				return nil, ctx.Err()
			} else if err != nil {
				// It may still run on a node, and its digest still tells it from others.
				c.Version = "unknown"
				s.Cache.Progress.Printf("set-up: the node's %s does not tell its version on this host: %v", c.Name, err)
			}
			found = append(found, c)
		}
		return found, os.RemoveAll(work)
	})
	return components, err
}

// extractRuntime returns the paths of those of runtimePrograms that an image has. Its libraries go to dir/lib.
func extractRuntime(image v1.Image, dir string) (programs []string, err error) {
	flat := mutate.Extract(image)
	defer func() { _ = flat.Close() }()
	err = archive.Walk(flat, func(header *tar.Header, content io.Reader) error {
		name := path.Join("/", header.Name)
		library := filepath.Join(dir, "lib", path.Base(name))
		switch regular := header.Typeflag == tar.TypeReg; {
		case regular && slices.Contains(runtimePrograms, path.Base(name)) && slices.Contains(nodePath, path.Dir(name)):
			return writeProgram(filepath.Join(dir, name), content)
		case regular && sharedLibrary.MatchString(name):
			return writeProgram(library, content)
		case header.Typeflag == tar.TypeSymlink && sharedLibrary.MatchString(name):
			// A link that does not get made shows as a missing library, if the library is needed at all.
			_ = errors.Join(os.MkdirAll(filepath.Dir(library), 0o755), os.Symlink(path.Base(header.Linkname), library))
		}
		return nil
	})
	for _, program := range runtimePrograms {
		for _, bin := range nodePath {
			if _, err := os.Stat(filepath.Join(dir, bin, program)); err == nil {
				programs = append(programs, filepath.Join(dir, bin, program))
				break
			}
		}
	}
	return programs, err
}

// askVersion runs a program with its image's own loader and libraries, as the host's may be older or missing.
func askVersion(ctx context.Context, program, libraries string) (string, error) {
	args := []string{program, "--version"}
	if loader := loaderOf(program); loader != "" {
		args = append([]string{filepath.Join(libraries, path.Base(loader)), "--library-path", libraries}, args...)
	}
	out, err := command.Output(command.New(ctx, args[0], args[1:]...))
	if err != nil {
		return "", err
	}
	// These begin "containerd MODULE VERSION" and "runc version VERSION".
	words := strings.Fields(string(out))
	if len(words) < 3 {
		return "", fmt.Errorf("it says %q", out)
	}
	return words[2], nil
}

// loaderOf is empty for a program that needs none.
func loaderOf(program string) string {
	file, err := elf.Open(program)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(segment.Open()) // A program that is cut short fails when it is run.
			return string(bytes.TrimRight(name, "\x00"))
		}
	}
	return ""
}
