package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/agent"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/wait"
)

const (
	// apiLimit bounds each question to a server that may hang.
	apiLimit = 15 * time.Second
	// Begun all at once, the jobs would take the CPUs from the cluster, and the observers would record an outage.
	// One that hangs gives up its turn, so that it cannot keep the others from the deadline.
	atOnce      = 4
	longestTurn = 500 * time.Millisecond
)

// collection is the files to save, each with the work that saves it.
type collection struct {
	dir  artifacts.Evidence
	jobs map[string]func(context.Context) error
}

func newCollection(d artifacts.Evidence) collection {
	return collection{d, map[string]func(context.Context) error{}}
}

func (c collection) save(name string, write func(context.Context, io.Writer) error) {
	c.jobs[name] = func(ctx context.Context) error {
		return c.dir.Stream(name, func(out io.Writer) error { return write(ctx, out) })
	}
}

// ask is save for a server that may hang.
func (c collection) ask(name string, get func(context.Context) ([]byte, error)) {
	c.save(name, func(ctx context.Context, out io.Writer) error {
		ctx, cancel := wait.Within(ctx, apiLimit)
		defer cancel()
		answer, err := get(ctx)
		_, unwritten := out.Write(answer)
		return errors.Join(err, unwritten)
	})
}

func (c collection) exec(node clusters.Node, name string, args ...string) {
	c.save(name, func(ctx context.Context, out io.Writer) error {
		return node.Exec(ctx, clusters.Command{Args: args, Stdout: out})
	})
}

// run lists what it could not get.
func (c collection) run(ctx context.Context) (missed []string) {
	var mu sync.Mutex
	var running sync.WaitGroup
	turns := make(chan struct{}, atOnce)
	for name, job := range c.jobs {
		turns <- struct{}{}
		next := sync.OnceFunc(func() { <-turns })
		time.AfterFunc(longestTurn, next)
		running.Go(func() {
			defer next()
			err := job(ctx)
			// A file must not be lost with an agent that has died halfway through it.
			if errors.Is(err, agent.ErrUnreachable) && ctx.Err() == nil {
				err = job(ctx)
			}
			if err != nil {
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

// CollectCluster saves a cluster's logs and objects, and lists what it could not get.
// Only the files under resources need the API. clients is nil for a cluster that did not come up.
func CollectCluster(ctx context.Context, d artifacts.Evidence, cluster clusters.Cluster, clients *access.Cluster) (missed []string) {
	c := newCollection(d)
	if balancer := cluster.Balancer(); balancer != nil {
		c.save("nodes/"+balancer.Name()+"/serial.log", balancer.Console)
	}
	for _, node := range cluster.Nodes() {
		if node.Power() == clusters.Absent {
			continue
		}
		c.addNode(ctx, node)
		if clients != nil && node.Role() == clusters.ControlPlane {
			c.addEtcd(ctx, clients, node)
		}
	}
	for name, what := range objectFiles {
		get := clusters.Kubectl(slices.Concat([]string{"get", "--output=yaml"}, what)...)
		c.exec(clusters.Quick(clusters.Admin(cluster)), "resources/"+name+".yaml", clusters.Within(ctx, apiLimit, get)...)
	}
	if managed, ok := cluster.(clusters.Managed); ok {
		if node := managed.Management(); node != nil {
			c.addNode(ctx, node)
		}
		c.ask(evidence.ObjectsFile, managed.Objects)
	}
	return c.run(ctx)
}

// maxFile bounds a file that a signature asks about.
const maxFile = 16 << 20

// collectFile says whether a node has a path. With content it also saves a file there, unless that is no text, which
// redaction could not read.
func collectFile(ctx context.Context, d artifacts.Evidence, node clusters.Node, path string, content bool) (exists evidence.Probe[bool], missed []string) {
	found, err := clusters.Output(ctx, node, "sh", "-c", `[ ! -e "$1" ] || echo yes`, "sh", path)
	c := newCollection(d)
	if content && len(found) > 0 {
		const script = `[ ! -d "$1" ] || exec ls -Ab -- "$1"
[ -f "$1" ] && [ "$(stat -L -c %s -- "$1")" -le "$2" ] && [ "$(tr -dc '\0' <"$1" | wc -c)" -eq 0 ] ||
	{ echo "it is no text file of at most $2 bytes" >&2; exit 1; }
head --bytes="$2" -- "$1"`
		c.exec(node, evidence.FileOf(node.Name(), path), "sh", "-c", script, "sh", path, fmt.Sprint(maxFile))
	}
	return evidence.Saw(len(found) > 0, err), c.run(ctx)
}

// addEtcd saves what a member says of itself. The listing of its files needs no member.
func (c collection) addEtcd(ctx context.Context, clients *access.Cluster, node clusters.Node) {
	name := "etcd/" + node.Name()
	c.ask(name+".metrics", func(ctx context.Context) ([]byte, error) { return access.Metrics(ctx, node) })
	c.ask(name+".json", func(ctx context.Context) ([]byte, error) {
		var text bytes.Buffer
		view, err := clients.View(ctx, node)
		if err == nil {
			err = artifacts.EncodeJSON(&text, view)
		}
		return text.Bytes(), err
	})
	c.exec(clusters.Quick(node), name+".files", clusters.Within(ctx, apiLimit, []string{"ls", "-lR", "--full-time", "/var/lib/etcd"})...)
}

// objectFiles maps a file under resources to what kubectl gets for it. No Secret is among them.
var objectFiles = map[string][]string{
	"nodes": {"nodes"}, "pods": {"pods", "--all-namespaces"}, "events": {"events", "--all-namespaces"},
	"configmaps": {"configmaps", "--namespace=kube-system"},
	"others": {
		"daemonsets,deployments,endpointslices,leases,poddisruptionbudgets,mutatingwebhookconfigurations,validatingwebhookconfigurations",
		"--all-namespaces",
	},
}
