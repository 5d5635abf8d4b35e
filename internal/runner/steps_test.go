package runner

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/logs"
	"github.com/relapse/relapse/internal/progress"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
)

// fakeNode is a cluster of one spare, whose programs are exec.
type fakeNode struct {
	clusters.Node
	exec func(context.Context, clusters.Command) error
}

func (fakeNode) Name() string                                           { return "cp-0" }
func (fakeNode) Hostname() string                                       { return "host" }
func (fakeNode) Role() clusters.Role                                    { return clusters.Spare }
func (fakeNode) Balancer() clusters.Machine                             { return nil }
func (n fakeNode) Nodes() []clusters.Node                               { return []clusters.Node{n} }
func (n fakeNode) Exec(ctx context.Context, cmd clusters.Command) error { return n.exec(ctx, cmd) }

func armOf(t *testing.T, sections string, node fakeNode) *arm {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(`{apiVersion: relapse/v1, kind: Scenario, name: test, summary: A test., fidelity: stand-in, cluster: {kubernetes: v1.33.4},
trigger: [{id: look, command: {node: cp-0, run: look}}], signature: [{step: {id: look, fails: true}}], `+sections+`}`))
	if err != nil {
		t.Fatal(err)
	}
	e := &experiment{Runner: &Runner{Progress: progress.New(io.Discard)}, plan: s.Plans[0], saved: s.Plans[0], dir: artifacts.Dir(t.TempDir())}
	clients := &access.Cluster{Cluster: node}
	return e.newArm(evidence.Fault, &liveCluster{clients: clients, steps: &steps.Executor{Cluster: clients}})
}

const oneFault = `fault: [{id: it, removeFile: {node: cp-0, path: /a}}]`

func TestAStepThatPrintsWithoutEndIsStoppedAndProvesNothing(t *testing.T) {
	line := []byte(strings.Repeat("y ", 32<<10) + "\n")
	a := armOf(t, oneFault, fakeNode{exec: func(ctx context.Context, cmd clusters.Command) error {
		for written := 0; ctx.Err() == nil && written < 3*logs.MaxOutput; written += len(line) {
			_, _ = cmd.Stdout.Write(line)
		}
		return ctx.Err()
	}})
	err := a.steps(t.Context(), evidence.InTrigger, a.plan.Trigger)
	info, _ := os.Stat(filepath.Join(string(a.dir.Dir), logOf(a.plan.Trigger[0])))
	if lost := a.lost.Load(); !errors.Is(err, logs.ErrTooMuch) || lost == nil || info.Size() > logs.MaxOutput {
		t.Errorf("got %v and %d bytes, and the arm is spoiled by %v", err, info.Size(), lost)
	}
}
