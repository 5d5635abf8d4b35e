package images

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/relapse/relapse/clusters/internal/debian"
	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/release"
)

// podImage is one of the images that kubeadm asks for.
type podImage struct {
	tag       name.Tag
	component release.Component
	// root is the id of the image that one which is built here has below its program.
	root string
	// image reads all of the program, which a release that is in the cache need not wait for.
	image func() (v1.Image, error)
}

// podImage pulls an image, or else builds it. Kubernetes' own programs are then those of version.
func (s Source) podImage(ctx context.Context, tag name.Tag, version release.Version) (podImage, error) {
	program := path.Base(tag.RepositoryStr())
	pod := podImage{tag: tag, component: release.Component{Name: program, Version: tag.TagStr(), Image: tag.String()}}
	pulled, err := s.pull(ctx, tag.String())
	if !errors.Is(err, errUnavailable) {
		pod.component.Source, pod.component.Digest = "pulled", pulled.digest
		pod.image = func() (v1.Image, error) { return pulled.image, nil }
		return pod, err
	}

	file, root := archive.File{Path: "/usr/local/bin/" + program, Executable: true}, emptyImage()
	if source, known := addonSource(tag); known {
		file.Path, pod.component.Source, pod.component.StandIn = cmp.Or(source.path, file.Path), source.origin(), source.standIn
		file.From, err = s.buildProgram(ctx, source.goProgram)
	} else if slices.Contains(release.Programs(), program) {
		var from programs
		if from, err = s.kubernetes(ctx, version); err == nil {
			file.From, pod.component.Source = from.path(program), from.source
			root, err = s.podRoot(ctx)
		}
	} else {
		err = fmt.Errorf("kubeadm wants %s, which relapse cannot build: %w", tag, err)
	}
	if err != nil {
		return pod, err
	}
	pod.image = func() (v1.Image, error) {
		// The label gives two tags of one binary different image ids, so that a running container names one tag.
		return withFiles(root, v1.Config{Entrypoint: []string{file.Path}, Labels: map[string]string{"org.opencontainers.image.version": tag.TagStr()}}, file)
	}
	id, rootErr := root.ConfigName()
	pod.root = id.String()
	pod.component.Digest, err = release.Digest(file.From)
	return pod, cmp.Or(rootErr, err)
}

// Either root has a libc, and the programs that kube-proxy calls. The first is that of upstream's kube-proxy.
const publishedPodRoot = "registry.k8s.io/build-image/distroless-iptables:v0.9.9"

var debianPodRoot = debian.Root{Name: "pod-root", Variant: "extract", Packages: []string{"libc6", "iptables", "conntrack"}}

func (s Source) podRoot(ctx context.Context) (v1.Image, error) {
	if pulled, err := s.pull(ctx, publishedPodRoot); !errors.Is(err, errUnavailable) {
		return pulled.image, err
	}
	root, err := s.debianImage(ctx, debianPodRoot)
	if err != nil {
		return nil, err
	}
	var links []archive.File
	for _, tool := range []string{"iptables", "iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore"} {
		links = append(links, archive.File{Path: "/usr/sbin/" + tool, Link: "xtables-nft-multi"})
	}
	return withFiles(root, v1.Config{}, links...)
}

func (s Source) debianImage(ctx context.Context, root debian.Root) (v1.Image, error) {
	file, err := root.Build(ctx, s.Cache)
	if err != nil {
		return nil, err
	}
	layer, err := layerFromArchive(file)
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(emptyImage(), layer)
}

// addon is the source of an image's program that is released apart from Kubernetes.
type addon struct {
	goProgram
	// path is where the image has it, if that is not /usr/local/bin.
	path, standIn string
}

var (
	//go:embed files/pause.go.txt
	pauseSource string
	//go:embed files/clientset.go.txt
	clientsetSource string
	//go:embed files/scheme.go.txt
	schemeSource string
)

func addonSource(tag name.Tag) (source addon, known bool) {
	switch path.Base(tag.RepositoryStr()) {
	case "etcd":
		// A tag such as 3.5.21-0 ends with the revision of the image.
		const module = "go.etcd.io/etcd/server/v3"
		version := imageRevision.ReplaceAllString(tag.TagStr(), "")
		return addon{goProgram: goProgram{name: "etcd", module: module, version: "v" + version, packages: []string{module}, usual: 25 * time.Second}}, true
	case "coredns":
		source = addon{coreDNS(tag.TagStr()), "/coredns", "built with only the plugins of kubeadm's Corefile"}
		if source.clientFiles != nil {
			source.standIn += ", and a client of only the API groups that those read"
		}
		return source, true
	case "pause":
		return addon{goProgram{name: "pause", version: "stand-in", source: pauseSource}, "/pause", "a Go program that waits for a signal, in place of upstream's C one"}, true
	}
	return source, false
}

var imageRevision = regexp.MustCompile(`-\d+$`)

// coreDNS has only the plugins that kubeadm's Corefile names. The others bring in the SDKs of three clouds.
func coreDNS(tag string) goProgram {
	const module = "github.com/coredns/coredns"
	var source strings.Builder
	fmt.Fprintf(&source, "package main\n\nimport %q\n", module+"/coremain")
	for _, plugin := range strings.Fields("cache errors forward health kubernetes loadbalance log loop metrics ready reload") {
		fmt.Fprintf(&source, "import _ %q\n", module+"/plugin/"+plugin)
	}
	source.WriteString("\nfunc main() { coremain.Run() }\n")
	program := goProgram{name: "coredns", module: module, version: tag, source: source.String(), unoptimized: kubernetesClient, usual: time.Minute}
	// These are those of Kubernetes 1.31 to 1.34. The API's other fifty groups would be most of what is left to compile.
	if slices.Contains([]string{"v1.11.3", "v1.12.0", "v1.12.1"}, tag) {
		program.shared, program.usual = true, 10*time.Second
		program.clientFiles = map[string]string{"kubernetes/clientset.go": clientsetSource, "kubernetes/scheme/register.go": schemeSource}
	}
	return program
}
