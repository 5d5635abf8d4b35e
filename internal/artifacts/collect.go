package artifacts

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/clusters"
)

// Collect saves a cluster's logs and objects, and lists what it could not get.
// Only the files under resources need the API.
func (d Dir) Collect(ctx context.Context, cluster clusters.Cluster) (missed []string) {
	jobs := map[string]func() error{}
	run := func(node clusters.Node, name string, args ...string) {
		jobs[name] = func() error {
			return d.Stream(name, func(out io.Writer) error { return node.Exec(ctx, clusters.Command{Args: args, Stdout: out}) })
		}
	}
	for _, node := range cluster.Nodes() {
		dir := "nodes/" + node.Name() + "/"
		journal := []string{"journalctl", "--no-pager", "--output=short-iso-precise"}
		run(node, dir+"journal.log", journal...)
		run(node, dir+"kubelet.log", slices.Concat(journal, []string{"--unit=kubelet"})...)
		run(node, dir+"containerd.log", slices.Concat(journal, []string{"--unit=containerd"})...)
		run(node, dir+"images.log", "crictl", "images")
		run(node, dir+"containers.log", "crictl", "ps", "--all")
		run(node, dir+"kubernetes-version.txt", "kubelet", "--version")
		for name, write := range map[string]func(context.Context, io.Writer) error{"serial.log": node.Console, "inspect.json": node.Inspect} {
			jobs[dir+name] = func() error { return d.Stream(dir+name, func(out io.Writer) error { return write(ctx, out) }) }
		}
		for name, from := range map[string]string{"pods": "/var/log/pods", "manifests": "/etc/kubernetes/manifests"} {
			jobs[dir+name] = func() error { return d.Sub(dir+name).copyTree(ctx, node, from) }
		}
	}
	for _, kind := range []string{"nodes", "pods", "events"} {
		run(cluster.Nodes()[0], "resources/"+kind+".yaml", clusters.Kubectl(5*time.Second, "get", kind, "--all-namespaces", "--output=yaml")...)
	}

	var mu sync.Mutex
	var running sync.WaitGroup
	for name, job := range jobs {
		running.Go(func() {
			if err := job(); err != nil {
				mu.Lock()
				defer mu.Unlock()
				missed = append(missed, fmt.Sprintf("%s: %v", name, err))
			}
		})
	}
	running.Wait()
	slices.Sort(missed)
	return missed
}

func (d Dir) copyTree(ctx context.Context, node clusters.Node, from string) error {
	reader, writer := io.Pipe()
	defer func() { _ = reader.Close() }()
	go func() {
		// tar exits with 1 when a log grows as it is read, which is no loss.
		const script = `tar -C "$1" --warning=no-file-changed -c . || [ $? -eq 1 ]`
		writer.CloseWithError(node.Exec(ctx, clusters.Command{Args: []string{"sh", "-c", script, "sh", from}, Stdout: writer}))
	}()
	return archive.Walk(reader, func(header *tar.Header, content io.Reader) error {
		if header.Typeflag != tar.TypeReg || !filepath.IsLocal(header.Name) {
			return nil
		}
		return d.Stream(header.Name, func(out io.Writer) error {
			_, err := io.Copy(out, content)
			return err
		})
	})
}
