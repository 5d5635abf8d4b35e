// Package framework loads scenarios and runs them. The relapse command and the Ginkgo suite both call it.
//
// To start its engine and its clusters, relapse runs the importing program again under other names. Those runs
// end during package initialisation, before main.
package framework

import (
	"fmt"
	"os"
	"slices"

	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/scenarios"
)

// Plan is one case of a scenario, validated and ready to run.
type Plan struct{ plan scenario.Plan }

// Select resolves names, paths, NAME@CASE, NAME@all, all, and comma-separated lists of those.
// KUBERNETES_VERSION_UPGRADE_FROM and KUBERNETES_VERSION_UPGRADE_TO replace the plans' versions.
func Select(selectors ...string) ([]Plan, error) {
	catalogue, err := scenario.Catalogue(scenarios.Files)
	if err != nil {
		return nil, err
	}
	selected, err := scenario.Select(catalogue, selectors)
	if err != nil {
		return nil, err
	}
	plans := make([]Plan, len(selected))
	upgrades := func(plan scenario.Plan) bool { return len(plan.Targets()) > 0 }
	for i, plan := range selected {
		to := os.Getenv("KUBERNETES_VERSION_UPGRADE_TO")
		// A target is a mistake only if nothing in the selection could use it.
		if !upgrades(plan) && slices.ContainsFunc(selected, upgrades) {
			to = ""
		}
		plans[i].plan, err = plan.WithVersions(os.Getenv("KUBERNETES_VERSION_UPGRADE_FROM"), to)
		if err != nil {
			return nil, fmt.Errorf("KUBERNETES_VERSION_UPGRADE_FROM and _TO: %w", err)
		}
	}
	return plans, nil
}

// ID is NAME@CASE, or NAME for a scenario without cases.
func (p Plan) ID() string { return p.plan.ID() }

// Labels are the scenario's name, the case, the provider and the fidelity.
func (p Plan) Labels() []string {
	return []string{p.plan.Scenario, p.plan.Case, p.plan.Cluster.Provider, p.plan.Fidelity}
}

// String is the numbered plan.
func (p Plan) String() string { return p.plan.Describe() }
