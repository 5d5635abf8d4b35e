package framework

import (
	"slices"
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
	upgrading := []string{"manifest-backup", "etcd-backup-no-space", "upgrade-drops-encryption", "etcd-rollback-restores-nothing"}
	for _, plan := range plans {
		if got, want := strings.Contains(plan.String(), "upgrade to v1.34.0"), slices.Contains(upgrading, plan.plan.Scenario); got != want {
			t.Errorf("%s: upgrades to the target: %t", plan.ID(), got)
		}
	}
	if _, err := Select("sandbox-changed"); err == nil {
		t.Error("a target that no plan can use was accepted")
	}
}

func TestVersionsReachCAPDOnlyWhereKindIsNotSelected(t *testing.T) {
	t.Setenv("KUBERNETES_VERSION_UPGRADE_TO", "v1.34.0")
	for selection, want := range map[string]string{"slow-disk-etcd@current,manifest-backup": "v1.34.3", "slow-disk-etcd@current": "v1.34.0"} {
		plans, err := Select(selection)
		if err != nil || plans[0].plan.Targets()[0].String() != want {
			t.Errorf("%s: got %v, %v; want a rollout to %s", selection, plans, err, want)
		}
	}
}

func TestAllLeavesOutWhatThisProgramCannotRun(t *testing.T) {
	plans, err := Select("all@all")
	if err != nil || len(plans) == 0 {
		t.Fatal(plans, err)
	}
	for _, plan := range plans {
		if onCAPD(plan.plan) {
			t.Errorf("got %s", plan.ID())
		}
	}
}
