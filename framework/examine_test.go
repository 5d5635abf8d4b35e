package framework

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/clusters"
)

// goneNode is the one node of a cluster, and needs no agent.
type goneNode struct{ clusters.Node }

func (goneNode) Role() clusters.Role   { return clusters.Spare }
func (goneNode) Power() clusters.Power { return clusters.Absent }

type fakeCluster struct{ clusters.Cluster }

func (fakeCluster) Nodes() []clusters.Node { return []clusters.Node{goneNode{}} }

func examinerOf(examine func(context.Context, *Cluster) error, verdicts ...Verdict) *examiner {
	result := Result{Arms: make([]artifacts.Arm, 3)}
	for i, name := range []string{ControlArm, FaultArm, RecoveryArm} {
		arm := &result.Arms[i]
		arm.Name, arm.Verdict, arm.AsExpected = name, verdicts[i], verdicts[i] != Environment
	}
	return &examiner{examine: examine, result: func() Result { return result }, controlDone: make(chan struct{})}
}

func TestClustersAreExaminedInTheOrderOfTheArms(t *testing.T) {
	for _, test := range []struct {
		verdicts []Verdict
		want     []string
	}{
		{[]Verdict{Held, Reproduced, Held}, []string{ControlArm, RecoveryArm}},
		{[]Verdict{Held, Reproduced, Skipped}, []string{ControlArm, FaultArm}},
		{[]Verdict{Held, Environment, Skipped}, []string{ControlArm}},
		{[]Verdict{Environment, Reproduced, Held}, []string{RecoveryArm}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var got []string
			e := examinerOf(func(_ context.Context, c *Cluster) error { got = append(got, c.Arm); return nil }, test.verdicts...)
			var fault sync.WaitGroup
			fault.Go(func() { e.take(t.Context(), FaultArm, fakeCluster{}) })
			if synctest.Wait(); test.verdicts[0] == Held {
				e.take(t.Context(), ControlArm, fakeCluster{})
			}
			if fault.Wait(); !slices.Equal(got, test.want) || e.err != nil {
				t.Errorf("%v: got %v, %v", test.verdicts, got, e.err)
			}
		})
	}
}

func TestAnExaminationThatDoesNotReturnIsAnError(t *testing.T) {
	for want, end := range map[string]func(){"panic: mine": func() { panic("mine") }, "did not return": runtime.Goexit} {
		e := examinerOf(func(context.Context, *Cluster) error { end(); return nil }, Held, Reproduced, Held)
		if e.take(t.Context(), ControlArm, fakeCluster{}); e.err == nil || !strings.Contains(e.err.Error(), want) {
			t.Errorf("got %v, want %q", e.err, want)
		}
	}
}
