package steps

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/agent/hold"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/observe"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

// Executor takes steps on one cluster, and remembers what they have done to it. It is safe for concurrent use.
type Executor struct {
	*access.Cluster
	Plan scenario.Plan
	// TargetAt is what runs after an upgrade, given the image that etcd had before. Images are a release's own.
	TargetAt func(to release.Version, etcdBefore string) evidence.Target
	Images   func(release.Version) map[string]string

	// Held is the moment at which kubeadm is held for the steps of the fault, if it is.
	Held atomic.Pointer[hold.Moment]

	// behind has the name of each spare that was down during an upgrade.
	behind sync.Map
	// upgraded counts, by a step's number, the nodes that it is done with.
	upgraded sync.Map
	// workersTo is the release that the workers are to get once the control plane has rolled.
	workersTo atomic.Pointer[release.Version]
	mu        sync.Mutex
	target    evidence.Target
	injected  []Injected
}

// Injected is a fault, and the step that has injected it.
type Injected struct {
	Fault
	Step scenario.Step
}

// Healable is false of a user's files in arrange, which go with the cluster.
func (i Injected) Healable() bool {
	_, stays := i.Fault.(setUp)
	return !stays
}

// env is what one step has to work with.
type env struct {
	*Executor
	step scenario.Step
	// since is when the step before began, so that a wait does not miss a line which that one set off.
	since time.Time
	// log takes what the step's programs print, and nothing else.
	log io.Writer
}

// Take takes a step that has no role left in it, and says what confirmed it, if anything did.
func (x *Executor) Take(ctx context.Context, step scenario.Step, since time.Time, log io.Writer) (seen string, err error) {
	e := env{x, step, since, log}
	if !step.Fault {
		return step.Action.(operation).run(ctx, e)
	}
	fault := step.Action.(faulty).fault(e)
	err = fault.Inject(ctx, log)
	x.mu.Lock()
	x.injected = append(x.injected, Injected{fault, step})
	x.mu.Unlock()
	if err == nil {
		seen, err = await(ctx, fault.Confirm)
	}
	if slow, is := step.Action.(awaited); is && err == nil {
		err = slow.await(ctx, e)
	}
	return seen, err
}

// Unhealed returns the faults that no step has healed, in order.
func (x *Executor) Unhealed() []Injected {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.injected)
}

// Target is what should be running, after the steps that have succeeded.
func (x *Executor) Target() evidence.Target {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.target
}

// SetTarget says what should be running from now on.
func (x *Executor) SetTarget(target evidence.Target) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.target = target
}

// joiner is for the steps that the parser admits only on such a cluster.
func (x *Executor) joiner() clusters.Joiner { return x.Cluster.Cluster.(clusters.Joiner) }

const pollInterval = 500 * time.Millisecond

// await repeats Confirm or ConfirmHealed until it succeeds or ctx ends.
func await(ctx context.Context, probe func(context.Context) (string, error)) (string, error) {
	return wait.Value(ctx, "the fault's probe", pollInterval, probe)
}

// logged puts a server's refusal into a step's log, as its own client would have printed it.
func logged(log io.Writer, err error) error {
	if err != nil {
		_, _ = fmt.Fprintln(log, err) // The log's own errors come to light when it is closed.
	}
	return err
}

// Deadline stretches a step's default on a slow host. One that the file gives may be what the incident is measured by.
func Deadline(ctx context.Context, step scenario.Step) time.Duration {
	if step.OwnTimeout {
		return step.Timeout
	}
	return wait.Stretch(ctx, step.Timeout)
}

// probeAll is Confirm or ConfirmHealed for a fault that has parts.
func probeAll[T any](ctx context.Context, parts []T, probe func(T, context.Context) (string, error)) (string, error) {
	var seen []string
	for _, part := range parts {
		text, err := probe(part, ctx)
		if err != nil {
			return "", err
		}
		seen = append(seen, text)
	}
	return strings.Join(seen, "; "), nil
}

// AwaitCalm waits for what an operator would before going on: a control plane at rest, and the workloads ready.
func (x *Executor) AwaitCalm(ctx context.Context) error {
	ctx, cancel := wait.Within(ctx, observe.RestLimit)
	defer cancel()
	_, waived := x.Plan.Waived[scenario.WorkloadsReady]
	_, err := WaitSettled{Quiet: kubeletQuiet, Workloads: !waived}.run(ctx, env{Executor: x})
	return err
}
