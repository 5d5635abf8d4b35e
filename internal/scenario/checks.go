package scenario

import (
	"maps"
	"slices"
)

// FailureCheck is a check that may want a trigger step to fail.
type FailureCheck interface {
	// Failure returns that step's id or "", and whether the check also says why the step fails.
	Failure() (step string, explained bool)
}

// NegativeCheck is a check that may match when nothing happens.
type NegativeCheck interface{ MatchesNothing() bool }

func failureOf(check Check) (step string, explained bool) {
	if check, is := check.(FailureCheck); is {
		return check.Failure()
	}
	return "", false
}

// signature is a list of checks and the line of its key.
type signature struct {
	checks []Check
	rules  []rule
	line   int
}

func (v Value) signature(fallback signature) signature {
	if !v.Given() && !v.reader.flaws[v.place] {
		return fallback
	}
	s, items := signature{line: v.line}, v.Items("a check")
	if v.Flawed() {
		// As with a check of an unknown kind, nil stands for those that cannot be read.
		s.checks = []Check{nil}
	}
	for _, item := range items {
		s.checks = append(s.checks, checkKinds.pick(Args{mapping: item.mapping("check", checkKinds.names()...), rules: &s.rules}, ownItem))
	}
	return s
}

// needsEvidence reports whether a check misses when nothing happens.
func needsEvidence(check Check) bool {
	negative, ok := check.(NegativeCheck)
	return !ok || !negative.MatchesNothing()
}

// Fix is a way in which a fault arm may end once the bug is fixed, though its trigger fails or an invariant does not hold.
type Fix struct {
	Summary string
	// Checks all match when the arm has ended so.
	Checks []Check
	// Waived has the invariants that do not apply then, beyond the plan's own.
	Waived map[string]string
}

// Fails reports whether the fix wants the trigger step with this id to fail.
func (f Fix) Fails(id string) bool {
	return slices.ContainsFunc(f.Checks, func(check Check) bool {
		step, _ := failureOf(check)
		return step != "" && step == id
	})
}

// WaivedWith returns its waivers together with others.
func (f Fix) WaivedWith(others map[string]string) map[string]string {
	all := maps.Collect(maps.All(others))
	maps.Copy(all, f.Waived)
	return all
}

// Checks returns those of the signature, and then those of each fix.
func (p Plan) Checks() []Check {
	checks := slices.Clone(p.Signature)
	for _, fix := range p.Fixes {
		checks = append(checks, fix.Checks...)
	}
	return checks
}

// AsRan returns the index that the one of Checks with this index had as the plan ran, or -1 if it has been edited.
func (p Plan) AsRan(index int) int {
	if p.Ran == nil {
		return index
	}
	check := p.Checks()[index]
	same := func(ran Check) bool { return ran.String() == check.String() }
	if index < len(p.Ran) && same(p.Ran[index]) {
		return index
	}
	return slices.IndexFunc(p.Ran, same)
}

var fixFields = []string{"summary", "checks", "waive"}

// draftFix is a fix with the rules of its checks.
type draftFix struct {
	Fix
	rules []rule
}

func (v Value) fixes(fallback []draftFix) (fixes []draftFix) {
	if !v.Given() {
		return fallback
	}
	for _, item := range v.Items("a fix") {
		m := item.mapping("field", fixFields...)
		field, waive := m.Required("checks"), m.Optional("waive")
		checks := field.signature(signature{})
		if !slices.ContainsFunc(checks.checks, needsEvidence) {
			field.Failf("checks needs at least one that misses when nothing happens")
		}
		// Any breakage would pass for a fix that says only that a step fails.
		if slices.ContainsFunc(checks.checks, func(check Check) bool {
			step, explained := failureOf(check)
			return step != "" && !explained
		}) {
			field.Failf("a step that fails is a fix only with the output that says why")
		}
		fix := Fix{Summary: m.Required("summary").prose(), Checks: checks.checks, Waived: waive.waivers()}
		for _, name := range SafetyInvariants() {
			if fix.Waived[name] != "" {
				waive.Failf("what breaks %s is no fix", name)
			}
		}
		fixes = append(fixes, draftFix{fix, checks.rules})
	}
	return fixes
}
