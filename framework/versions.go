package framework

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/checkout"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

const (
	fromVariable = "KUBERNETES_VERSION_UPGRADE_FROM"
	toVariable   = "KUBERNETES_VERSION_UPGRADE_TO"
)

// versions replace those of plans.
type versions struct {
	// origin is what the user has set.
	origin string
	// of gives a plan's start and target. An empty one stays the plan's own.
	of       func(scenario.Plan) (from, to string)
	binaries []release.Binary
}

var fromVariables = versions{origin: fromVariable + " and _TO", of: func(scenario.Plan) (string, string) {
	return os.Getenv(fromVariable), os.Getenv(toVariable)
}}

// SelectWithKubernetes is Select for the Kubernetes in a directory: a checkout, which is built first, or a build's output.
// A plan that upgrades does so to that build, and any other starts with it. What the build prints goes to log.
func SelectWithKubernetes(ctx context.Context, dir string, log io.Writer, selectors ...string) ([]Plan, error) {
	selected, err := read(selectors)
	if err != nil {
		return nil, err
	}
	if os.Getenv(toVariable) != "" {
		return nil, fmt.Errorf("%s and the Kubernetes in %s both name the target: unset the variable", toVariable, dir)
	}
	build, err := checkout.Open(ctx, dir, log)
	if err != nil {
		return nil, err
	}
	return withVersions(selected, ofBuild(build), log)
}

func ofBuild(build checkout.Build) versions {
	built := build.Version
	return versions{origin: "the programs of Kubernetes " + built.String(), binaries: build.Binaries, of: func(plan scenario.Plan) (string, string) {
		if len(plan.Targets()) == 0 {
			return built.String(), ""
		}
		from := plan.Cluster.Kubernetes
		if from.Compare(built) >= 0 || from.Minor < built.Minor-1 {
			from = release.Version{Major: built.Major, Minor: built.Minor - 1}
		}
		return cmp.Or(os.Getenv(fromVariable), from.String()), built.String()
	}}
}

// withVersions applies them to the plans that they are meant for.
func withVersions(selected []scenario.Plan, v versions, notes io.Writer) (plans []Plan, err error) {
	// A release of Cluster API supports few of Kubernetes, so versions that may be meant for kind are kept from it.
	onKind := func(plan scenario.Plan) bool { return !plan.Cluster.Managed() }
	anyOnKind := slices.ContainsFunc(selected, onKind)
	meant := func(plan scenario.Plan) bool { return onKind(plan) == anyOnKind }
	upgrades := func(plan scenario.Plan) bool { return meant(plan) && len(plan.Targets()) > 0 }
	var leftOut []string
	applied := false
	for _, plan := range selected {
		if !meant(plan) && v.binaries != nil {
			leftOut = append(leftOut, plan.ID()+" is not run, as Cluster API takes a build only when it is selected alone")
			continue
		} else if !meant(plan) {
			plans = append(plans, Plan{plan})
			continue
		}
		from, to := v.of(plan)
		// A target is a mistake only if nothing in the selection could use it.
		if !upgrades(plan) && slices.ContainsFunc(selected, upgrades) {
			to = ""
		}
		if why := plan.OutsideLines(from, to); why != "" {
			leftOut = append(leftOut, fmt.Sprintf("%s is not run, as %s", plan.ID(), why))
			continue
		}
		plan, err = plan.WithVersions(from, to)
		for i := 0; i < len(v.binaries) && err == nil; i++ {
			plan, err = plan.WithBinary(v.binaries[i])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", v.origin, err)
		}
		plans, applied = append(plans, Plan{plan}), true
	}
	if !applied {
		return nil, fmt.Errorf("%s apply to none of the selected scenarios: %s", v.origin, strings.Join(leftOut, "; "))
	}
	for _, line := range leftOut {
		_, _ = fmt.Fprintf(notes, "%s: %s\n", v.origin, line) // There is nowhere else to say it.
	}
	return plans, nil
}

// WithClusterAPI returns the plan with the managers of a checkout of Cluster API, which is built first, and with that
// checkout's manifests. What the build prints goes to log.
func (p Plan) WithClusterAPI(ctx context.Context, dir string, log io.Writer) (Plan, error) {
	if !p.plan.Cluster.Managed() {
		return p, fmt.Errorf("%s has no Cluster API, so it would never run the one in %s", p.ID(), dir)
	}
	build, err := checkout.OpenClusterAPI(ctx, dir, log)
	if err != nil {
		return p, err
	}
	plan, err := p.plan.WithManagers(build.Version, build.Binaries)
	return Plan{plan}, err
}
