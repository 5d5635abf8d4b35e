package scenario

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
