package runner

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/archive"
	"github.com/relapse/relapse/internal/wait"
)

// addNode follows the layout of kind export logs. What a node that is stopped or paused has on its disk is still had.
func (c collection) addNode(ctx context.Context, node clusters.Node) {
	dir := "nodes/" + node.Name() + "/"
	c.save(dir+"serial.log", node.Console)
	c.save(dir+"inspect.json", node.Inspect)
	// The engine is asked, because a node may have died unbidden.
	isDead := func(ctx context.Context) bool {
		power, _, err := node.Status(ctx)
		return err == nil && power != clusters.Running
	}
	dead := isDead(ctx)
	if !dead {
		node = clusters.Quick(node)
	}
	// A job is tried again if its agent has died, which may have been the node's end too.
	var tried sync.Map
	deadFor := func(ctx context.Context, job string) bool {
		_, again := tried.LoadOrStore(job, true)
		return dead || again && isDead(ctx)
	}
	c.exec(node, dir+"images.log", "crictl", "--timeout=20s", "images")
	c.exec(node, dir+"containers.log", "crictl", "--timeout=20s", "ps", "--all")
	c.exec(node, dir+"kubernetes-version.txt", "kubelet", "--version")
	for name, filter := range map[string][]string{"journal": nil, "kubelet": {"--unit=kubelet"}, "containerd": {"--unit=containerd"}} {
		args := append([]string{"journalctl", "--no-pager", "--output=short-iso-precise"}, filter...)
		c.save(dir+name+".log", func(ctx context.Context, out io.Writer) error {
			if deadFor(ctx, name) {
				return node.Salvage(ctx, clusters.Command{Args: append(args, "--directory=/var/log/journal"), Stdout: out})
			}
			return node.Exec(ctx, clusters.Command{Args: args, Stdout: out})
		})
	}
	c.tree(dir+"manifests", func(ctx context.Context, out io.Writer) error {
		if deadFor(ctx, "manifests") {
			return node.CopyOut(ctx, clusters.Manifests, out)
		}
		return pack(ctx, node, clusters.Manifests, out)
	})
	c.tree(dir+"pods", func(ctx context.Context, out io.Writer) error {
		if deadFor(ctx, "pods") {
			return node.CopyOut(ctx, agent.KeptLogs, out)
		}
		bounded, cancel := wait.Within(ctx, apiLimit)
		defer cancel()
		if err := node.Agent().KeepLogs(bounded); err != nil {
			return errors.Join(fmt.Errorf("only the logs that the kubelet still has are here: %w", err), pack(ctx, node, agent.PodLogs, out))
		}
		return pack(ctx, node, agent.KeptLogs, out)
	})
}

// pack is for a running node, since the engine gives up on a file that grows as it is read. tar only exits with 1.
func pack(ctx context.Context, node clusters.Node, dir string, out io.Writer) error {
	const script = `tar -C "$1" --warning=no-file-changed -c . || [ $? -eq 1 ]`
	return node.Exec(ctx, clusters.Command{Args: []string{"sh", "-c", script, "sh", dir}, Stdout: out})
}

// tree saves the regular files of a tar archive in a directory.
func (c collection) tree(name string, write func(context.Context, io.Writer) error) {
	c.jobs[name] = func(ctx context.Context) error {
		dir, saved := c.dir.Sub(name), map[string]bool{}
		reader, writer := io.Pipe()
		defer func() { _ = reader.Close() }()
		// An archive may be whole though it lacks something, and its reader then never sees the error.
		written := make(chan error, 1)
		go func() {
			err := write(ctx, writer)
			writer.CloseWithError(err)
			written <- err
		}()
		err := archive.Walk(reader, func(header *tar.Header, content io.Reader) error {
			if header.Typeflag != tar.TypeReg || !filepath.IsLocal(header.Name) {
				return nil
			}
			file := filepath.Clean(header.Name)
			// It is no log. Unpacked, etcd.yaml.gz would replace etcd.yaml, and packed it could not be redacted.
			if filepath.Dir(file) == "." && filepath.Ext(file) == ".gz" {
				file, content = file+".omitted", strings.NewReader("")
			}
			saved[file] = true
			return c.dir.CopyLog(path.Join(name, file), content)
		})
		if err != nil {
			return err
		}
		_, _ = io.Copy(io.Discard, reader) // That is the archive's padding, and then the error below.
		err = <-written
		// An earlier collection of the arm may have saved a manifest that has gone since.
		entries, _ := os.ReadDir(string(dir))
		for _, entry := range entries {
			if !entry.IsDir() && !saved[entry.Name()] {
				err = errors.Join(err, os.Remove(filepath.Join(string(dir), entry.Name())))
			}
		}
		return err
	}
}
