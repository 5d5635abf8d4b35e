package observe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"sync"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/kubeadm"
	"github.com/relapse/relapse/internal/wait"
)

// metricsInterval is long, as an apiserver's metrics are megabytes. They go with each restart, so one look is not enough.
const metricsInterval = 20 * time.Second

// Impact is the observers of what an upgrade costs its user: Services, settings and deprecated APIs.
type Impact struct {
	watcher
	services *serviceWatch
	settings []*settingsWatch
}

// NewImpact reports nothing before Look or Watch. The first reading of the settings is what later ones are compared with.
func NewImpact(cluster *access.Cluster, sink func(evidence.Event)) *Impact {
	i := &Impact{watcher: watcher{cluster: cluster, sink: sink, running: &sync.WaitGroup{}}, services: &serviceWatch{cluster: cluster}}
	for _, node := range cluster.Nodes() {
		i.settings = append(i.settings, &settingsWatch{node: node, sink: sink, last: map[string]kubeadm.Settings{}})
	}
	return i
}

// Look has the timeline catch up, so that what came before a step is not put down to it. Its error is for settings.
func (i *Impact) Look(ctx context.Context) (err error) {
	for _, settings := range i.settings {
		err = errors.Join(err, settings.poll(ctx))
	}
	i.services.list(ctx)
	if event := i.services.sample(ctx); ctx.Err() == nil {
		event.Time = time.Now().UTC()
		i.sink(event)
	}
	return err
}

// Watch is as the function of that name.
func (i *Impact) Watch(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	i.every(ctx, sampleInterval, always, i.services.list)
	i.sample(ctx, apiInterval, always, i.services.sample)
	for _, settings := range i.settings {
		node := settings.node
		// A change that this misses is still there for the next.
		i.every(ctx, sampleInterval, always, func(ctx context.Context) { _ = settings.poll(ctx) })
		i.sample(ctx, metricsInterval, func() bool { return node.Role() == clusters.ControlPlane }, func(ctx context.Context) evidence.Event { return i.deprecated(ctx, node) })
	}
	return func() {
		cancel()
		i.running.Wait()
	}
}

func (i *Impact) deprecated(ctx context.Context, node clusters.Node) (event evidence.Event) {
	ctx, cancel := wait.Within(ctx, probeLimit)
	defer cancel()
	event = evidence.Event{Source: evidence.FromDeprecated, Node: node.Name()}
	metrics, err := i.cluster.API(node).Probe(ctx, "/metrics")
	if err == nil {
		event.Deprecated, err = deprecatedIn(metrics)
	}
	if err != nil {
		return failed(event, err)
	}
	event.Message = fmt.Sprintf("%d deprecated APIs were called", len(event.Deprecated))
	return event
}

func deprecatedIn(metrics []byte) (called []evidence.DeprecatedAPI, err error) {
	const name = "apiserver_requested_deprecated_apis"
	var own bytes.Buffer
	for line := range bytes.Lines(metrics) {
		if bytes.HasPrefix(line, []byte(name+"{")) {
			own.Write(line)
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&own)
	for _, metric := range families[name].GetMetric() {
		labels := map[string]string{}
		for _, label := range metric.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		called = append(called, evidence.DeprecatedAPI{Name: path.Join(labels["group"], labels["version"], labels["resource"], labels["subresource"]), RemovedIn: labels["removed_release"]})
	}
	return called, err
}
