package verdict

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

// judgeSafety adds the safety invariants to an arm that has not come as far as its invariants, and leads with one that
// is broken. No fault, failed step or busy host excuses that.
func (a *Arm) judgeSafety(s saved) {
	for _, name := range scenario.SafetyInvariants() {
		judged := slices.ContainsFunc(a.Checks, func(c Check) bool { return c.Kind == InvariantKind && c.Name == name })
		if !judged && s.after != nil && invariants[name].appliesTo(s) {
			a.Checks = append(a.Checks, invariantCheck(name, s))
		}
	}
	if i := slices.IndexFunc(a.Checks, Check.unsafe); i >= 0 {
		a.lead(a.Checks[i])
	}
}

func (c Check) unsafe() bool {
	return c.Kind == InvariantKind && c.Status == Failed && slices.Contains(scenario.SafetyInvariants(), c.Name)
}

// lead puts a finding first, among the checks and in the reason. A bug that was reproduced stays so.
func (a *Arm) lead(finding Check) {
	a.Checks = slices.DeleteFunc(a.Checks, func(c Check) bool { return c.Kind == finding.Kind && c.Name == finding.Name })
	a.Checks = slices.Insert(a.Checks, 0, finding)
	if a.Verdict == Held || a.Verdict == NotReproduced || strings.HasPrefix(a.Reason, finding.Name+": ") {
		a.Reason = finding.String()
	} else {
		a.Reason = finding.String() + "; besides, " + a.Reason
	}
	if a.Verdict != Reproduced {
		a.Verdict = a.harm()
	}
}

func noLostWrites(s saved) (string, error) {
	if s.after.API.Error != "" && s.after.API.Value.Writes == nil {
		return "", fmt.Errorf("%w: %s", ErrUnseen, s.after.API.Error)
	}
	stored, total := s.after.API.Value.Writes, len(s.record.Writes)
	var lost []error
	for _, key := range slices.Sorted(maps.Keys(s.record.Writes)) {
		if stored[key] != s.record.Writes[key] {
			lost = append(lost, fmt.Errorf("%s was acknowledged as %q and reads %q", key, s.record.Writes[key], stored[key]))
		}
	}
	for _, e := range s.history {
		op := e.Operation
		if !op.Write || op.Outcome != evidence.Acknowledged || !e.Time.Before(s.after.Time) {
			continue
		}
		total++
		if _, kept := stored[op.Value]; !kept {
			lost = append(lost, errorAt(e, "%q was written to %s and is gone", op.Value, op.Key))
		}
	}
	switch {
	case len(lost) > 0:
		return "", fmt.Errorf("lost %d of %d acknowledged writes; the first: %w", len(lost), total, lost[0])
	case total == 0:
		return "", fmt.Errorf("%w: no write was acknowledged", ErrUnseen)
	}
	return fmt.Sprintf("all %d acknowledged writes read back", total), s.historyGap
}
