package setup

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/clusters/internal/engine"
	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/release"
)

// userImage is one that the user's pods run. Each node gets it for itself, so an archive's content never stays in the cache.
type userImage struct {
	release.Component
	write func(context.Context, io.Writer) error
}

func findUserImage(ctx context.Context, e *engine.Engine, source images.Source, image clusters.Image) (u userImage, err error) {
	if image.Archive != "" {
		u.Component = release.Component{Name: "image", Version: filepath.Base(image.Archive), Source: "the user's archive"}
		u.write = func(_ context.Context, out io.Writer) error { return copyArchive(image.Archive, out) }
		u.Digest, err = release.Digest(image.Archive)
		return u, err
	}
	u.Component = release.Component{Name: "image", Version: image.Name, Source: "the engine"}
	if id, err := command.Output(e.Command(ctx, "image", "inspect", "--format={{.Id}}", image.Name)); err == nil {
		u.Digest = strings.TrimSpace(string(id))
		u.write = func(ctx context.Context, out io.Writer) error {
			save := e.Command(ctx, "save", image.Name)
			save.Stdout = out
			return command.Run(save)
		}
		return u, nil
	}
	pulled, err := source.Named(ctx, image.Name)
	if err != nil {
		return u, fmt.Errorf("the engine has no image %s, and %w", image.Name, err)
	}
	u.Source, u.Digest = "pulled", pulled.Component.Digest
	u.write = func(_ context.Context, out io.Writer) error { return pulled.WriteArchive(out) }
	return u, nil
}

func copyArchive(path string, out io.Writer) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	var content io.Reader = file
	if strings.HasSuffix(path, "gz") {
		content, err = gzip.NewReader(file)
	}
	if err == nil {
		_, err = io.Copy(out, content)
	}
	return errors.Join(err, file.Close())
}

func (u userImage) put(ctx context.Context, node clusters.Node) error {
	if err := stageImage(ctx, node, func(out io.Writer) error { return u.write(ctx, out) }); err != nil {
		return fmt.Errorf("giving %s the image %s: %w", node.Name(), u.Version, err)
	}
	return nil
}
