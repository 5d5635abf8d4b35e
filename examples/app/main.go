// Command app is the image that the examples run. It writes itself into an archive, so that they need no registry.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/relapse/relapse/internal/archive"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "pack":
		err = pack(args[1])
	case len(args) == 2 && args[0] == "serve":
		answer := func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, args[1]) }
		go func() { log.Fatal(http.ListenAndServe(":8080", http.HandlerFunc(answer))) }()
		<-ctx.Done()
	case len(args) == 3 && args[0] == "install":
		if err = os.WriteFile(args[1], []byte(args[2]), 0o644); err == nil {
			<-ctx.Done()
		}
	default:
		err = errors.New("want pack ARCHIVE, serve TEXT, or install PATH TEXT")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func pack(path string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	files := archive.Pipe(func(out io.Writer) error {
		return archive.Write(out, archive.File{Path: "/app", From: self, Executable: true})
	})
	content, err := io.ReadAll(files)
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Entrypoint: []string{"/app"}}})
	if err == nil {
		image, err = mutate.AppendLayers(image, static.NewLayer(content, types.DockerUncompressedLayer))
	}
	if err != nil {
		return err
	}
	return tarball.WriteToFile(path, name.MustParseReference("example.com/shop/app:1"), image)
}
