package framework

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/relapse/relapse/clusters/providers"
	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/scenario"
)

// Finding is one thing that a run needs of the host. Err says what to do if it is lacking.
type Finding = providers.Finding

// Doctor says whether this host can run some plans. It starts nothing and changes nothing.
func (r *Runner) Doctor(ctx context.Context, plans []Plan) []Finding {
	runnable := slices.DeleteFunc(unwrap(plans), func(plan scenario.Plan) bool { return host.Lacks(plan.Needs.Needs) != nil })
	// Arms run side by side only where the host has room for that, so the largest cluster decides.
	nodes := 0
	for _, plan := range runnable {
		nodes = max(nodes, plan.Cluster.Size())
	}
	findings := providers.Doctor(ctx, r.runner.CacheDir, string(r.runner.Artifacts), nodes)
	if host.RunsClusters() != nil {
		return findings
	}
	var all, troubles []string
	for _, plan := range runnable {
		builds, err := r.runner.Predict(ctx, plan)
		if all = append(all, builds...); err != nil {
			troubles = append(troubles, strings.Split(err.Error(), "\n")...)
		}
	}
	images := Finding{Name: "images", Detail: "all are in the cache or can be fetched"}
	if slices.Sort(all); len(all) > 0 {
		images.Detail = "a run first builds " + strings.Join(slices.Compact(all), ", ")
	}
	if slices.Sort(troubles); len(troubles) > 0 {
		images.Err = errors.New(strings.Join(slices.Compact(troubles), "; "))
	}
	return append(findings, images)
}

// Lacks says what a plan asks for that this host does not have. A run skips such a plan.
func (p Plan) Lacks() error { return host.Lacks(p.plan.Needs.Needs) }
