package verdict

import (
	"fmt"
	"strconv"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "endState", Fields: "item equals",
		Doc: "Once the cluster is at rest, that item of the [end state](exploring.md#the-end-state) has the value `equals`. One that is missing has `''`.",
	}, func(a scenario.Args) EndStateCheck {
		return EndStateCheck{a.Required("item").OneLine(), a.Required("equals").OneLine()}
	})
}

type EndStateCheck struct{ Name, Equals string }

func (c EndStateCheck) Item() string { return c.Name }

func (c EndStateCheck) String() string {
	return fmt.Sprintf("in the end, %s is %s", scenario.Quote(c.Name), scenario.Quote(c.Equals))
}

func (EndStateCheck) traits() traits { return traits{needsRest: true} }

func (want EndStateCheck) judge(s saved, _ window) Check {
	check := Check{Status: Absent, Evidence: s.pointInto(evidence.RecordFile, `"endState"`, strconv.Quote(want.Name))}
	switch state := s.record.EndState; {
	// Until the invariants have had their wait, an item may still be on its way.
	case s.record.Deployment == nil:
		check.Detail = notSoFar
	case state == nil:
		check.Status, check.Detail = NotChecked, "the end state was not saved"
	case state.Error != "":
		check.Status, check.Detail = NotChecked, state.Error
	default:
		if check.Detail = "it is " + scenario.Quote(state.Value[want.Name]); state.Value[want.Name] == want.Equals {
			check.Status = Matched
		}
	}
	return check
}
