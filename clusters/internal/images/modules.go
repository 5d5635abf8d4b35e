package images

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// goProgram is a program built from its upstream Go module.
//
// It is built from a wrapper module, because go install refuses modules that have replace lines.
type goProgram struct {
	name, module, version string
	// packages are main packages. Of several, each program gets its package's name. Without any, source is one.
	packages []string
	source   string
	// siblings are modules that are taken at the same version.
	siblings []string
	// tags are for the compiler, and stamps are the NAME=VALUE of each variable that the linker sets.
	tags, stamps []string
	// staged is true of a module that replaces others by its own directories, and publishes them with v0 for its v1.
	staged bool
}

func (p goProgram) origin() string {
	if p.module == "" {
		return "relapse's own source"
	}
	return "Go module " + p.module + "@" + p.version
}

func (p goProgram) entry() (name string, inputs []string) {
	return p.name + "-" + p.version, slices.Concat([]string{p.module, strings.Join(p.packages, " "), p.source, platform.String()}, p.tags, p.stamps)
}

// buildProgram returns the path of the program. Any others are beside it.
func (s Source) buildProgram(ctx context.Context, p goProgram) (string, error) {
	name, inputs := p.entry()
	dir, err := s.Cache.Get(ctx, name, inputs, func(dir string) error { return p.build(ctx, dir) })
	return filepath.Join(dir, p.name), err
}

func (p goProgram) build(ctx context.Context, dir string) error {
	steps := [][]string{{"mod", "init", "wrapper"}}
	if p.staged {
		edit, err := p.stagingEdit(ctx, dir)
		if err != nil {
			return err
		}
		steps = append(steps, edit)
	}
	if p.module != "" {
		get := []string{"get"}
		for _, module := range append([]string{p.module}, p.siblings...) {
			get = append(get, module+"@"+p.version)
		}
		steps = append(steps, get)
	}
	output, packages := p.name, p.packages
	if len(packages) > 1 {
		output = "."
	} else if len(packages) == 0 {
		packages = []string{"."}
		if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte(p.source), 0o644); err != nil {
			return err
		}
	}
	// The linker strips debug information, so the compiler need not make any.
	build := []string{"build", "-mod=mod", "-trimpath", "-buildvcs=false", "-gcflags=all=-dwarf=false", "-tags=" + strings.Join(p.tags, ","),
		strings.Join(append([]string{"-ldflags=-s -w"}, p.stamps...), " -X "), "-o", output}
	for _, args := range append(steps, append(build, packages...)) {
		if _, err := goTool(ctx, dir, args...); err != nil {
			return err
		}
	}
	return nil
}

// stagingEdit gives the wrapper the published form of each staging module, and the module's own defaults for Go's runtime.
func (p goProgram) stagingEdit(ctx context.Context, work string) ([]string, error) {
	dir, err := moduleDir(ctx, work, p.module+"@"+p.version)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	if err != nil {
		return nil, err
	}
	return stagingEditOf(text, p.version)
}

func stagingEditOf(goMod []byte, version string) ([]string, error) {
	file, err := modfile.Parse("go.mod", goMod, nil)
	if err != nil {
		return nil, err
	}
	edit := []string{"mod", "edit"}
	for _, replace := range file.Replace {
		to := replace.New
		if to.Version == "" {
			to.Path, to.Version = replace.Old.Path, "v0"+strings.TrimPrefix(version, "v1")
		}
		edit = append(edit, "-replace="+replace.Old.Path+"="+to.String())
	}
	for _, setting := range file.Godebug {
		edit = append(edit, "-godebug="+setting.Key+"="+setting.Value)
	}
	return edit, nil
}

// moduleDir downloads a module, given as path@version, and returns where its files are. work takes the go tool's own.
func moduleDir(ctx context.Context, work, module string) (string, error) {
	out, err := goTool(ctx, work, "mod", "download", "-json", module)
	var download struct{ Dir, Error string }
	if decodeErr := json.Unmarshal(out, &download); download.Error != "" {
		return "", errors.New(download.Error)
	} else if err != nil || decodeErr != nil {
		return "", cmp.Or(err, decodeErr)
	}
	return download.Dir, nil
}

// Etcdctl returns the path of etcd's own client. One release of it serves every member that kubeadm sets up.
func (s Source) Etcdctl(ctx context.Context) (string, error) {
	const module = "go.etcd.io/etcd/etcdctl/v3"
	return s.buildProgram(ctx, goProgram{name: "etcdctl", module: module, version: "v3.6.5", packages: []string{module}})
}
