package observe

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
	"github.com/relapse/relapse/internal/wait"
)

const (
	apiInterval    = time.Second
	apiLimit       = 2 * time.Second
	sampleInterval = 2 * time.Second
)

// watcher is the observers of one arm.
type watcher struct {
	cluster *access.Cluster
	sink    func(evidence.Event)
	running *sync.WaitGroup
	// delay puts off the first look of each of its observers, and so all later ones.
	delay time.Duration
}

// Watch starts every observer, and a workload whose keys begin with name. They follow nodes that join and leave,
// and the fields that the checks ask about. sink is called from many goroutines, and no more once stop has returned.
func Watch(ctx context.Context, cluster *access.Cluster, name string, checks []scenario.Check, sink func(evidence.Event)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	w := &watcher{cluster: cluster, sink: sink, running: &sync.WaitGroup{}}
	load := newWorkload(name)
	for i, node := range cluster.Nodes() {
		controlPlane := func() bool { return node.Role() == clusters.ControlPlane }
		up := func() bool { return node.Power() == clusters.Running }
		w.every(ctx, operationInterval, controlPlane, load.client(i, node, cluster.NewAPI(node, true).ConfigMaps(), sink))
		// This also learns the values of a Secret that is soon deleted.
		w.every(ctx, sampleInterval, controlPlane, func(ctx context.Context) { follow(ctx, cluster.API(node).CoreV1().Secrets("").Watch, learn) })
		// The nodes take turns. Probed all at once, they would queue for the host's CPUs, and that would read as starvation.
		w := &watcher{cluster, sink, w.running, apiInterval * time.Duration(i) / time.Duration(len(cluster.Nodes()))}
		w.probeAPI(ctx, node, controlPlane)
		w.sample(ctx, sampleInterval, controlPlane, func(ctx context.Context) evidence.Event { return w.etcd(ctx, node) })
		w.sample(ctx, sampleInterval, up, func(ctx context.Context) evidence.Event { return cpu(ctx, node) })
		w.every(ctx, apiInterval, up, (&runtimeWatch{node: node, runtime: cluster.Runtime(node), sink: sink}).poll)
		w.every(ctx, sampleInterval, up, followJournal(node, sink))
	}
	if balancer := cluster.Balancer(); balancer != nil {
		w.probeAPI(ctx, balancer, always)
	}
	if cluster.Managed != nil {
		w.sample(ctx, sampleInterval, always, (&machineWatch{cluster.Managed, sink, map[holder][]evidence.Condition{}}).sample)
	}
	for i, check := range checks {
		if field, is := check.(verdict.FieldCheck); is {
			w.sample(ctx, sampleInterval, always, func(ctx context.Context) evidence.Event { return sampleField(ctx, cluster, field.FieldCondition, i+1) })
		}
	}
	w.sample(ctx, sampleInterval, always, w.leases)
	w.sample(ctx, sampleInterval, always, newHostWatch().sample)
	return func() {
		cancel()
		w.running.Wait()
	}
}

func always() bool { return true }

// every calls work after the delay and then at each tick at which wanted holds. A slow call skips ticks.
func (w *watcher) every(ctx context.Context, interval time.Duration, wanted func() bool, work func(context.Context)) {
	w.running.Go(func() {
		_ = wait.Pass(ctx, w.delay)
		wait.Every(ctx, interval, func() {
			if wanted() {
				work(ctx)
			}
		})
	})
}

// sample drops one that was cut short, or whose subject has left meanwhile, as it would show trouble that is none.
func (w *watcher) sample(ctx context.Context, interval time.Duration, wanted func() bool, take func(context.Context) evidence.Event) {
	w.every(ctx, interval, wanted, func(ctx context.Context) {
		if event := take(ctx); ctx.Err() == nil && wanted() {
			event.Time = time.Now().UTC()
			w.sink(event)
		}
	})
}

func failed(event evidence.Event, err error) evidence.Event {
	event.Message, event.Error = "no answer", err.Error()
	return event
}

// probeAPI asks on both kinds of connection, since one that is already open can outlive what new ones are sent to.
func (w *watcher) probeAPI(ctx context.Context, machine clusters.Machine, wanted func() bool) {
	for _, reused := range []bool{false, true} {
		api := w.cluster.NewAPI(machine, reused)
		context.AfterFunc(ctx, api.Close)
		w.sample(ctx, apiInterval, wanted, func(ctx context.Context) evidence.Event {
			ctx, cancel := context.WithTimeout(ctx, apiLimit)
			defer cancel()
			start := time.Now()
			_, err := api.Probe(ctx, "/readyz")
			event := evidence.Event{Source: evidence.FromAPI, Node: machine.Name(), Message: "ready", API: &evidence.APISample{Reused: reused, Seconds: rounded(time.Since(start))}}
			if err != nil {
				event.Message, event.Error = "not ready", err.Error()
			}
			return event
		})
	}
}

func rounded(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }

func (w *watcher) etcd(ctx context.Context, node clusters.Node) evidence.Event {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	event := evidence.Event{Source: evidence.FromEtcd, Node: node.Name()}
	view, err := w.cluster.View(ctx, node)
	if err != nil {
		return failed(event, err)
	}
	syncs, err := access.SyncsOf(ctx, node)
	if err != nil {
		return failed(event, err)
	}
	event.Etcd = &evidence.EtcdSample{
		Leader: view.Leader(), Members: members(view), RaftIndex: view.Status.RaftIndex, Syncs: syncs.Count, SyncSeconds: syncs.Seconds,
	}
	event.Message = fmt.Sprintf("%d members, led by %s", len(view.Members), cmp.Or(view.Leader(), "none"))
	return event
}

func (w *watcher) leases(ctx context.Context) evidence.Event {
	event := evidence.Event{Source: evidence.FromLeases}
	all, err := leases(ctx, w.cluster)
	if err != nil {
		return failed(event, err)
	}
	event.Leases, event.Message = all, fmt.Sprintf("%d leases", len(all))
	return event
}
