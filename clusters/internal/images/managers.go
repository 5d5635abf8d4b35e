package images

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/relapse/relapse/clusters/internal/together"
	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/release"
)

const (
	clusterAPI     = "sigs.k8s.io/cluster-api"
	clusterAPITest = clusterAPI + "/test"
	// coreMovedMinor is the first release line that has the core manager in a directory, and the API in a module.
	coreMovedMinor = 14
)

// Manager is one of Cluster API's controller managers.
type Manager struct {
	// Name is one of release.Managers.
	Name  string
	Image *Addition
	// Manifests are the objects that install it, with clusterctl's variables still in them.
	Manifests []byte
}

// managerSource is where a manager's main package and its config directory are, and where its image is published.
type managerSource struct{ module, dir, repository string }

func managerSources(version release.Version) map[string]managerSource {
	const released = "registry.k8s.io/cluster-api/"
	core := "."
	if version.AtLeast(coreMovedMinor) {
		core = "core"
	}
	return map[string]managerSource{
		release.CoreManager:      {clusterAPI, core, released + "cluster-api-controller"},
		release.BootstrapManager: {clusterAPI, "bootstrap/kubeadm", released + "kubeadm-bootstrap-controller"},
		release.KCPManager:       {clusterAPI, "controlplane/kubeadm", released + "kubeadm-control-plane-controller"},
		release.CAPDManager:      {clusterAPITest, "infrastructure/docker", "gcr.io/k8s-staging-cluster-api/capd-manager"},
	}
}

// Managers returns those of one release of Cluster API. Their manifests are rendered by the kubectl of tools.
func (s Source) Managers(ctx context.Context, version, tools release.Version) ([]Manager, error) {
	programs, err := s.nodePrograms(ctx, tools)
	if err != nil {
		return nil, err
	}
	return together.Map(ctx, release.Managers(), func(ctx context.Context, name string) (_ Manager, err error) {
		source, manager := managerSources(version)[name], Manager{Name: name}
		if manager.Manifests, err = s.managerManifests(ctx, name, source, version, programs.path("kubectl")); err == nil {
			manager.Image, err = s.managerImage(ctx, name, source, version)
		}
		return manager, err
	})
}

func (s Source) managerManifests(ctx context.Context, name string, source managerSource, version release.Version, kubectl string) ([]byte, error) {
	const file = "manifests.yaml"
	entry, inputs := source.manifestsEntry(name, version)
	dir, err := s.Cache.Get(ctx, entry, inputs, func(dir string) error {
		root, err := moduleDir(ctx, dir, source.module+"@"+version.String())
		if err != nil {
			return fmt.Errorf("the Go module proxy may not have Cluster API %s: %w", version, err)
		}
		out, err := command.Output(command.New(ctx, kubectl, "kustomize", filepath.Join(root, source.dir, "config", "default")))
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, file), out, 0o644)
	})
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, file))
}

func (m managerSource) manifestsEntry(manager string, version release.Version) (entry string, inputs []string) {
	return fmt.Sprintf("%s-manifests-%s", manager, version), []string{m.module + "@" + version.String(), m.dir}
}

func (m managerSource) program(manager string, version release.Version) goProgram {
	program := goProgram{name: manager + release.ManagerSuffix, module: m.module, version: version.String(), packages: []string{path.Join(m.module, m.dir)}}
	program.usual = time.Minute
	// With one set of modules for all four, their dependencies are compiled once and not twice.
	program.siblings = []string{clusterAPI, clusterAPITest}
	if version.AtLeast(coreMovedMinor) {
		program.siblings = append(program.siblings, clusterAPI+"/api")
	}
	return program
}

// managerImage may have to build CAPD's alone, which is only in a staging registry that lets old images expire.
func (s Source) managerImage(ctx context.Context, manager string, source managerSource, version release.Version) (*Addition, error) {
	tag, err := name.NewTag(source.repository + ":" + version.String())
	if err != nil {
		return nil, err
	}
	a := &Addition{tag: tag, Component: release.Component{Name: manager + release.ManagerSuffix, Version: version.String(), Image: tag.String()}}
	if published, err := s.pull(ctx, tag.String()); !errors.Is(err, errUnavailable) {
		a.image, a.Component.Source, a.Component.Digest = published.image, "pulled", published.digest
		return a, err
	}
	program := source.program(manager, version)
	binary, err := s.buildProgram(ctx, program)
	if err != nil {
		return nil, err
	}
	a.Component.Source = program.origin()
	if a.Component.Digest, err = release.Digest(binary); err != nil {
		return nil, err
	}
	a.image, err = withFiles(emptyImage(), v1.Config{Entrypoint: []string{"/manager"}}, archive.File{Path: "/manager", From: binary, Executable: true})
	return a, err
}
