package framework

import (
	"strings"
	"testing"
)

func TestATargetPassesOverThePlansWithNoUpgrade(t *testing.T) {
	t.Setenv("KUBERNETES_VERSION_UPGRADE_FROM", "")
	t.Setenv("KUBERNETES_VERSION_UPGRADE_TO", "v1.34.0")
	plans, err := Select("all")
	if err != nil {
		t.Fatal(err)
	}
	for _, plan := range plans {
		if got, want := strings.Contains(plan.String(), "upgrade to v1.34.0"), plan.plan.Scenario == "manifest-backup"; got != want {
			t.Errorf("%s: upgrades to the target: %t", plan.ID(), got)
		}
	}
	if _, err := Select("sandbox-changed"); err == nil {
		t.Error("a target that no plan can use was accepted")
	}
}
