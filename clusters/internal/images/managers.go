package images

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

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
func (s Source) Managers(ctx context.Context, version release.Version, tools *Release) (all []Manager, err error) {
	for _, name := range release.Managers() {
		source, manager := managerSources(version)[name], Manager{Name: name}
		if manager.Manifests, err = s.managerManifests(ctx, name, source, version, tools); err != nil {
			return nil, fmt.Errorf("the Go module proxy may not have Cluster API %s: %w", version, err)
		}
		if manager.Image, err = s.managerImage(ctx, name, source, version, tools.Version); err != nil {
			return nil, err
		}
		all = append(all, manager)
	}
	return all, nil
}

func (s Source) managerManifests(ctx context.Context, name string, source managerSource, version release.Version, tools *Release) ([]byte, error) {
	const file = "manifests.yaml"
	module := source.module + "@" + version.String()
	dir, err := s.Cache.Get(ctx, fmt.Sprintf("%s-manifests-%s", name, version), []string{module, source.dir}, func(dir string) error {
		root, err := moduleDir(ctx, dir, module)
		if err != nil {
			return err
		}
		out, err := command.Output(command.New(ctx, tools.Program("kubectl"), "kustomize", filepath.Join(root, source.dir, "config", "default")))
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

// managerImage pulls only where the nodes were pulled. It asks for each image apart, because
// CAPD's is only in a staging registry, which lets old ones expire.
func (s Source) managerImage(ctx context.Context, manager string, source managerSource, version, kubernetes release.Version) (*Addition, error) {
	tag, err := name.NewTag(source.repository + ":" + version.String())
	if err != nil {
		return nil, err
	}
	a := &Addition{tag: tag, Component: release.Component{Name: manager + release.ManagerSuffix, Version: version.String(), Image: tag.String()}}
	_, unavailable := os.Stat(s.lastPull(kubernetes))
	if unavailable == nil {
		_, unavailable = digestOf(ctx, tag)
	}
	if unavailable == nil {
		return s.pullAddition(ctx, a.Component.Name, tag)
	}
	program := goProgram{name: a.Component.Name, module: source.module, version: version.String(), pkg: path.Join(source.module, source.dir)}
	// With one set of modules for all four, their dependencies are compiled once and not twice.
	program.siblings = []string{clusterAPI, clusterAPITest}
	if version.AtLeast(coreMovedMinor) {
		program.siblings = append(program.siblings, clusterAPI+"/api")
	}
	binary, err := s.buildProgram(ctx, program)
	if err != nil {
		return nil, err
	}
	a.Component.Source = program.origin()
	if a.Component.Digest, err = release.Digest(binary); err != nil {
		return nil, err
	}
	layer, err := layerOf(archive.File{Path: "/manager", From: binary, Executable: true})
	if err != nil {
		return nil, err
	}
	a.image, err = newImage(v1.Config{Entrypoint: []string{"/manager"}}, layer)
	return a, err
}
