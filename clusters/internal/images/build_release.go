package images

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/relapse/relapse/clusters/internal/debian"
	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/release"
)

// releaseRecipe is part of a built release's cache key. Raise it when this file changes what goes into one.
const releaseRecipe = "1"

// podRoot has the loader and libc that conda-forge's binaries need, and the programs that kube-proxy calls.
var podRoot = debian.Root{Name: "pod-root", Variant: "extract", Packages: []string{"libc6", "iptables", "conntrack"}}

// podImage is one of the images that kubeadm asks for.
type podImage struct {
	tag       name.Tag
	component release.Component
	// binary is on the host, and target is its path in the image.
	binary, target string
	needsRoot      bool
}

func (s Source) buildRelease(ctx context.Context, version release.Version) (*Release, error) {
	binaries, err := s.kubernetesBinaries(ctx, version)
	if err != nil {
		return nil, err
	}
	root, err := podRoot.Build(ctx, s.Cache)
	if err != nil {
		return nil, err
	}
	tags, err := wantedImages(ctx, filepath.Join(binaries, "kubeadm"), version)
	if err != nil {
		return nil, err
	}
	inputs := []string{releaseRecipe, root}
	var pods []podImage
	for _, tag := range tags {
		pod, err := s.podImage(ctx, tag, binaries)
		if err != nil {
			return nil, err
		}
		pods = append(pods, pod)
		inputs = append(inputs, pod.component.Image, pod.component.Digest)
	}
	return s.cachedRelease(ctx, version, inputs, func(r *Release) error {
		for _, program := range release.NodePrograms() {
			if err := os.Link(filepath.Join(binaries, program), r.Program(program)); err != nil {
				return err
			}
		}
		rootLayer, err := layerFromArchive(root)
		if err := errors.Join(err, r.addPrograms("conda-forge")); err != nil {
			return err
		}
		built := map[name.Tag]v1.Image{}
		for _, pod := range pods {
			if built[pod.tag], err = pod.image(rootLayer); err != nil {
				return err
			}
			r.Components = append(r.Components, pod.component)
		}
		return tarball.MultiWriteToFile(r.Images(), built)
	})
}

func (s Source) podImage(ctx context.Context, tag name.Tag, binaries string) (podImage, error) {
	program := path.Base(tag.RepositoryStr())
	pod := podImage{
		tag: tag, target: "/usr/local/bin/" + program,
		component: release.Component{Name: program, Version: tag.TagStr(), Image: tag.String()},
	}
	var source goProgram
	switch program {
	case "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy":
		pod.binary, pod.needsRoot, pod.component.Source = filepath.Join(binaries, program), true, "conda-forge"
	case "etcd":
		source = etcd(tag.TagStr())
	case "coredns":
		source, pod.target = coreDNS(tag.TagStr()), "/coredns"
		pod.component.StandIn = "built with only the plugins of kubeadm's Corefile"
	case "pause":
		source, pod.target = pause, "/pause"
		pod.component.StandIn = "a Go program that waits for a signal, in place of upstream's C one"
	default:
		return pod, fmt.Errorf("kubeadm wants %s, which relapse cannot build", tag)
	}
	var err error
	if pod.binary == "" {
		pod.component.Source = source.origin()
		if pod.binary, err = s.buildProgram(ctx, source); err != nil {
			return pod, err
		}
	}
	pod.component.Digest, err = release.Digest(pod.binary)
	return pod, err
}

func (p podImage) image(root v1.Layer) (v1.Image, error) {
	entries := []archive.File{{Path: p.target, From: p.binary, Executable: true}}
	if p.component.Name == "kube-proxy" {
		for _, tool := range []string{"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore"} {
			entries = append(entries, archive.File{Path: "/usr/sbin/" + tool, Link: "xtables-nft-multi"})
		}
	}
	layer, err := layerOf(entries...)
	if err != nil {
		return nil, err
	}
	// The label gives two tags of one binary different image ids, so that a running container names one tag.
	config := v1.Config{Entrypoint: []string{p.target}, Labels: map[string]string{"org.opencontainers.image.version": p.tag.TagStr()}}
	if p.needsRoot {
		return newImage(config, root, layer)
	}
	return newImage(config, layer)
}
