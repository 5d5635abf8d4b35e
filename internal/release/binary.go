package release

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
)

// Binary is a user's own build, which runs in place of one of a release's.
type Binary struct {
	Name string
	// Release is the one whose binary it replaces: of Cluster API for a manager, and otherwise of Kubernetes.
	Release Version
	// Last is true if it was given no release, and so goes with the last that a plan reaches.
	Last         bool
	Path, Digest string
	Bytes        int64
	// From is the directory of the whole Kubernetes or Cluster API that it is part of, if it is.
	From string `json:"-"`
}

// ManagerSuffix makes a component's name of a manager's.
const ManagerSuffix = "-manager"

// NodePrograms are the binaries of a release that run on the node itself.
func NodePrograms() []string { return []string{"kubeadm", "kubelet", "kubectl"} }

// Programs are all the binaries of a release that a cluster runs.
func Programs() []string {
	return append(NodePrograms(), "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy")
}

// ContainerdPrograms are those of a release of containerd.
func ContainerdPrograms() []string { return []string{"containerd", "containerd-shim-runc-v2", "ctr"} }

// Whole returns the user's builds of all a release's Programs, or nil if some are upstream's.
func Whole(binaries []Binary, version Version) []Binary {
	whole := slices.DeleteFunc(slices.Clone(binaries), func(b Binary) bool { return b.Release != version || !slices.Contains(Programs(), b.Name) })
	if len(whole) < len(Programs()) {
		return nil
	}
	return whole
}

// Replaceable lists the components that a Binary can stand for.
func Replaceable() []string {
	names := append(Programs(), "etcd")
	for _, manager := range Managers() {
		names = append(names, manager+ManagerSuffix)
	}
	return names
}

// InPod reports whether it runs from an image.
func (b Binary) InPod() bool { return !slices.Contains(NodePrograms(), b.Name) }

// IsManager reports whether it is one of Cluster API's.
func (b Binary) IsManager() bool {
	return slices.Contains(Managers(), strings.TrimSuffix(b.Name, ManagerSuffix))
}

// OpenBinary reads NAME=PATH or NAME@RELEASE=PATH, and checks that a node can run the file.
func OpenBinary(setting string) (b Binary, err error) {
	key, path, _ := strings.Cut(setting, "=")
	name, version, hasVersion := strings.Cut(key, "@")
	if slices.Contains(Managers(), name) {
		name += ManagerSuffix
	}
	b.Name, b.Path, b.Last = name, path, !hasVersion
	switch {
	case path == "":
		err = errors.New("want NAME=PATH, as in kubeadm=./kubeadm")
	case !slices.Contains(Replaceable(), name):
		err = fmt.Errorf("unknown component %q (valid: %s)", name, strings.Join(Replaceable(), ", "))
	case hasVersion:
		b.Release, err = Parse(version)
	}
	if err == nil {
		err = b.read()
	}
	if err != nil {
		return b, fmt.Errorf("%s: %w", setting, err)
	}
	return b, nil
}

var machines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

func (b *Binary) read() error {
	// Opening a FIFO blocks until it has a writer, so look first.
	info, err := os.Stat(b.Path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is no regular file")
	}
	file, err := os.Open(b.Path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	program, err := elf.NewFile(file)
	switch {
	case err != nil:
		return errors.New("it is no Linux program, so build it with GOOS=linux")
	case program.Machine != machines[runtime.GOARCH]:
		return fmt.Errorf("it is built for %s, and the nodes are %s", program.Machine, runtime.GOARCH)
	case b.InPod() && slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }):
		return errors.New("it is linked dynamically, and upstream's image has no libc, so build it with CGO_ENABLED=0")
	}
	b.Bytes = info.Size()
	b.Digest, err = Digest(b.Path)
	return err
}
