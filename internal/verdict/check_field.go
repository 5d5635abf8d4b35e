package verdict

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "field", Fields: "[node] [object] [namespace=default] path equals [for=10s]",
		Doc: "The [field](#conditions) had that value throughout the last `for` (at least 5s) of the trigger. Unlike in the condition, a missing object counts as `''`. `node` is no role, and `object` no Secret.",
	}, func(a scenario.Args) FieldCheck {
		check := FieldCheck{scenario.ReadField(a), a.Optional("for").DurationAtLeast(10*time.Second, 5*time.Second)}
		if a.Named(check.Node); secretObject.MatchString(check.Object) {
			a.Optional("object").Failf("field would write a Secret into the evidence; test it in a command")
		}
		return check
	})
}

var secretObject = regexp.MustCompile(`(?i)^secrets?[./]`)

type FieldCheck struct {
	scenario.FieldCondition
	For time.Duration
}

func (c FieldCheck) String() string {
	return fmt.Sprintf("%s throughout the last %s", c.FieldCondition, scenario.Short(c.For))
}

func (want FieldCheck) judge(s saved, trigger window) Check {
	samples := s.timeline.where(evidence.FromFields, func(e entry) bool { return e.Field != nil && e.Field.Subject == want.Subject() })
	equal := func(e entry) bool { return e.Field.Value == want.Equals }
	// The samples that were taken for this very check were compared before redaction.
	if own := slices.DeleteFunc(slices.Clone(samples), func(e entry) bool { return e.Field.Check != s.check+1 }); s.check >= 0 && len(own) > 0 {
		samples, equal = own, func(e entry) bool { return e.Field.Equal }
	}
	return throughout(s, trigger, want.For, samples, func(e entry) string {
		if !equal(e) {
			return fmt.Sprintf("it was %.200q", e.Field.Value)
		}
		return ""
	})
}
