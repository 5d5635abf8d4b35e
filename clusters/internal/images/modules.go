package images

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/modfile"

	"github.com/relapse/relapse/internal/progress"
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
	// pins are other modules, each as path@version.
	pins []string
	// shared is true of a program that is built with the shared libraries, in place of those that it asks for.
	shared bool
	// clientFiles maps the path of a file of client-go to the text that takes its place.
	clientFiles map[string]string
	// unoptimized are patterns of packages that take long to compile, and little time to run.
	unoptimized []string
	// usual is how long the build takes on two cores.
	usual time.Duration
	// tags are for the compiler, and stamps are the NAME=VALUE of each variable that the linker sets.
	tags, stamps []string
	// staged is true of a module that replaces others by its own directories, and publishes them with v0 for its v1.
	staged bool
}

func (p goProgram) origin() string {
	if p.module == "" {
		return "relapse's own source"
	}
	if p.shared {
		return "Go module " + p.module + "@" + p.version + ", with the libraries of " + strings.Join(sharedFrom, " and ")
	}
	return "Go module " + p.module + "@" + p.version
}

func (p goProgram) entry() (name string, inputs []string) {
	inputs = slices.Concat([]string{p.module, strings.Join(p.packages, " "), p.source, platform.String()}, p.tags, p.stamps)
	if p.shared {
		inputs = append(inputs, p.origin(), fmt.Sprint(p.clientFiles))
	}
	return p.name + "-" + p.version, inputs
}

// buildProgram returns the path of the program. Any others are beside it.
func (s Source) buildProgram(ctx context.Context, p goProgram) (string, error) {
	name, inputs := p.entry()
	dir, err := s.Cache.Get(ctx, name, inputs, func(dir string) error { return p.build(ctx, dir) })
	return filepath.Join(dir, p.name), err
}

// kubernetesClient is mostly generated code, and more than half of the work of compiling a program that imports it.
var kubernetesClient = []string{"k8s.io/api/...", "k8s.io/client-go/..."}

// build fetches while other builds compile, and then takes its turn.
func (p goProgram) build(ctx context.Context, dir string) error {
	defer progress.Expect(ctx, p.usual)()
	defer announce(ctx)()
	output, packages := p.name, p.packages
	if len(packages) > 1 {
		output = "."
	} else if len(packages) == 0 {
		packages = []string{"."}
		if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte(p.source), 0o644); err != nil {
			return err
		}
	}
	steps, err := p.wrapperSteps(ctx, dir)
	if err != nil {
		return err
	}
	for _, args := range steps {
		if _, err := goTool(ctx, dir, args...); err != nil {
			return err
		}
	}
	if p.shared {
		if err := shareLibraries(ctx, dir); err != nil {
			return err
		}
	}
	if p.clientFiles != nil {
		defer func() { _ = os.RemoveAll(filepath.Join(dir, clientCopy)) }() // It only takes room.
		if err := rewriteClient(ctx, dir, p.clientFiles); err != nil {
			return err
		}
	}
	tags := "-tags=" + strings.Join(p.tags, ",")
	if _, err := goTool(ctx, dir, append([]string{"list", "-mod=mod", "-deps", tags}, packages...)...); err != nil {
		return err
	}

	// The linker strips debug information, so the compiler need not make any.
	build := []string{"build", "-mod=mod", "-trimpath", "-buildvcs=false", "-gcflags=all=-dwarf=false", tags,
		strings.Join(append([]string{"-ldflags=-s -w"}, p.stamps...), " -X "), "-o", output}
	for _, pattern := range p.unoptimized {
		build = append(build, "-gcflags="+pattern+"=-dwarf=false -N -l")
	}
	return inTurn(ctx, func() error {
		_, err := goTool(ctx, dir, append(build, packages...)...)
		return err
	})
}

// wrapperSteps are the go commands that write the wrapper module.
func (p goProgram) wrapperSteps(ctx context.Context, work string) ([][]string, error) {
	steps := [][]string{{"mod", "init", "wrapper"}}
	if p.staged {
		text, err := goModOf(ctx, work, p.module+"@"+p.version)
		edit, editErr := stagingEditOf(text, p.version)
		if err := cmp.Or(err, editErr); err != nil {
			return nil, err
		}
		steps = append(steps, edit)
	}
	if p.source != "" && p.module != "" {
		// go get would also download all that the module's own main package imports.
		steps = append(steps, []string{"mod", "edit", "-require=" + p.module + "@" + p.version})
	} else if p.module != "" {
		get := append([]string{"get"}, p.pins...)
		for _, module := range append([]string{p.module}, p.siblings...) {
			get = append(get, module+"@"+p.version)
		}
		steps = append(steps, get)
	}
	return steps, nil
}

func goModOf(ctx context.Context, work, module string) ([]byte, error) {
	dir, err := moduleDir(ctx, work, module)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, "go.mod"))
}

// stagingEditOf gives the wrapper the published form of each staging module, and the module's own defaults for Go's runtime.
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
	return s.buildProgram(ctx, goProgram{name: "etcdctl", module: module, version: "v3.6.5", packages: []string{module}, usual: 40 * time.Second})
}
