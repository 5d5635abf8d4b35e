package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/relapse/relapse/clusters/internal/together"
	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/release"
)

const (
	clusterAPI     = "sigs.k8s.io/cluster-api"
	clusterAPITest = clusterAPI + "/test"
)

// Manager is one of Cluster API's controller managers.
type Manager struct {
	// Name is one of release.Managers.
	Name  string
	Image *Addition
	// Manifests are the objects that install it, with clusterctl's variables still in them.
	Manifests []byte
}

// ClusterAPI is a release, and those of its managers whose programs come from another.
type ClusterAPI struct {
	Release release.Version
	Chosen  map[string]release.Version
}

func (c ClusterAPI) of(manager string) release.Version { return cmp.Or(c.Chosen[manager], c.Release) }

// managerSource is where a manager's main package and its config directory are, and where its image is published.
type managerSource struct{ module, dir, repository string }

func managerSources(version release.Version) map[string]managerSource {
	const released = "registry.k8s.io/cluster-api/"
	dir := func(manager string) string { return release.ManagerDir(manager, version) }
	return map[string]managerSource{
		release.CoreManager:      {clusterAPI, dir(release.CoreManager), released + "cluster-api-controller"},
		release.BootstrapManager: {clusterAPI, dir(release.BootstrapManager), released + "kubeadm-bootstrap-controller"},
		release.KCPManager:       {clusterAPI, dir(release.KCPManager), released + "kubeadm-control-plane-controller"},
		release.CAPDManager:      {clusterAPITest, strings.TrimPrefix(dir(release.CAPDManager), "test/"), "gcr.io/k8s-staging-cluster-api/capd-manager"},
	}
}

// Managers returns those of a release, or of the user's checkout.
func (s Source) Managers(ctx context.Context, wanted ClusterAPI) ([]Manager, error) {
	return together.Map(ctx, release.Managers(), func(ctx context.Context, name string) (_ Manager, err error) {
		if own := s.fromCheckout(name); own != nil {
			return checkedOut(name, *own)
		}
		manager := Manager{Name: name}
		if manager.Manifests, err = s.managerManifests(ctx, name, wanted.Release); err == nil {
			manager.Image, err = s.managerImage(ctx, name, wanted)
		}
		return manager, err
	})
}

// fromCheckout is nil unless a manager comes with its manifests from the user's checkout.
func (s Source) fromCheckout(manager string) *release.Binary {
	for _, binary := range s.Own {
		if binary.Name == manager+release.ManagerSuffix && binary.From != "" {
			return &binary
		}
	}
	return nil
}

// checkedOut has an image that still lacks the program, which goes in as any build of a user's does.
func checkedOut(manager string, own release.Binary) (Manager, error) {
	a, tagErr := managerAddition(manager, own.Release)
	image, imageErr := mutate.Config(emptyImage(), managerConfig)
	manifests, err := kustomize(filepath.Join(own.From, release.ManagerDir(manager, own.Release)))
	a.image = image
	return Manager{manager, a, manifests}, errors.Join(tagErr, imageErr, err)
}

// kustomize is not left to a node's kubectl, which may be too old for the manifests.
func kustomize(dir string) ([]byte, error) {
	options := krusty.MakeDefaultOptions()
	// A namespace has to come before what is in it.
	options.Reorder = krusty.ReorderOptionLegacy
	objects, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), filepath.Join(dir, "config", "default"))
	if err != nil {
		return nil, err
	}
	return objects.AsYaml()
}

func (s Source) managerManifests(ctx context.Context, name string, version release.Version) ([]byte, error) {
	const file = "manifests.yaml"
	source := managerSources(version)[name]
	entry, inputs := source.manifestsEntry(name, version)
	dir, err := s.Cache.Get(ctx, entry, inputs, func(dir string) error {
		root, err := moduleDir(ctx, dir, source.module+"@"+version.String())
		if err != nil {
			return fmt.Errorf("the Go module proxy may not have Cluster API %s: %w", version, err)
		}
		out, err := kustomize(filepath.Join(root, source.dir))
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

// inRelease has one set of modules for all of a release's programs, so that their dependencies are compiled once.
func inRelease(name, module, dir string, version release.Version) goProgram {
	program := goProgram{
		name: name, module: module, version: version.String(), packages: []string{path.Join(module, dir)},
		usual: time.Minute, siblings: []string{clusterAPI, clusterAPITest},
	}
	if !version.AtLeast(4) {
		// An earlier one has a package that has since become a module, and Go would find that twice.
		program.pins = []string{"cloud.google.com/go@v0.102.0"}
	}
	if version.AtLeast(release.CoreMovedMinor) {
		program.siblings = append(program.siblings, clusterAPI+"/api")
	}
	return program
}

func (c ClusterAPI) program(manager string) goProgram {
	version := c.of(manager)
	source := managerSources(version)[manager]
	program := inRelease(manager+release.ManagerSuffix, source.module, source.dir, version)
	if version != c.Release {
		// Nothing else of that release is built, and a proxy may have only its main module.
		program.siblings = slices.DeleteFunc(program.siblings, func(module string) bool { return module == clusterAPITest })
	}
	return program
}

func clusterctl(version release.Version) goProgram {
	return inRelease("clusterctl", clusterAPI, "cmd/clusterctl", version)
}

// Clusterctl returns the path of a release's, or of the checkout's.
func (s Source) Clusterctl(ctx context.Context, version release.Version) (string, error) {
	if own := s.fromCheckout(release.CoreManager); own != nil {
		return filepath.Join(filepath.Dir(own.Path), "clusterctl"), nil
	}
	return s.buildProgram(ctx, clusterctl(version))
}

var managerConfig = v1.Config{Entrypoint: []string{"/manager"}}

func managerAddition(manager string, version release.Version) (*Addition, error) {
	tag, err := name.NewTag(managerSources(version)[manager].repository + ":" + version.String())
	return &Addition{tag: tag, Component: release.Component{Name: manager + release.ManagerSuffix, Version: version.String(), Image: tag.String()}}, err
}

// managerImage may have to build CAPD's alone, which is only in a staging registry that lets old images expire.
func (s Source) managerImage(ctx context.Context, manager string, wanted ClusterAPI) (*Addition, error) {
	a, err := managerAddition(manager, wanted.of(manager))
	if err != nil {
		return nil, err
	}
	if published, err := s.pull(ctx, a.tag.String()); !errors.Is(err, errUnavailable) {
		a.image, a.Component.Source, a.Component.Digest = published.image, "pulled", published.digest
		return a, err
	}
	program := wanted.program(manager)
	binary, err := s.buildProgram(ctx, program)
	if err != nil {
		return nil, err
	}
	a.Component.Source = program.origin()
	if a.Component.Digest, err = release.Digest(binary); err != nil {
		return nil, err
	}
	a.image, err = withFiles(emptyImage(), managerConfig, archive.File{Path: "/manager", From: binary, Executable: true})
	return a, err
}
