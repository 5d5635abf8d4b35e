package search

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/verdict"
)

// shrinker is one minimization.
type shrinker struct {
	lab
	attempts int
	// controlled asks for a control with every reproduction.
	controlled bool
	// faults and controls remember how each file ended, and names what it is called.
	faults   map[string]verdict.Arm
	controls map[string]error
	names    map[string]string
	dropped  []string
	// untested counts the smaller files of the last pass of which nothing could be learned.
	untested int
}

// Minimize drops nodes and steps for as long as the signature appears, until no single one can go. A smaller plan
// gets that many tries to reproduce it.
func Minimize(ctx context.Context, try Try, plan scenario.Plan, tries int) Conclusion {
	s := &shrinker{lab: lab{try: try}, attempts: tries, faults: map[string]verdict.Arm{}, controls: map[string]error{}, names: map[string]string{}}
	plan, err := plan.Without(nil)
	if err != nil {
		return s.conclude(ctx, CannotTell, "%v", err)
	}
	s.names[string(plan.Source)] = "whole"
	if judged := s.outcome(ctx, plan); judged.Verdict.Void() {
		return s.conclude(ctx, CannotTell, "the whole scenario %s", ended(judged))
	} else if judged.Verdict != verdict.Reproduced {
		return s.conclude(ctx, NotReproduced, "the whole scenario %s", ended(judged))
	}

	smallest := s.shrink(ctx, plan)
	// A step may have gone that only the control needs, such as a wait. Looking for that each time would double the cost.
	if s.controlOf(ctx, smallest) != nil {
		if err := s.controlOf(ctx, plan); err != nil {
			return s.conclude(ctx, CannotTell, "the %v", err)
		}
		s.controlled, s.dropped = true, nil
		smallest = s.shrink(ctx, plan)
	}

	reason := "nothing can go"
	if len(s.dropped) > 0 {
		reason = "it reproduces, and its control holds, without these:\n  " + strings.Join(s.dropped, "\n  ")
	}
	answer := Minimal
	if s.untested > 0 {
		answer, reason = CannotTell, fmt.Sprintf("more may be needless, as %d smaller files could not be tested; %s", s.untested, reason)
	}
	conclusion := s.conclude(ctx, answer, "%s", reason)
	if ctx.Err() == nil && len(s.dropped) > 0 {
		conclusion.Scenario = smallest.Source
	}
	return conclusion
}

// shrink goes round until a pass drops nothing, since a step can go once another that needs it has. Nodes come
// first, as each that goes makes all later tries cheaper.
func (s *shrinker) shrink(ctx context.Context, plan scenario.Plan) scenario.Plan {
	for before := -1; before != len(s.dropped); {
		before, s.untested = len(s.dropped), 0
		plan = s.thin(ctx, s.thin(ctx, plan, scenario.Plan.NodeParts), scenario.Plan.StepParts)
	}
	return plan
}

// thin tries to do without each half of the parts, then each quarter, and so on down to each one.
func (s *shrinker) thin(ctx context.Context, plan scenario.Plan, partsOf func(scenario.Plan) []scenario.Part) scenario.Plan {
	for size := (len(partsOf(plan)) + 1) / 2; size > 0; size /= 2 {
		for start := 0; start < len(partsOf(plan)); {
			parts := partsOf(plan)[start:]
			parts = parts[:min(size, len(parts))]
			smaller, err := plan.Without(parts)
			if err != nil || !s.holds(ctx, smaller) {
				start += size
				continue
			}
			plan = smaller
			for _, part := range parts {
				s.dropped = append(s.dropped, part.Name)
			}
		}
	}
	return plan
}

func (s *shrinker) holds(ctx context.Context, plan scenario.Plan) bool {
	judged := s.outcome(ctx, plan)
	if judged.Verdict == verdict.Environment {
		s.untested++
	}
	if judged.Verdict != verdict.Reproduced || !s.controlled {
		return judged.Verdict == verdict.Reproduced
	}
	failure, failed := errors.AsType[uncontrolled](s.controlOf(ctx, plan))
	if failed && failure.control.Verdict.Void() {
		s.untested++
	}
	return !failed
}

func (s *shrinker) outcome(ctx context.Context, plan scenario.Plan) verdict.Arm {
	judged, known := s.faults[string(plan.Source)]
	for i := 0; !known && i < s.attempts && judged.Verdict != verdict.Reproduced && !judged.Verdict.Void(); i++ {
		judged = s.fault(ctx, plan, s.name(plan))
	}
	s.faults[string(plan.Source)] = judged
	return judged
}

func (s *shrinker) controlOf(ctx context.Context, plan scenario.Plan) error {
	err, known := s.controls[string(plan.Source)]
	if !known {
		err = s.control(ctx, plan, s.name(plan))
		s.controls[string(plan.Source)] = err
	}
	return err
}

func (s *shrinker) name(plan scenario.Plan) string {
	if s.names[string(plan.Source)] == "" {
		s.names[string(plan.Source)] = fmt.Sprintf("variant%d", len(s.names))
	}
	return s.names[string(plan.Source)]
}
