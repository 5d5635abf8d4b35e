// Package framework loads scenarios and runs them. The relapse command and the Ginkgo suite both call it.
//
// To start its engine and its clusters, relapse runs the importing program again under other names. Those runs
// end during package initialisation, before main.
package framework

import (
	"cmp"
	"os"

	"github.com/relapse/relapse/internal/input"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
	"github.com/relapse/relapse/scenarios"
)

// Plan is one case of a scenario, validated and ready to run.
type Plan struct{ plan scenario.Plan }

// Select resolves names, paths, NAME@CASE, NAME@all, all, and comma-separated lists of those.
// KUBERNETES_VERSION_UPGRADE_FROM and KUBERNETES_VERSION_UPGRADE_TO replace the plans' versions. A plan that they
// would take outside its needs.releaseLines is left out, with a line on standard error. If that leaves none of
// those that they are meant for, it is an error.
func Select(selectors ...string) ([]Plan, error) {
	selected, err := read(selectors)
	if err != nil {
		return nil, err
	}
	return withVersions(selected, fromVariables, os.Stderr)
}

func read(selectors []string) ([]scenario.Plan, error) {
	catalogue, err := scenario.Catalogue(scenarios.Files)
	if err != nil {
		return nil, err
	}
	selected, err := scenario.Select(catalogue, selectors)
	if err != nil {
		return nil, err
	}
	for _, plan := range selected {
		if err := check(plan); err != nil {
			return nil, err
		}
	}
	return selected, nil
}

// check refuses bad input before the runner, which reads the secrets and the files again, would call it environment.
func check(plan scenario.Plan) error {
	_, err := input.Read(plan)
	return cmp.Or(err, plan.CheckCustom(), plan.CheckUnmasked())
}

// With returns the plan with each NAME=VERSION or NAME=PATH applied, as relapse compare takes them.
func (p Plan) With(settings ...string) (Plan, error) {
	plan, err := p.plan.With(settings...)
	return Plan{plan}, err
}

// WithBinaries returns the plan with the user's builds in it. Each is NAME=PATH or NAME@RELEASE=PATH.
func (p Plan) WithBinaries(settings ...string) (Plan, error) {
	plan, err := p.plan.WithBinaries(settings...)
	return Plan{plan}, err
}

// ID is NAME@CASE, or NAME for a scenario without cases.
func (p Plan) ID() string { return p.plan.ID() }

// Labels are the scenario's name, the case, the provider, and the fidelity or else rehearsal.
func (p Plan) Labels() []string {
	return []string{p.plan.Scenario, p.plan.Case, p.plan.Cluster.Provider, cmp.Or(p.plan.Fidelity, RehearsalArm)}
}

// Arms names those that its result has, in order.
func (p Plan) Arms() []string { return p.plan.Arms() }

// String is the numbered plan.
func (p Plan) String() string { return p.plan.Describe() }

// Step is a step written in Go, which scenario files name in custom or, if it has Confirm and Undo, in customFault.
// T takes the file's with, by its fields' yaml tags or lower-case names. Each function has to return once its context has ended.
type Step[T any] = steps.CustomStep[T]

// Node is the node that the file gives such a step.
type Node = steps.CustomNode

// RegisterStep adds a step to this program. Call it before Select.
func RegisterStep[T any](name string, step Step[T]) error { return steps.RegisterCustom(name, step) }
