// Package ginkgo adds scenarios to a Ginkgo suite: a container for each, and a spec for each arm. It uses no Gomega,
// and imports only package framework of relapse.
package ginkgo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/onsi/ginkgo/v2"

	"github.com/relapse/relapse/framework"
)

// Options may be empty.
type Options struct {
	// Examine runs inside the spec of the last arm on each cluster, if that arm has ended as expected. It may do what a
	// spec may. The verdict is saved by then, and the cluster is deleted after the spec, however that ends.
	Examine func(ctx context.Context, cluster *framework.Cluster)
	// Output gets each result, and the progress of DescribeScenarios. It is GinkgoWriter if it is nil.
	Output io.Writer
}

// DescribeScenarios adds what framework.Select makes of a selection, and runs it with framework.OptionsFromEnv.
// Call it where you would call Describe. A mistake in the selection stops the suite before any spec runs.
func DescribeScenarios(selection string, options Options) bool {
	ginkgo.GinkgoHelper()
	// Ginkgo calls this from RunSpecs, by when the program has registered its steps.
	return ginkgo.Describe("relapse", func() {
		plans, planErr := framework.Select(selection)
		fromEnv, envErr := framework.OptionsFromEnv()
		if err := errors.Join(planErr, envErr); err != nil {
			// A spec that failed with it could be filtered out.
			panic(err.Error())
		}
		fromEnv.Progress = options.output()
		runner := framework.NewRunner(fromEnv)
		for _, plan := range plans {
			describe(context.Background(), plan.ID(), plan.Labels(), plan.Arms(), options, func(ctx context.Context, examine examineFunc) (framework.Result, error) {
				result, err := runner.RunAndExamine(ctx, plan, examine)
				// The suite's one AfterSuite is the user's, so each plan stops what it has started.
				return result, errors.Join(err, runner.Close(ctx))
			})
		}
	})
}

// DescribePlans does the same with a Runner that the caller sets up, and closes after RunSpecs. Ending ctx interrupts the runs.
func DescribePlans(ctx context.Context, runner *framework.Runner, plans []framework.Plan, options Options) {
	ginkgo.GinkgoHelper()
	for _, plan := range plans {
		describe(ctx, plan.ID(), plan.Labels(), plan.Arms(), options, func(ctx context.Context, examine examineFunc) (framework.Result, error) {
			if options.Examine == nil {
				return runner.Run(ctx, plan)
			}
			return runner.RunAndExamine(ctx, plan, examine)
		})
	}
}

func (o Options) output() io.Writer { return cmp.Or[io.Writer](o.Output, ginkgo.GinkgoWriter) }

func describe(ctx context.Context, id string, labels, arms []string, options Options, work runFunc) {
	ginkgo.GinkgoHelper()
	ginkgo.Describe(id, ginkgo.Ordered, ginkgo.ContinueOnFailure, ginkgo.Label(labels...), func() {
		var r *run
		// The arms are one experiment, so all of them run whichever specs are chosen.
		ginkgo.BeforeAll(func() {
			ginkgo.By("starting the arms of " + id)
			r = start(ctx, arms, work, options.output())
			// Unlike AfterAll, this comes after the cleanups that Examine has registered.
			ginkgo.DeferCleanup(func(ctx ginkgo.SpecContext) {
				r.finish(ctx)
				if r.err != nil {
					ginkgo.Fail(r.err.Error())
				} else if !r.result.AsExpected || !r.result.Complete {
					ginkgo.Fail(id + ": " + r.result.Outcome())
				}
			}, ginkgo.GracePeriod(windUpLimit))
		})
		for i, name := range arms {
			ginkgo.It(name, func(ctx ginkgo.SpecContext) {
				defer r.stopWith(ctx)()
				ginkgo.By("waiting for the verdict of the " + name + " arm")
				result, cluster := r.await(i)
				ginkgo.DeferCleanup(r.release, i)
				r.check(result, i)
				if cluster != nil && options.Examine != nil {
					ginkgo.By("examining the live cluster")
					options.Examine(ctx, cluster)
				}
			}, ginkgo.GracePeriod(windUpLimit))
		}
	})
}

// check fails or skips the spec of an arm, unless that has run and ended as expected.
func (r *run) check(result framework.Result, i int) {
	arm, lead := result.Arms[i], result.Lead()
	ginkgo.AddReportEntry("verdict", string(arm.Verdict), ginkgo.ReportEntryVisibilityFailureOrVerbose)
	ginkgo.AddReportEntry("evidence", result.Dir, ginkgo.ReportEntryVisibilityFailureOrVerbose)
	// An arm is skipped for a good reason, or because another has failed its own spec. Any other skip proves nothing.
	if arm.Verdict == framework.Skipped && (arm.AsExpected || !lead.AsExpected && lead.Verdict != framework.Skipped) {
		// Ginkgo passes over a failure in the cleanup of a skipped spec.
		if i == len(r.arms)-1 && r.err != nil {
			ginkgo.Fail(r.err.Error())
		}
		ginkgo.Skip(arm.Reason)
	}
	want := framework.Held
	if arm.Name == framework.FaultArm {
		want = result.Expected
	}
	if !arm.AsExpected {
		ginkgo.Fail(fmt.Sprintf("the arm did not end as expected (want %s):\n%s", want, arm))
	}
}
