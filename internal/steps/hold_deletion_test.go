package steps

import (
	"testing"

	"github.com/relapse/relapse/internal/evidence"
)

func TestAHookThatComesTooLateIsKnown(t *testing.T) {
	for _, test := range []struct {
		condition        evidence.Condition
		drain, terminate bool
	}{
		{evidence.Condition{Type: "Ready", Status: "True"}, false, false},
		{evidence.Condition{Type: "PreDrainDeleteHookSucceeded", Status: "False"}, false, false},
		{evidence.Condition{Type: "PreDrainDeleteHookSucceeded", Status: "True"}, true, false},
		{evidence.Condition{Type: "Deleting", Status: "True", Reason: "WaitingForPreDrainHook"}, false, false},
		{evidence.Condition{Type: "Deleting", Status: "True", Reason: "DrainingNode"}, true, false},
		{evidence.Condition{Type: "Deleting", Status: "True", Reason: "WaitingForInfrastructureDeletion"}, true, true},
	} {
		machine := evidence.Machine{Conditions: []evidence.Condition{test.condition}}
		if drain, terminate := isPast(machine, "pre-drain"), isPast(machine, "pre-terminate"); drain != test.drain || terminate != test.terminate {
			t.Errorf("%+v: past pre-drain %t, past pre-terminate %t", test.condition, drain, terminate)
		}
	}
}
