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
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/release"
)

// apiLimit bounds each question to a server that may hang.
const apiLimit = 15 * time.Second

// collection is the files to save, each with the work that saves it.
type collection struct {
	dir  Dir
	jobs map[string]func(context.Context) error
}

func (d Dir) newCollection() collection {
	return collection{d, map[string]func(context.Context) error{}}
}

func (c collection) save(name string, write func(context.Context, io.Writer) error) {
	c.jobs[name] = func(ctx context.Context) error {
		return c.dir.Stream(name, func(out io.Writer) error { return write(ctx, out) })
	}
}

// ask is save for a server that may hang.
func (c collection) ask(name string, write func(context.Context, io.Writer) error) {
	c.save(name, func(ctx context.Context, out io.Writer) error {
		ctx, cancel := context.WithTimeout(ctx, apiLimit)
		defer cancel()
		return write(ctx, out)
	})
}

func (c collection) exec(node clusters.Node, name string, args ...string) {
	c.save(name, func(ctx context.Context, out io.Writer) error {
		return node.Exec(ctx, clusters.Command{Args: args, Stdout: out})
	})
}

func (c collection) addNode(node clusters.Node) {
	dir := "nodes/" + node.Name() + "/"
	journal := []string{"journalctl", "--no-pager", "--output=short-iso-precise"}
	c.exec(node, dir+"journal.log", journal...)
	c.exec(node, dir+"kubelet.log", slices.Concat(journal, []string{"--unit=kubelet"})...)
	c.exec(node, dir+"containerd.log", slices.Concat(journal, []string{"--unit=containerd"})...)
	c.exec(node, dir+"images.log", "crictl", "images")
	c.exec(node, dir+"containers.log", "crictl", "ps", "--all")
	c.exec(node, dir+"kubernetes-version.txt", "kubelet", "--version")
	c.save(dir+"serial.log", node.Console)
	c.save(dir+"inspect.json", node.Inspect)
	for name, from := range map[string]string{"pods": "/var/log/pods", "manifests": "/etc/kubernetes/manifests"} {
		c.jobs[dir+name] = func(ctx context.Context) error { return c.dir.Sub(dir+name).copyTree(ctx, node, from) }
	}
}

// run lists what it could not get.
func (c collection) run(ctx context.Context) (missed []string) {
	var mu sync.Mutex
	var running sync.WaitGroup
	for name, job := range c.jobs {
		running.Go(func() {
			if err := job(ctx); err != nil {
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

// Collect saves a cluster's logs and objects, and lists what it could not get.
// Only the files under resources need the API. clients is nil for a cluster that did not come up.
func (d Dir) Collect(ctx context.Context, cluster clusters.Cluster, clients *access.Cluster) (missed []string) {
	c := d.newCollection()
	if balancer := cluster.Balancer(); balancer != nil {
		c.save("nodes/"+balancer.Name()+"/serial.log", balancer.Console)
	}
	for _, node := range cluster.Nodes() {
		if node.Power() == clusters.Absent {
			continue
		}
		c.addNode(node)
		if clients != nil && node.Role() == clusters.ControlPlane {
			c.ask("etcd/"+node.Name()+".metrics", func(ctx context.Context, out io.Writer) error { return copyMetrics(ctx, clients, node, out) })
		}
	}
	for _, kind := range []string{"nodes", "pods", "events"} {
		c.exec(clusters.Admin(cluster), "resources/"+kind+".yaml", clusters.Within(apiLimit, clusters.Kubectl("get", kind, "--all-namespaces", "--output=yaml"))...)
	}
	if managed, ok := cluster.(clusters.Managed); ok {
		c.addNode(managed.Management())
		c.ask(evidence.ObjectsFile, managed.Objects)
	}
	return c.run(ctx)
}

// CollectNode does the same for one node that is about to go.
func (d Dir) CollectNode(ctx context.Context, node clusters.Node) (missed []string) {
	c := d.newCollection()
	c.addNode(node)
	return c.run(ctx)
}

// CollectGoroutines does the same for a dump of each of Cluster API's managers.
func (d Dir) CollectGoroutines(ctx context.Context, cluster clusters.Managed) (missed []string) {
	c := d.newCollection()
	for _, manager := range release.Managers() {
		c.ask(evidence.GoroutinesFile(manager), func(ctx context.Context, out io.Writer) error { return cluster.Goroutines(ctx, manager, out) })
	}
	return c.run(ctx)
}

func copyMetrics(ctx context.Context, clients *access.Cluster, node clusters.Node, out io.Writer) error {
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
