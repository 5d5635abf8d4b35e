package runner

import (
	"testing"

	"github.com/relapse/relapse/internal/scenario"
)

func TestACaseAtOtherVersionsIsNoRepeat(t *testing.T) {
	plan := scenario.Plan{Scenario: "test"}
	later := plan
	later.Cluster.Kubernetes.Minor++
	if !repeats(plan, plan) || repeats(later, plan) {
		t.Errorf("the same plan repeats: %t, at another version: %t", repeats(plan, plan), repeats(later, plan))
	}
}
