package images

import (
	"archive/tar"
	_ "embed"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/relapse/relapse/internal/archive"
)

//go:embed files/harden.sh
var hardenScript string

// maskedUnits would take the host's consoles, or change its modules, devices, clock or binary formats.
var maskedUnits = []string{
	"getty.target", "getty@.service", "getty-static.service", "serial-getty@.service", "console-getty.service",
	"systemd-logind.service", "systemd-modules-load.service", "systemd-udevd.service", "systemd-udev-trigger.service",
	"systemd-timesyncd.service", "systemd-binfmt.service", "proc-sys-fs-binfmt_misc.automount",
	"proc-sys-fs-binfmt_misc.mount", "sys-kernel-debug.mount", "sys-kernel-tracing.mount", "sys-kernel-config.mount",
	"systemd-pstore.service",
}

// harden adds the thin layer that every node gets, wherever its base came from.
func harden(base v1.Image) (v1.Image, error) {
	const entrypoint = "/kind/relapse/harden.sh"
	entries := []archive.File{
		{Path: entrypoint, Text: hardenScript, Executable: true},
		{Path: "/etc/systemd/system.conf.d/relapse.conf", Text: "[Manager]\nRuntimeWatchdogSec=0\nRebootWatchdogSec=0\n"},
	}
	for _, unit := range maskedUnits {
		entries = append(entries, archive.File{Path: "/etc/systemd/system/" + unit, Link: "/dev/null"})
	}
	layer, err := layerOf(entries...)
	if err != nil {
		return nil, err
	}
	image, err := mutate.AppendLayers(base, layer)
	if err != nil {
		return nil, err
	}
	file, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	config := *file.Config.DeepCopy()
	config.Entrypoint, config.Cmd = []string{entrypoint}, nil
	return mutate.Config(image, config)
}

// nodeContract is what kind and relapse use on a node.
var nodeContract = []string{
	"/kind/version", "/etc/containerd/config.toml", "/usr/local/bin/entrypoint", "/usr/local/bin/ctr", "/usr/local/bin/crictl",
	"/usr/bin/kubeadm", "/usr/bin/kubelet", "/usr/bin/kubectl", "/usr/bin/curl",
	"/opt/cni/bin/ptp", "/opt/cni/bin/host-local", "/opt/cni/bin/portmap", "/opt/cni/bin/loopback",
}

func checkContract(image v1.Image, contract []string) error {
	missing := slices.Clone(contract)
	err := walkImage(image, func(name string, _ io.Reader) error {
		missing = slices.DeleteFunc(missing, func(wanted string) bool { return wanted == name })
		return nil
	})
	if err == nil && len(missing) > 0 {
		return fmt.Errorf("not a kind node image: it lacks %s", strings.Join(missing, ", "))
	}
	return err
}

// walkImage visits each file that a container of the image would see, by its absolute path.
func walkImage(image v1.Image, visit func(name string, content io.Reader) error) error {
	flat := mutate.Extract(image)
	defer func() { _ = flat.Close() }()
	return archive.Walk(flat, func(header *tar.Header, content io.Reader) error {
		return visit(path.Join("/", header.Name), content)
	})
}
