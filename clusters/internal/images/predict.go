package images

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"sigs.k8s.io/kind/pkg/build/nodeimage"

	"github.com/relapse/relapse/clusters/internal/debian"
	"github.com/relapse/relapse/internal/release"
)

// Prediction follows the choices that a Source would make, and fetches and builds nothing. Each method stands for
// the Source's own of that name.
type Prediction struct {
	source Source
	// Builds names what would be made on this host.
	Builds  []string
	trouble map[string]error
}

// Predict starts one.
func (s Source) Predict() *Prediction { return &Prediction{source: s, trouble: map[string]error{}} }

// Err says what would keep the images from being had, and how to mend that.
func (p *Prediction) Err() (all error) {
	for _, text := range slices.Sorted(maps.Keys(p.trouble)) {
		all = errors.Join(all, p.trouble[text])
	}
	return all
}

func (p *Prediction) note(err error) {
	if err != nil {
		p.trouble[err.Error()] = err
	}
}

// available is also true of a source that fails, as no other is then tried.
func (p *Prediction) available(err error) bool {
	if errors.Is(err, errUnavailable) {
		return false
	}
	p.note(err)
	return true
}

func (p *Prediction) pulls(ctx context.Context, reference string) bool {
	_, _, err := p.source.resolve(ctx, reference)
	return p.available(err)
}

// node returns the digest of the version's published image, if a run would use that.
func (p *Prediction) node(ctx context.Context, version release.Version) (digest string, published bool) {
	reference, err := p.source.nodeReference(version)
	if err == nil {
		_, digest, err = p.source.resolve(ctx, reference)
	}
	return digest, p.available(err)
}

func (p *Prediction) builds(what string, tool error) {
	if p.note(tool); !slices.Contains(p.Builds, what) {
		p.Builds = append(p.Builds, what)
	}
}

func (p *Prediction) withGo(entry string, inputs []string) {
	if !p.source.Cache.Has(entry, inputs) {
		p.builds(entry, needGo())
	}
}

func (p *Prediction) withDebian(root debian.Root) {
	if !root.Cached(p.source.Cache) {
		p.builds(root.Name, debian.CanBuild())
	}
}

func (p *Prediction) Node(ctx context.Context, version release.Version) {
	if _, published := p.node(ctx, version); published {
		return
	}
	if p.Release(ctx, version); p.pulls(ctx, nodeimage.DefaultBaseImage) {
		return
	}
	p.withDebian(debianNodeRoot)
	p.withGo(kindFilesEntry, []string{kindModule})
	p.withGo(crictl.entry())
	if version.AtLeast(newRuntimeMinor) {
		p.Containerd(newRuntime)
	}
}

func (p *Prediction) Release(ctx context.Context, version release.Version) {
	entry, inputs := p.source.kubernetesEntry(version)
	if digest, published := p.node(ctx, version); published {
		entry, inputs = nodeProgramsEntry(version, digest)
	} else {
		p.kubernetes(ctx, version)
	}
	if p.source.Cache.Has(entry, inputs) {
		tags, err := wantedImages(ctx, filepath.Join(p.source.Cache.Path(entry, inputs), "kubeadm"), version)
		p.note(err)
		for _, tag := range tags {
			p.podImage(ctx, tag, version)
		}
		return
	}
	// Only its kubeadm knows which etcd and CoreDNS a release has. A registry that has its apiserver has those too,
	// and so has one with this pause, for a version that was never published.
	tag, err := name.NewTag(version.Registry() + "/kube-apiserver:" + strings.ReplaceAll(version.String(), "+", "_"))
	if p.note(err); err != nil || p.pulls(ctx, tag.String()) {
		return
	}
	if p.podImage(ctx, tag, version); !p.pulls(ctx, version.Registry()+"/pause:3.6") {
		p.builds("etcd and CoreDNS of "+version.String(), needGo())
	}
}

func (p *Prediction) kubernetes(ctx context.Context, version release.Version) {
	entry, inputs := p.source.kubernetesEntry(version)
	if p.source.Cache.Has(entry, inputs) || release.Whole(p.source.Own, version) != nil || p.available(p.source.official(ctx, version)) {
		return
	}
	// conda-forge lacks many releases, so micromamba alone promises nothing.
	p.builds(entry+" (unless conda-forge has it)", needGo())
}

func (p *Prediction) podImage(ctx context.Context, tag name.Tag, version release.Version) {
	if p.pulls(ctx, tag.String()) {
		return
	}
	if source, known := addonSource(tag); known {
		p.withGo(source.entry())
	} else if p.kubernetes(ctx, version); !p.pulls(ctx, publishedPodRoot) {
		p.withDebian(debianPodRoot)
	}
}

func (p *Prediction) Addition(ctx context.Context, version release.Version, component, imageTag string) {
	tag, err := additionTag(version, component, imageTag)
	if p.note(err); err == nil {
		p.podImage(ctx, tag, version)
	}
}

func (p *Prediction) Balancer(ctx context.Context) {
	if !p.pulls(ctx, publishedHAProxy) {
		p.withDebian(haproxyRoot)
	}
}

func (p *Prediction) Containerd(version release.Version) { p.withGo(containerdModule(version).entry()) }

func (p *Prediction) Managers(ctx context.Context, wanted ClusterAPI) {
	for _, manager := range release.Managers() {
		if p.source.fromCheckout(manager) != nil {
			continue
		}
		p.withGo(managerSources(wanted.Release)[manager].manifestsEntry(manager, wanted.Release))
		if version := wanted.of(manager); !p.pulls(ctx, managerSources(version)[manager].repository+":"+version.String()) {
			p.withGo(wanted.program(manager).entry())
		}
	}
}

func (p *Prediction) Clusterctl(version release.Version) {
	if p.source.fromCheckout(release.CoreManager) == nil {
		p.withGo(clusterctl(version).entry())
	}
}
