package images

import (
	"context"
	_ "embed"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"
	kindversion "sigs.k8s.io/kind/pkg/cmd/kind/version"

	"github.com/relapse/relapse/clusters/internal/debian"
	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/release"
)

//go:embed files/relapse-images.service
var importUnit string

var nodeRoot = debian.Root{
	Name: "node-root", Variant: "essential",
	Packages: strings.Fields(`systemd systemd-sysv mount conntrack iptables iproute2 ethtool kmod procps ca-certificates curl
		containerd runc containernetworking-plugins`),
	Script: `rm -f /etc/systemd/system/*.wants/* /lib/systemd/system/multi-user.target.wants/* /lib/systemd/system/timers.target.wants/*
		rm -rf /usr/share/doc /usr/share/man /usr/share/locale
		echo ReadKMsg=no >>/etc/systemd/journald.conf
		mkdir -p /opt/cni/bin /etc/kubernetes/manifests
		for plugin in ptp host-local portmap loopback; do mv /usr/lib/cni/$plugin /opt/cni/bin; done
		rm -r /usr/lib/cni
		ln -s /usr/bin/containerd /usr/bin/ctr /usr/local/bin`,
}

// buildNode makes the equal of kind's node image from Debian's packages, kind's own files and a release.
func (s Source) buildNode(ctx context.Context, version release.Version) (v1.Image, []release.Component, error) {
	var root, crictlPath, kindFiles string
	var r *Release
	// Making the root mostly waits for the disk and the network, so it runs beside the compiler.
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		root, err = nodeRoot.Build(ctx, s.Cache)
		return err
	})
	group.Go(func() (err error) {
		if r, err = s.buildRelease(ctx, version); err != nil {
			return err
		}
		if kindFiles, err = s.kindFiles(ctx); err != nil {
			return err
		}
		crictlPath, err = s.buildProgram(ctx, crictl)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}

	entries, err := nodeEntries(kindFiles, r)
	if err != nil {
		return nil, nil, err
	}
	top, err := layerOf(append(entries, archive.File{Path: "/usr/local/bin/crictl", From: crictlPath, Executable: true})...)
	if err != nil {
		return nil, nil, err
	}
	bottom, err := layerFromArchive(root)
	if err != nil {
		return nil, nil, err
	}
	rootDigest, err := bottom.Digest()
	if err != nil {
		return nil, nil, err
	}
	crictlDigest, err := release.Digest(crictlPath)
	if err != nil {
		return nil, nil, err
	}
	image, err := newImage(v1.Config{Env: []string{"container=docker"}, StopSignal: "SIGRTMIN+3"}, bottom, top)
	return image, append(slices.Clone(r.Components),
		release.Component{Name: "crictl", Version: crictl.version, Source: crictl.origin(), Digest: crictlDigest},
		release.Component{Name: "node-base", Version: debian.Suite, Source: "Debian packages", Digest: rootDigest.String()},
	), err
}

// kindFiles returns a directory with the entrypoint and units of the kind release that relapse is built with.
func (s Source) kindFiles(ctx context.Context) (string, error) {
	module := "sigs.k8s.io/kind@v" + kindversion.Version()
	dir, err := s.Cache.Get(ctx, "kind-files", []string{module}, func(dir string) error {
		source, err := moduleDir(ctx, dir, module)
		if err != nil {
			return err
		}
		return os.CopyFS(dir, os.DirFS(filepath.Join(source, "images", "base", "files")))
	})
	return dir, err
}

func nodeEntries(kindFiles string, r *Release) ([]archive.File, error) {
	const units = "/etc/systemd/system/"
	entries := []archive.File{
		{Path: "/kind/version", Text: r.Version.String()},
		{Path: "/kind/relapse/images.tar", From: r.Images()},
		{Path: units + "relapse-images.service", Text: importUnit},
	}
	for _, unit := range []string{"containerd", "kubelet", "undo-mount-hacks", "relapse-images"} {
		entries = append(entries, archive.File{Path: units + "multi-user.target.wants/" + unit + ".service", Link: units + unit + ".service"})
	}
	for _, program := range release.NodePrograms() {
		entries = append(entries, archive.File{Path: "/usr/bin/" + program, From: r.Program(program), Executable: true})
	}
	files := os.DirFS(kindFiles)
	err := fs.WalkDir(files, ".", func(name string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		text := string(data)
		if name == "etc/containerd/config.toml" {
			text = containerdConfig(text, r)
		}
		// Module archives do not keep file modes.
		entries = append(entries, archive.File{Path: "/" + name, Text: text, Executable: strings.Contains(name, "/bin/")})
		return err
	})
	return entries, err
}

var (
	sandboxImage    = regexp.MustCompile(`sandbox_image = .*`)
	baseRuntimeSpec = regexp.MustCompile(`base_runtime_spec = .*`)
)

// containerdConfig fits kind's configuration to a release.
func containerdConfig(config string, r *Release) string {
	for _, component := range r.Components {
		if component.Name == "pause" {
			config = sandboxImage.ReplaceAllLiteralString(config, `sandbox_image = "`+component.Image+`"`)
		}
	}
	// kind gives kubelets before 1.24 the cgroupfs driver, and the runtime must agree.
	if !r.Version.AtLeast(24) {
		config = strings.ReplaceAll(config, "SystemdCgroup = true", "SystemdCgroup = false")
	}
	// kind's base spec adds a hook that shows pods a made-up product UUID, which no component here reads.
	return baseRuntimeSpec.ReplaceAllLiteralString(config, "")
}
