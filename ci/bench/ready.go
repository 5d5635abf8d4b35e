package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/relapse/relapse/clusters/kind"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/runner"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

type lab struct{ *runner.Runner }

func (l lab) races() ([]race, error) {
	one, oneErr := planOf("controlPlanes: 1")
	three, threeErr := planOf("controlPlanes: 3")
	verdict, verdictErr := l.verdictRace()
	ready := func(name string, plan scenario.Plan) race {
		return race{name, func(ctx context.Context) ([]phase, error) { return l.restored(ctx, plan, usable) },
			func(ctx context.Context) ([]phase, error) { return l.byKind(ctx, plan, usable) }}
	}
	floor := ready("floor-1cp", one)
	floor.baseline = func(ctx context.Context) ([]phase, error) { return l.restored(ctx, one, floorOf) }
	return []race{verdict, ready("ready-1cp", one), ready("ready-3cp", three), floor}, errors.Join(oneErr, threeErr, verdictErr)
}

// planOf gives a cluster that has upstream's timers. Its steps are never run.
func planOf(cluster string) (scenario.Plan, error) {
	s, err := scenario.Parse("bench", fmt.Appendf(nil, `{apiVersion: relapse/v1, kind: Scenario, name: bench, summary: bench, fidelity: aftermath,
 cluster: {kubernetes: v1.33.4, %s}, fault: [{stopService: {node: cp-0, service: kubelet}}],
 trigger: [{id: rest, waitSettled: {}}], signature: [{step: {id: rest, fails: true, output: never}}]}`, cluster))
	if err != nil {
		return scenario.Plan{}, err
	}
	return s.Plans[0], nil
}

// use is the work that is timed on a cluster once it has started.
type use func(context.Context, *kind.Cluster, *stopwatch) error

// on times start and then work on a new cluster. Neither set-up nor deletion counts.
func (l lab) on(ctx context.Context, plan scenario.Plan, fresh bool, start, work use) (_ []phase, err error) {
	l.Fresh = fresh
	instance, err := l.NewCluster(ctx, plan, "relapse-"+cache.Key(time.Now().String())[:8])
	if err != nil {
		return nil, err
	}
	// The baselines need more of kind than a provider offers.
	cluster := instance.(*kind.Cluster)
	defer func() { err = errors.Join(err, cluster.Delete(context.WithoutCancel(ctx))) }()
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	watch := newStopwatch()
	if err := start(ctx, cluster, watch); err != nil {
		return nil, err
	}
	err = work(ctx, cluster, watch)
	return watch.phases, err
}

func (l lab) store() *cache.Cache { return &cache.Cache{Dir: l.CacheDir, Progress: l.Progress} }

// restored starts over if the snapshot had to be made first.
func (l lab) restored(ctx context.Context, plan scenario.Plan, work use) ([]phase, error) {
	cold := false
	restore := func(ctx context.Context, cluster *kind.Cluster, watch *stopwatch) error {
		_, err := cluster.Restore(ctx, kind.Restoring{Cache: l.store(), Log: io.Discard, Tell: watch.lap, Finish: func(ctx context.Context) error {
			cold = true
			return runner.AwaitReady(ctx, cluster)
		}})
		return err
	}
	phases, err := l.on(ctx, plan, false, restore, work)
	if err != nil || !cold {
		return phases, err
	}
	return l.on(ctx, plan, false, restore, work)
}

func (l lab) byKind(ctx context.Context, plan scenario.Plan, work use) ([]phase, error) {
	return l.on(ctx, plan, true, func(ctx context.Context, cluster *kind.Cluster, watch *stopwatch) error {
		err := cluster.CreateByKind(ctx, l.store(), os.Stderr)
		watch.lap("kind has created the cluster")
		return err
	}, work)
}

// usable returns once a write has been acknowledged, and a new pod has been scheduled and runs.
func usable(ctx context.Context, cluster *kind.Cluster, watch *stopwatch) error {
	clients, err := access.Open(ctx, cluster)
	if err != nil {
		return err
	}
	defer func() { _ = clients.Close() }()
	create := func(kind, body string) error {
		return wait.Until(ctx, "the new "+kind, 100*time.Millisecond, func(ctx context.Context) error {
			_, err := clients.API(cluster.Nodes()[0]).Do(ctx, access.Request{Method: "POST", Path: "/api/v1/namespaces/default/" + kind, Body: []byte(body)})
			return err
		})
	}
	if err := create("configmaps", `{"metadata": {"name": "bench"}}`); err != nil {
		return err
	}
	watch.lap("a write is acknowledged")
	pod := fmt.Sprintf(`{"metadata": {"name": "bench"}, "spec": {"containers": [{"name": "bench", "image": %q, "imagePullPolicy": "Never"}]}}`, pauseImage)
	if err := create("pods", pod); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err = wait.Woken(ctx, "the new pod", time.Second, observe.Changes(ctx, clients), func(ctx context.Context) error {
		pod, err := access.Get[corev1.Pod](ctx, clients, access.Request{Path: "/api/v1/namespaces/default/pods/bench"})
		if err == nil && pod.Status.Phase != corev1.PodRunning {
			return fmt.Errorf("it is %s", pod.Status.Phase)
		}
		return err
	})
	watch.lap("a new pod runs")
	return err
}

// pauseImage is that of v1.33.4.
const pauseImage = "registry.k8s.io/pause:3.10"
