package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/relapse/relapse/clusters"
	_ "github.com/relapse/relapse/clusters/capd" // It registers itself.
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
	managed, managedErr := planOf("controlPlanes: 3, provider: capd, clusterAPI: v1.13.3")
	verdict, verdictErr := l.verdictRace()
	trial, trialErr := l.exploreRace()
	ready := func(name string, plan scenario.Plan) race {
		return race{name: name, ours: func(ctx context.Context) ([]phase, error) { return l.restored(ctx, plan, usable) },
			baseline: func(ctx context.Context) ([]phase, error) { return l.byKind(ctx, plan, usable) }}
	}
	floor := ready("floor-1cp", one)
	floor.baseline = func(ctx context.Context) ([]phase, error) { return l.restored(ctx, one, floorOf) }
	capd := ready("ready-capd", managed)
	capd.baseline = func(ctx context.Context) ([]phase, error) { return l.byClusterAPI(ctx, managed, usable) }
	return append(diagnoseRaces(), verdict, ready("ready-1cp", one), ready("ready-3cp", three), capd, floor, trial),
		errors.Join(oneErr, threeErr, managedErr, verdictErr, trialErr)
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
type use func(context.Context, clusters.Instance, *stopwatch) error

// on times start and then work on a new cluster. Neither set-up nor deletion counts.
func (l lab) on(ctx context.Context, plan scenario.Plan, fresh bool, start, work use) (_ []phase, err error) {
	l.Fresh = fresh
	cluster, err := l.NewCluster(ctx, plan, "relapse-"+cache.Key(time.Now().String())[:8])
	if err != nil {
		return nil, err
	}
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

func hooksFor(watch *stopwatch, settle func(context.Context) error) clusters.Hooks {
	return clusters.Hooks{
		Phase: func(_, _ string, work func(io.Writer) error) error { return work(io.Discard) },
		Tell:  watch.lap, Settle: settle, Accept: func(context.Context) error { return nil }, Leaving: func(context.Context, clusters.Node) {},
	}
}

// restored starts over if the snapshot had to be made first.
func (l lab) restored(ctx context.Context, plan scenario.Plan, work use) ([]phase, error) {
	cold := false
	restore := func(ctx context.Context, cluster clusters.Instance, watch *stopwatch) error {
		_, err := cluster.Start(ctx, hooksFor(watch, func(ctx context.Context) error {
			cold = true
			return runner.AwaitReady(ctx, cluster)
		}))
		return err
	}
	phases, err := l.on(ctx, plan, false, restore, work)
	if err != nil || !cold {
		return phases, err
	}
	return l.on(ctx, plan, false, restore, work)
}

func (l lab) byKind(ctx context.Context, plan scenario.Plan, work use) ([]phase, error) {
	return l.on(ctx, plan, true, func(ctx context.Context, cluster clusters.Instance, watch *stopwatch) error {
		// This needs more of kind than a provider offers.
		err := cluster.(*kind.Cluster).CreateByKind(ctx, os.Stderr)
		watch.lap("kind has created the cluster")
		return err
	}, work)
}

// byClusterAPI has the managers make the cluster. It asks for a snapshot that is never saved, so that its nodes share
// their images as restored ones do.
func (l lab) byClusterAPI(ctx context.Context, plan scenario.Plan, work use) ([]phase, error) {
	made := errors.New("the cluster is made")
	return l.on(ctx, plan, false, func(ctx context.Context, cluster clusters.Instance, watch *stopwatch) error {
		hooks := hooksFor(watch, func(context.Context) error { return made })
		hooks.Arrangement = []string{"never saved"}
		_, err := cluster.Start(ctx, hooks)
		return utilerrors.FilterOut(err, func(err error) bool { return errors.Is(err, made) })
	}, work)
}

// usable returns once a write has been acknowledged, and a new pod has been scheduled and runs.
func usable(ctx context.Context, cluster clusters.Instance, watch *stopwatch) error {
	clients, err := access.Open(ctx, cluster)
	if err != nil {
		return err
	}
	defer func() { _ = clients.Close() }()
	core, named := clients.API(cluster.Nodes()[0]).CoreV1(), metav1.ObjectMeta{Name: "bench"}
	_, err = wait.Value(ctx, "the new ConfigMap", 100*time.Millisecond, func(ctx context.Context) (*corev1.ConfigMap, error) {
		return core.ConfigMaps("default").Create(ctx, &corev1.ConfigMap{ObjectMeta: named}, metav1.CreateOptions{})
	})
	if err != nil {
		return err
	}
	watch.lap("a write is acknowledged")
	spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "bench", Image: pauseImage, ImagePullPolicy: corev1.PullNever}}}
	_, err = wait.Value(ctx, "the new pod", 100*time.Millisecond, func(ctx context.Context) (*corev1.Pod, error) {
		return core.Pods("default").Create(ctx, &corev1.Pod{ObjectMeta: named, Spec: spec}, metav1.CreateOptions{})
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err = wait.Woken(ctx, "the new pod", time.Second, observe.Changes(ctx, clients), func(ctx context.Context) error {
		pod, err := core.Pods("default").Get(ctx, named.Name, metav1.GetOptions{})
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

// stopAll leaves the programs of etcd and the apiserver on PATH, their command lines in /tmp, and nothing running.
const stopAll = `systemctl stop kubelet
for name in etcd kube-apiserver; do
	pid=$(pgrep -x $name)
	cp /proc/$pid/cmdline /tmp/$name.args
	install /proc/$pid/exe /usr/local/bin/$name
done
crictl ps --quiet | xargs crictl stop --timeout=0`

const startAlone = `mapfile -d '' args </tmp/$0.args
"${args[@]}" >/tmp/$0.log 2>&1 &
until curl --silent --fail --insecure "$1"; do
	kill -0 $!
	sleep 0.05
done`

// floorOf times etcd and then the apiserver as plain processes on a cluster's own data, with nothing else running.
func floorOf(ctx context.Context, cluster clusters.Instance, watch *stopwatch) error {
	node := cluster.Nodes()[0]
	if err := clusters.Run(ctx, node, nil, []string{"bash", "-ec", stopAll}); err != nil {
		return err
	}
	*watch = stopwatch{last: time.Now()}
	for _, server := range [][2]string{{"etcd", "http://127.0.0.1:2381/health"}, {"kube-apiserver", "https://127.0.0.1:6443/readyz"}} {
		if err := clusters.Run(ctx, node, nil, []string{"bash", "-ec", startAlone, server[0], server[1]}); err != nil {
			return err
		}
		watch.lap(server[0] + " answers")
	}
	return nil
}
