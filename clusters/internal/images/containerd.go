package images

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/release"
)

// Containerd is a release of that, for a node to run in place of its image's own.
type Containerd struct {
	Version   release.Version
	Component release.Component
	dir       string
}

// Program is the path of one of release.ContainerdPrograms.
func (c *Containerd) Program(name string) string { return filepath.Join(c.dir, name) }

// InPlaceOfOwn returns a node's components with this as its containerd.
func (c *Containerd) InPlaceOfOwn(components []release.Component) []release.Component {
	return append(slices.DeleteFunc(components, func(own release.Component) bool { return own.Name == c.Component.Name }), c.Component)
}

func containerdModule(version release.Version) goProgram {
	p := goProgram{name: "containerd", module: "github.com/containerd/containerd", version: version.String(), usual: 150 * time.Second}
	if version.Major > 1 {
		p.module += fmt.Sprintf("/v%d", version.Major)
	}
	for _, program := range release.ContainerdPrograms() {
		p.packages = append(p.packages, p.module+"/cmd/"+program)
	}
	p.stamps = []string{p.module + "/version.Version=" + p.version}
	return p
}

// Containerd builds one from its Go module.
func (s Source) Containerd(ctx context.Context, version release.Version) (*Containerd, error) {
	module := containerdModule(version)
	program, err := s.buildProgram(ctx, module)
	if err != nil {
		return nil, err
	}
	digest, err := release.Digest(program)
	return &Containerd{version, release.Component{Name: module.name, Version: module.version, Source: module.origin(), Digest: digest}, filepath.Dir(program)}, err
}
