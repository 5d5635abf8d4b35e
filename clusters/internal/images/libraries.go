package images

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// sharedFrom are the modules whose libraries crictl and CoreDNS are built with. Where both have one, the later counts.
// Most of the code of all three is gRPC, protobuf and Kubernetes' client, which Go's cache then compiles once. etcd is
// under test, so it keeps its own versions and the other two follow it.
var sharedFrom = []string{"github.com/coredns/coredns@v1.12.1", "go.etcd.io/etcd/server/v3@v3.6.5"}

// shareLibraries holds each shared library of a wrapper module at its version. A replacement would not do, as Go's
// cache goes by the version that was asked for, so every other version that any module asks for is excluded.
func shareLibraries(ctx context.Context, dir string) error {
	versions := map[string]string{}
	for _, module := range sharedFrom {
		text, err := goModOf(ctx, dir, module)
		if err != nil {
			return err
		}
		file, err := modfile.Parse("go.mod", text, nil)
		if err != nil {
			return err
		}
		for _, library := range file.Require {
			versions[library.Mod.Path] = library.Mod.Version
		}
	}
	// crictl cannot do with an older one.
	versions["sigs.k8s.io/yaml"] = "v1.6.0"
	edit := []string{"mod", "edit"}
	for _, path := range slices.Sorted(maps.Keys(versions)) {
		edit = append(edit, "-require="+path+"@"+versions[path])
	}
	if _, err := goTool(ctx, dir, edit...); err != nil {
		return err
	}
	graph, err := goTool(ctx, dir, "mod", "graph")
	if err != nil {
		return err
	}
	for _, module := range slices.Compact(slices.Sorted(strings.FieldsSeq(string(graph)))) {
		if path, version, _ := strings.Cut(module, "@"); versions[path] != "" && version != versions[path] {
			edit = append(edit, "-exclude="+module)
		}
	}
	_, err = goTool(ctx, dir, edit...)
	return err
}

const clientCopy = "client-go"

// rewriteClient gives a wrapper module a copy of its client-go, with some files rewritten.
func rewriteClient(ctx context.Context, dir string, files map[string]string) error {
	const module = "k8s.io/client-go"
	source, err := moduleDir(ctx, dir, module)
	if err != nil {
		return err
	}
	if err := os.CopyFS(filepath.Join(dir, clientCopy), os.DirFS(source)); err != nil {
		return err
	}
	for path, text := range files {
		if err := os.WriteFile(filepath.Join(dir, clientCopy, path), []byte(text), 0o644); err != nil {
			return err
		}
	}
	_, err = goTool(ctx, dir, "mod", "edit", "-replace="+module+"=./"+clientCopy)
	return err
}
