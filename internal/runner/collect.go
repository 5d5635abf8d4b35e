package runner

import (
	"context"
	"io"
	"slices"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/verdict"
	"github.com/relapse/relapse/internal/wait"
)

// collect also runs after an interrupt.
func (a *arm) collect(ctx context.Context) {
	_ = a.do("collect the evidence", func() error {
		a.live.collecting.Lock()
		defer a.live.collecting.Unlock()
		ctx, cancel := windUp(ctx)
		defer cancel()
		if a.live.clients != nil {
			observe.LearnSecrets(ctx, a.live.clients)
		}
		missed := CollectCluster(ctx, a.dir, a.live.cluster, a.live.clients)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.record.Uncollected = slices.Concat(a.missed, missed)
		return nil
	})
	a.saveRecord()
}

// saveBefore saves what the arm's end is compared with.
func (a *arm) saveBefore(ctx context.Context, state evidence.State) {
	a.keep(a.dir.WriteJSON(evidence.BeforeFile, state))
	ctx, cancel := wait.Within(ctx, windUpLimit)
	defer cancel()
	c := newCollection(a.dir)
	for _, node := range clusters.With(a.live.cluster, clusters.ControlPlane) {
		if node.Power() == clusters.Running {
			c.tree("nodes/"+node.Name()+"/manifests-before", func(ctx context.Context, out io.Writer) error {
				return pack(ctx, clusters.Quick(node), clusters.Manifests, out)
			})
		}
	}
	a.miss(c.run(ctx))
}

// collectNode saves the logs that are about to go with a Machine.
func (a *arm) collectNode(ctx context.Context, node clusters.Node) {
	a.live.collecting.Lock()
	defer a.live.collecting.Unlock()
	if a.sealed.Load() {
		return
	}
	ctx, cancel := wait.Within(ctx, windUpLimit)
	defer cancel()
	c := newCollection(a.dir)
	c.addNode(ctx, node)
	a.miss(c.run(ctx))
	a.note("collected the logs of " + node.Name() + " before they went")
}

// collectMoment saves what holds only as the trigger or the remedy ends: a stuck manager, and the signature's files.
func (a *arm) collectMoment(ctx context.Context) {
	ctx, cancel := windUp(ctx)
	defer cancel()
	if managed := a.live.clients.Managed; managed != nil {
		c := newCollection(a.dir)
		for _, manager := range release.Managers() {
			c.ask(evidence.GoroutinesFile(manager), func(ctx context.Context) ([]byte, error) { return managed.Goroutines(ctx, manager) })
		}
		a.miss(c.run(ctx))
	}
	a.lookForOwn(ctx)
	files := map[string]evidence.Probe[bool]{}
	for _, check := range a.plan.Checks() {
		if file, is := check.(verdict.FileCheck); is {
			exists, missed := collectFile(ctx, a.dir, a.live.clients.Node(file.Node), file.Path, file.Matches != nil)
			files[evidence.FileOf(file.Node, file.Path)] = exists
			a.miss(missed)
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.record.Files = files
}

func (a *arm) miss(missed []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.missed = append(a.missed, missed...)
}
