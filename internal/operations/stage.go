// Package operations does to a cluster what its administrator would.
package operations

import (
	"context"
	"errors"
	"io"
	"os"
	"path"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/images"
	"github.com/relapse/relapse/internal/release"
)

func staged(version release.Version, file string) string {
	return path.Join("/kind/relapse", version.String(), file)
}

// Stage puts a release's binaries and images on a node without starting to use them.
// It is apart from the upgrade so that its failure cannot pass for the incident.
func Stage(ctx context.Context, node clusters.Node, r *images.Release) error {
	for _, program := range release.NodePrograms() {
		if err := StageProgram(ctx, node, r.Version, program, r.Program(program)); err != nil {
			return err
		}
	}
	return send(r.Images(), func(content io.Reader) error { return importImages(ctx, node, content) })
}

// StageProgram does the same for one binary, from a path of the host.
func StageProgram(ctx context.Context, node clusters.Node, version release.Version, program, from string) error {
	return send(from, func(content io.Reader) error {
		return clusters.WriteFile(ctx, node, staged(version, program), "0755", content)
	})
}

func send(from string, receive func(io.Reader) error) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return receive(file)
}

// StageImage does the same for one image.
func StageImage(ctx context.Context, node clusters.Node, addition *images.Addition) error {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(addition.WriteArchive(writer)) }()
	return errors.Join(importImages(ctx, node, reader), reader.Close())
}

func importImages(ctx context.Context, node clusters.Node, archive io.Reader) error {
	return node.Exec(ctx, clusters.Command{Args: []string{"ctr", "--namespace=k8s.io", "images", "import", "-"}, Stdin: archive})
}

// Install is the command that puts staged programs in place.
func Install(version release.Version, programs ...string) []string {
	args := []string{"install", "--target-directory=/usr/bin"}
	for _, program := range programs {
		args = append(args, staged(version, program))
	}
	return args
}
