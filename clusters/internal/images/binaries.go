package images

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/relapse/relapse/clusters/internal/debian"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/release"
)

//go:embed files/pause.go.txt
var pauseSource string

// CheckBuildTools says what to install if images cannot be built on this host.
func CheckBuildTools() error {
	_, err := debian.Missing(debian.Mmdebstrap)
	return errors.Join(err, needTool("go"), needTool("micromamba"))
}

func needTool(name string) error {
	if _, err := exec.LookPath(name); err != nil {
		return fmt.Errorf("%s is not on PATH: install it, or make a registry with kind's node images reachable", name)
	}
	return nil
}

// kubernetesBinaries returns a directory with every binary of a release, from conda-forge.
func (s Source) kubernetesBinaries(ctx context.Context, version release.Version) (string, error) {
	dir, err := s.Cache.Get(ctx, "kubernetes-"+version.String(), []string{platform.String()}, func(dir string) error {
		if err := needTool("micromamba"); err != nil {
			return err
		}
		work := filepath.Join(dir, "work")
		args := []string{"create", "--quiet", "--yes", "--root-prefix", work, "--prefix", filepath.Join(work, "env"),
			"--override-channels", "--channel", "conda-forge", "--no-deps"}
		for _, part := range []string{"server", "node", "client"} {
			args = append(args, "kubernetes-"+part+"=="+strings.TrimPrefix(version.String(), "v"))
		}
		cmd := command.New(ctx, "micromamba", args...)
		// Otherwise it notes the environment in the user's home.
		cmd.Env = append(cmd.Env, "MAMBA_REGISTER_ENVS=false", "XDG_CACHE_HOME="+work)
		if err := command.RunGroup(cmd, syscall.SIGKILL); err != nil {
			return fmt.Errorf("conda-forge may not have Kubernetes %s (micromamba search -c conda-forge kubernetes-server lists what it has): %w", version, err)
		}
		return errors.Join(os.Rename(filepath.Join(work, "env", "bin"), filepath.Join(dir, "bin")), os.RemoveAll(work))
	})
	return filepath.Join(dir, "bin"), err
}

// goProgram is a program built from its upstream Go module.
//
// It is built from a wrapper module, because go install refuses modules that have replace lines.
type goProgram struct {
	name, module, version string
	// pkg is the main package. If it is empty, source is.
	pkg, source string
	// siblings are modules that are taken at the same version.
	siblings []string
}

func (p goProgram) origin() string {
	if p.module == "" {
		return "relapse's own source"
	}
	return "Go module " + p.module + "@" + p.version
}

func (s Source) buildProgram(ctx context.Context, p goProgram) (string, error) {
	inputs := []string{p.module, p.pkg, p.source, platform.String()}
	dir, err := s.Cache.Get(ctx, p.name+"-"+p.version, inputs, func(dir string) error {
		steps := [][]string{{"mod", "init", "wrapper"}}
		if p.module != "" {
			get := []string{"get"}
			for _, module := range append([]string{p.module}, p.siblings...) {
				get = append(get, module+"@"+p.version)
			}
			steps = append(steps, get)
		}
		pkg := p.pkg
		if pkg == "" {
			pkg = "."
			if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte(p.source), 0o644); err != nil {
				return err
			}
		}
		// The linker strips debug information, so the compiler need not make any.
		steps = append(steps, []string{"build", "-mod=mod", "-trimpath", "-buildvcs=false", "-gcflags=all=-dwarf=false", "-ldflags=-s -w", "-o", p.name, pkg})
		for _, args := range steps {
			if _, err := goTool(ctx, dir, args...); err != nil {
				return err
			}
		}
		return nil
	})
	return filepath.Join(dir, p.name), err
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

var (
	crictl = goProgram{name: "crictl", module: "sigs.k8s.io/cri-tools", version: "v1.34.0", pkg: "sigs.k8s.io/cri-tools/cmd/crictl"}
	pause  = goProgram{name: "pause", version: "stand-in", source: pauseSource}
)

// etcd is the server that an image tag such as 3.5.21-0 stands for.
func etcd(tag string) goProgram {
	const module = "go.etcd.io/etcd/server/v3"
	version, _, _ := strings.Cut(tag, "-")
	return goProgram{name: "etcd", module: module, version: "v" + version, pkg: module}
}

// coreDNS has only the plugins that kubeadm's Corefile names. The others bring in the SDKs of three clouds.
func coreDNS(tag string) goProgram {
	const module = "github.com/coredns/coredns"
	var source strings.Builder
	fmt.Fprintf(&source, "package main\n\nimport %q\n", module+"/coremain")
	for _, plugin := range strings.Fields("cache errors forward health kubernetes loadbalance log loop metrics ready reload") {
		fmt.Fprintf(&source, "import _ %q\n", module+"/plugin/"+plugin)
	}
	source.WriteString("\nfunc main() { coremain.Run() }\n")
	return goProgram{name: "coredns", module: module, version: tag, source: source.String()}
}

// Etcdctl returns the path of etcd's own client. One release of it serves every member that kubeadm sets up.
func (s Source) Etcdctl(ctx context.Context) (string, error) {
	const module = "go.etcd.io/etcd/etcdctl/v3"
	return s.buildProgram(ctx, goProgram{name: "etcdctl", module: module, version: "v3.6.5", pkg: module})
}
