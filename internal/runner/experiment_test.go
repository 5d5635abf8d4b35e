package runner

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/progress"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
)

// fakeProvider makes clusters that never come up, and notes what is asked of them.
type fakeProvider struct {
	prepareErr, deleteErr error
	// starting runs as a cluster starts. Without nodes, the start fails before any has been made.
	starting func()
	noNodes  bool

	mu    sync.Mutex
	calls []string
	spec  clusters.Spec
	hooks clusters.Hooks
}

func (p *fakeProvider) note(call string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = append(p.calls, call)
}

func (p *fakeProvider) Prepare(_ context.Context, spec clusters.Spec) (clusters.Prepared, error) {
	p.spec = spec
	return clusters.Prepared{Engine: "a fake", NewCluster: func(string) clusters.Instance { return fakeInstance{provider: p} }}, p.prepareErr
}

func (p *fakeProvider) Predict(context.Context, clusters.Spec) ([]string, error) {
	return nil, p.prepareErr
}

// fakeInstance is its own one node.
type fakeInstance struct {
	clusters.Node
	provider *fakeProvider
}

var errNoBoot = errors.New("the node exited as it booted")

func (c fakeInstance) Nodes() []clusters.Node                     { return []clusters.Node{c} }
func (fakeInstance) Balancer() clusters.Machine                   { return nil }
func (fakeInstance) Name() string                                 { return "cp-0" }
func (fakeInstance) Role() clusters.Role                          { return clusters.Spare }
func (fakeInstance) Power() clusters.Power                        { return clusters.Absent }
func (fakeInstance) Exec(context.Context, clusters.Command) error { return errNoBoot }

func (c fakeInstance) Status(context.Context) (clusters.Power, time.Time, error) {
	if c.provider.noNodes {
		return "", time.Time{}, errNoBoot
	}
	return clusters.Stopped, time.Time{}, nil
}

func (c fakeInstance) Start(_ context.Context, hooks clusters.Hooks) (time.Time, error) {
	c.provider.note("start")
	c.provider.hooks = hooks
	return time.Time{}, hooks.Phase("create a fake cluster", "create", func(log io.Writer) error {
		if c.provider.starting != nil {
			c.provider.starting()
		}
		_, err := io.WriteString(log, "booting\n")
		return errors.Join(errNoBoot, err)
	})
}

func (c fakeInstance) Keep(_, arm string) error {
	c.provider.note("keep " + arm)
	return nil
}

func (c fakeInstance) Delete(ctx context.Context) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.provider.note("delete")
	return c.provider.deleteErr
}

func runWith(ctx context.Context, t *testing.T, r *Runner, provider *fakeProvider) (artifacts.Result, error) {
	t.Helper()
	return repeatWith(ctx, t, r, provider, 1)
}

// repeatWith returns the result that ends last.
func repeatWith(ctx context.Context, t *testing.T, r *Runner, provider *fakeProvider, times int) (result artifacts.Result, trouble error) {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(`{apiVersion: relapse/v1, kind: Scenario, name: test, summary: A test., fidelity: stand-in,
cluster: {kubernetes: v1.33.4, workers: 1, patches: [{target: etcd, patch: {metadata: {labels: {a: b}}}}]}, timeouts: {apiRequest: 5s},
fault: [{removeFile: {node: cp-0, path: /a}}], trigger: [{id: look, command: {node: cp-0, run: look}}], signature: [{step: {id: look, fails: true}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	r.Artifacts, r.CacheDir, r.Progress, r.provider = artifacts.Dir(t.TempDir()), t.TempDir(), progress.New(io.Discard), provider
	r.Dir = r.Artifacts.Sub("run")
	if err := r.checkRoom(); err != nil {
		t.Skip(err)
	}
	r.RunAll(ctx, slices.Repeat(s.Plans, times), func(ended artifacts.Result, err error) { result, trouble = ended, err })
	if err := r.Close(ctx); err != nil {
		t.Error(err)
	}
	return result, trouble
}

func wantArms(t *testing.T, result artifacts.Result, reason string, want ...verdict.Verdict) {
	t.Helper()
	for i, arm := range result.Arms {
		if arm.Verdict != want[i] || arm.Verdict == verdict.Environment && !strings.Contains(arm.Reason, reason) {
			t.Errorf("%s: got %s, %q; want %s", arm.Name, arm.Verdict, arm.Reason, want[i])
		}
	}
	if len(result.Arms) != len(want) || result.AsExpected {
		t.Errorf("got %d arms, as expected: %t", len(result.Arms), result.AsExpected)
	}
}

func wantCalls(t *testing.T, provider *fakeProvider, want ...string) {
	t.Helper()
	if !slices.Equal(provider.calls, want) {
		t.Errorf("got the calls %q, want %q", provider.calls, want)
	}
}

func TestAClusterThatDoesNotComeUpIsTheEnvironmentsFaultAndIsDeleted(t *testing.T) {
	provider := &fakeProvider{}
	result, err := runWith(t.Context(), t, &Runner{}, provider)
	if err != nil || !result.Complete || result.Host.Engine != "a fake" {
		t.Errorf("got %v, complete: %t, on %q", err, result.Complete, result.Host.Engine)
	}
	wantArms(t, result, "the cluster did not come up: "+errNoBoot.Error(), verdict.Environment, verdict.Environment, verdict.Skipped)
	wantCalls(t, provider, "start", "delete", "start", "delete")
	if log, err := os.ReadFile(filepath.Join(result.Dir, "control/steps/00-create.log")); string(log) != "booting\n" {
		t.Errorf("got the log %q, %v", log, err)
	}
}

func TestAControlThatDidNotHoldIsNotShared(t *testing.T) {
	provider := &fakeProvider{}
	result, err := repeatWith(t.Context(), t, &Runner{ShareControl: true}, provider, 3)
	if err != nil || result.SharedControl != "" {
		t.Errorf("got %v, and the control of %q", err, result.SharedControl)
	}
	wantCalls(t, provider, slices.Repeat([]string{"start", "delete"}, 6)...)
}

func TestASetUpThatFailsStartsNoCluster(t *testing.T) {
	provider := &fakeProvider{prepareErr: errors.New("no such image")}
	result, err := runWith(t.Context(), t, &Runner{}, provider)
	if err != nil {
		t.Error(err)
	}
	wantArms(t, result, "no such image", verdict.Environment, verdict.Environment, verdict.Skipped)
	wantCalls(t, provider)
}

func TestAnInterruptDeletesTheClusterAndStartsNoOther(t *testing.T) {
	for _, hold := range []bool{false, true} {
		ctx, interrupt := context.WithCancel(t.Context())
		provider := &fakeProvider{starting: interrupt}
		result, err := runWith(ctx, t, &Runner{Hold: hold}, provider)
		if interrupt(); err != nil || result.Complete {
			t.Errorf("got %v, complete: %t", err, result.Complete)
		}
		wantArms(t, result, errInterrupted.Error(), verdict.Environment, verdict.Skipped, verdict.Skipped)
		wantCalls(t, provider, "start", "delete")
	}
}

func TestWhichClustersStay(t *testing.T) {
	for name, test := range map[string]struct {
		keep, hold, noNodes bool
		left                string
		calls               []string
	}{
		"keep leaves each":            {keep: true, calls: []string{"start", "keep control", "start", "keep fault"}},
		"hold leaves the first":       {hold: true, left: "control", calls: []string{"start", "keep control"}},
		"keep leaves none of no node": {keep: true, noNodes: true, calls: []string{"start", "delete", "start", "delete"}},
		"hold leaves none of no node": {hold: true, noNodes: true, calls: []string{"start", "delete", "start", "delete"}},
	} {
		t.Run(name, func(t *testing.T) {
			provider := &fakeProvider{noNodes: test.noNodes}
			result, err := runWith(t.Context(), t, &Runner{Keep: test.keep, Hold: test.hold}, provider)
			if err != nil || result.KeptAt != test.left || !provider.spec.MayBeKept {
				t.Errorf("got %v, the cluster of %q, and the spec %+v", err, result.KeptAt, provider.spec)
			}
			wantCalls(t, provider, test.calls...)
		})
	}
}

func TestAClusterThatCannotBeDeletedIsReportedAndStopsNoArm(t *testing.T) {
	provider := &fakeProvider{deleteErr: errors.New("the network is in use")}
	if _, err := runWith(t.Context(), t, &Runner{}, provider); !errors.Is(err, provider.deleteErr) || !strings.Contains(err.Error(), "relapse clean") {
		t.Errorf("got %v", err)
	}
	wantCalls(t, provider, "start", "delete", "start", "delete")
}

func TestAnArmIsSealedAndStaysSoWhenANodeLeavesLate(t *testing.T) {
	provider := &fakeProvider{}
	result, err := runWith(t.Context(), t, &Runner{}, provider)
	if err != nil {
		t.Fatal(err)
	}
	provider.hooks.Leaving(t.Context(), fakeInstance{provider: provider})
	provider.hooks.Tell("a late line")
	for _, arm := range result.Arms[:2] {
		if now, err := artifacts.Dir(result.Dir).Sub(arm.Name).Seal(); err != nil || arm.Seal == "" || now != arm.Seal {
			t.Errorf("%s: sealed as %q, and now %q, %v", arm.Name, arm.Seal, now, err)
		}
	}
}

func TestTheProviderIsToldWhatThePlanAsksFor(t *testing.T) {
	provider := &fakeProvider{prepareErr: errors.New("enough")}
	if _, err := runWith(t.Context(), t, &Runner{Fresh: true}, provider); err != nil {
		t.Fatal(err)
	}
	spec := provider.spec
	if spec.Kubernetes.String() != "v1.33.4" || spec.ControlPlanes != 1 || spec.Workers != 1 || spec.RequestTimeout != 5*time.Second ||
		spec.Patches["etcd0000+strategic.yaml"] == "" || !spec.Fresh || spec.Balancer || spec.MayBeKept || spec.SecretPatches {
		t.Errorf("got %+v", spec)
	}
}
