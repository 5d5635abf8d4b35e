package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/agent/hold"
	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

// cue is the event of a fault step that has a when.
type cue struct {
	step scenario.Step
	met  atomic.Bool
	// reached hands a moment over to the step. released is closed once kubeadm may go on from it.
	reached  chan evidence.Moment
	released chan struct{}
}

// cues are those of an arm, in order. Each can be met only after the one before.
type cues struct {
	all []*cue
	// over is closed once no more steps of the fault will run.
	over chan struct{}
}

func newCues(during []scenario.Step) *cues {
	c := &cues{over: make(chan struct{})}
	for _, step := range during {
		if step.When != nil {
			c.all = append(c.all, &cue{step: step, reached: make(chan evidence.Moment), released: make(chan struct{})})
		}
	}
	return c
}

// awaits reports whether the moment is the step's. A fault ends with kubeadm at the latest.
func (c *cue) awaits(moment evidence.Moment) bool {
	at, is := c.step.When.(scenario.MomentCondition)
	return is && (at.Is(moment) || c.step.Heals != "" && moment.Name == evidence.Exit && moment.Step == at.Step)
}

// reach returns once the fault's steps for a moment have ended.
func (c *cues) reach(moment evidence.Moment) {
	for _, next := range c.all {
		if next.met.Load() {
			continue
		} else if !next.awaits(moment) {
			return
		}
		select {
		case next.reached <- moment:
		case <-c.over:
			return
		}
		select {
		case <-next.released:
		case <-c.over:
		}
	}
}

// holding runs the kubeadm of a step under the holder, and records its moments.
func (a *arm) holding(step scenario.Step) clusters.KubeadmRunner {
	return func(ctx context.Context, node clusters.Node, args []string, log io.Writer) error {
		// Whether a request was refused is known only later. These are by their places in the record.
		all := map[int]*hold.Moment{}
		reach := func(name string, held *hold.Moment) {
			moment, place := a.noteMoment(evidence.Moment{Step: step.ID, Node: node.Name(), Name: name})
			all[place] = held
			a.live.steps.Held.Store(held)
			defer a.live.steps.Held.Store(nil)
			a.cues.reach(moment)
		}
		err := a.live.clients.Hold(ctx, node, args, log, func(held *hold.Moment) { reach(evidence.LastingName(a.live.clients.Unnamed(held.Name)), held) })
		if errors.Is(err, access.ErrNotHeld) {
			a.spoil(err)
		}
		a.mu.Lock()
		for place, held := range all {
			a.record.Moments[place].Refused = held.Refused
		}
		a.mu.Unlock()
		reach(evidence.Exit, nil)
		return err
	}
}

// holdKCP records KCP's writes as the moments of a rollout, until the end.
func (a *arm) holdKCP(ctx context.Context, step scenario.Step) (end func(), _ error) {
	reach := func(name string) (fails bool) {
		moment, place := a.noteMoment(evidence.Moment{Step: step.ID, Node: release.Management, Name: a.live.clients.Unnamed(name)})
		held := &hold.Moment{Name: moment.Name}
		a.live.steps.Held.Store(held)
		defer a.live.steps.Held.Store(nil)
		a.cues.reach(moment)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.record.Moments[place].Refused = held.Refused
		return held.Refused
	}
	stop, err := a.live.clients.Managed.HoldKCP(ctx, reach)
	if err != nil {
		a.spoil(fmt.Errorf("KCP could not be held: %w", err))
		return nil, err
	}
	return func() {
		stop()
		reach(evidence.Exit)
	}, nil
}

// noteMoment counts a moment in, and returns it with its place in the record.
func (a *arm) noteMoment(moment evidence.Moment) (_ evidence.Moment, place int) {
	a.mu.Lock()
	moment.Times, place = 1, len(a.record.Moments)
	for _, earlier := range slices.Backward(a.record.Moments) {
		if earlier.Step == moment.Step && earlier.Node == moment.Node && earlier.Name == moment.Name {
			moment.Times = earlier.Times + 1
			break
		}
	}
	a.record.Moments = append(a.record.Moments, moment)
	a.mu.Unlock()
	a.note("moment: " + moment.String())
	return moment, place
}
