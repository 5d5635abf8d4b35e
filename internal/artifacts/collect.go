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

	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/clusters"
)

// apiLimit bounds each question to a server that may hang.
const apiLimit = 15 * time.Second

// Collect saves a cluster's logs and objects, and lists what it could not get.
// Only the files under resources need the API. clients is nil for a cluster that did not come up.
func (d Dir) Collect(ctx context.Context, cluster clusters.Cluster, clients *access.Cluster) (missed []string) {
	jobs := map[string]func() error{}
	save := func(name string, write func(context.Context, io.Writer) error) {
		jobs[name] = func() error { return d.Stream(name, func(out io.Writer) error { return write(ctx, out) }) }
	}
	run := func(node clusters.Node, name string, args ...string) {
		save(name, func(ctx context.Context, out io.Writer) error {
			return node.Exec(ctx, clusters.Command{Args: args, Stdout: out})
		})
	}
	if balancer := cluster.Balancer(); balancer != nil {
		save("nodes/"+balancer.Name()+"/serial.log", balancer.Console)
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
		save(dir+"serial.log", node.Console)
		save(dir+"inspect.json", node.Inspect)
		if clients != nil && node.Role() == clusters.ControlPlane {
			save("etcd/"+node.Name()+".metrics", func(ctx context.Context, out io.Writer) error { return copyMetrics(ctx, clients, node, out) })
		}
		for name, from := range map[string]string{"pods": "/var/log/pods", "manifests": "/etc/kubernetes/manifests"} {
			jobs[dir+name] = func() error { return d.Sub(dir+name).copyTree(ctx, node, from) }
		}
	}
	for _, kind := range []string{"nodes", "pods", "events"} {
		run(clusters.Admin(cluster), "resources/"+kind+".yaml", clusters.Within(apiLimit, clusters.Kubectl("get", kind, "--all-namespaces", "--output=yaml"))...)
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

func copyMetrics(ctx context.Context, clients *access.Cluster, node clusters.Node, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, apiLimit)
	defer cancel()
	return clients.Metrics(ctx, node, func(metrics io.Reader) error {
		_, err := io.Copy(out, metrics)
		return err
	})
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
