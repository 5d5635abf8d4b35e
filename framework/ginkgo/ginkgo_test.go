package ginkgo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/onsi/ginkgo/v2"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/framework"
)

var arms = []string{framework.ControlArm, framework.FaultArm, framework.RecoveryArm}

// fakeRun ends its arms with these verdicts, and counts its live clusters.
func fakeRun(live *atomic.Int32, err error, verdicts ...framework.Verdict) runFunc {
	return func(ctx context.Context, examine examineFunc) (framework.Result, error) {
		result := framework.Result{Expected: framework.Reproduced, AsExpected: true, Complete: true, Arms: make([]artifacts.Arm, 3)}
		for i, verdict := range verdicts {
			arm := &result.Arms[i]
			arm.Name, arm.Verdict, arm.AsExpected = arms[i], verdict, verdict != framework.Environment
			result.AsExpected = result.AsExpected && arm.AsExpected
		}
		last := 2
		if verdicts[2] == framework.Skipped {
			last = 1
		}
		for _, i := range []int{0, last} {
			if result.Arms[i].AsExpected {
				live.Add(1)
				err = errors.Join(err, examine(ctx, &framework.Cluster{Arm: arms[i], Result: result}), ctx.Err())
				live.Add(-1)
			}
		}
		return result, err
	}
}

// ignored takes the failure of a suite that is meant to fail.
type ignored struct{}

func (ignored) Fail() {}

// Ginkgo runs one suite in a process, so this test has every case.
func TestSpecs(t *testing.T) {
	const held, reproduced, skipped, environment = framework.Held, framework.Reproduced, framework.Skipped, framework.Environment
	var live atomic.Int32
	var examined []string
	add := func(id string, examine func(arm string), err error, verdicts ...framework.Verdict) {
		describe(t.Context(), id, []string{"label"}, arms, Options{Output: io.Discard, Examine: func(_ context.Context, cluster *framework.Cluster) {
			ginkgo.DeferCleanup(func() {
				examined = append(examined, fmt.Sprint(ginkgo.CurrentSpecReport().FullText(), " ", cluster.Arm, " ", live.Load()))
			})
			examine(cluster.Arm)
		}}, fakeRun(&live, err, verdicts...))
	}
	nothing := func(string) {}
	add("good", nothing, nil, held, reproduced, held)
	add("no-remedy", nothing, nil, held, reproduced, skipped)
	add("no-control", nothing, nil, environment, reproduced, held)
	add("filtered", nothing, nil, held, reproduced, held)
	add("left", nothing, errors.New("a cluster is left"), held, reproduced, skipped)
	add("left-later", nothing, errors.New("a cluster is left"), held, reproduced, held)
	add("asserts", func(arm string) {
		if arm == framework.ControlArm {
			ginkgo.Fail("mine")
		}
		panic("mine")
	}, nil, held, reproduced, held)

	dir := t.TempDir()
	t.Setenv("ARTIFACTS", dir)
	t.Setenv("RELAPSE_CACHE", t.TempDir())
	file := filepath.Join(dir, "big.yaml")
	if err := os.WriteFile(file, []byte(`{apiVersion: relapse/v1, kind: Scenario, name: big, summary: Too big., fidelity: aftermath,
needs: {cpus: 1024}, cluster: {kubernetes: v1.33.4}, fault: [{stopService: {node: cp-0, service: kubelet}}],
trigger: [{id: a, command: {node: cp-0, run: ls}}], signature: [{step: {id: a, fails: true, output: none}}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	DescribeScenarios(file, Options{})

	got := map[string]string{}
	ginkgo.ReportAfterSuite("", func(report ginkgo.Report) {
		for _, spec := range report.SpecReports {
			id := strings.Join(spec.ContainerHierarchyTexts, " ")
			got[id] = strings.TrimSpace(got[id] + " " + spec.State.String())
			if id == "relapse big" && (!slices.Contains(spec.Labels(), "aftermath") || spec.ReportEntries[0].StringRepresentation() != "skipped") {
				t.Errorf("got the labels %v and the entries %v", spec.Labels(), spec.ReportEntries)
			}
		}
	})
	suite, reporter := ginkgo.GinkgoConfiguration()
	suite.SkipStrings = []string{"filtered (control|recovery)"}
	ginkgo.RunSpecs(ignored{}, "fakes", suite, reporter)

	for id, want := range map[string]string{
		"good": "passed passed passed", "no-remedy": "passed passed skipped", "no-control": "failed passed failed",
		"filtered": "skipped passed skipped", "left": "passed passed failed", "left-later": "passed passed failed",
		"asserts": "failed passed panicked", "relapse big": "failed failed skipped",
	} {
		if got[id] != want {
			t.Errorf("%s: got %s, want %s", id, got[id], want)
		}
	}
	for _, want := range []string{"good control control 1", "good recovery recovery 1", "no-remedy fault fault 1", "asserts recovery recovery 1"} {
		if !slices.Contains(examined, want) {
			t.Errorf("%q is not among %q", want, examined)
		}
	}
	if live.Load() != 0 {
		t.Errorf("%d clusters are left", live.Load())
	}
}

func TestAnInterruptedSpecStopsTheRun(t *testing.T) {
	r := start(t.Context(), arms, func(ctx context.Context, examine examineFunc) (framework.Result, error) {
		return framework.Result{Arms: make([]artifacts.Arm, 3)}, errors.Join(examine(ctx, &framework.Cluster{Arm: framework.ControlArm}), ctx.Err())
	}, io.Discard)
	spec, interrupt := context.WithCancel(t.Context())
	detach := r.stopWith(spec)
	r.await(0)
	interrupt()
	detach()
	// Nothing releases the cluster, so only the interrupt can end the run.
	<-r.offers
	if !errors.Is(r.err, context.Canceled) {
		t.Errorf("got %v", r.err)
	}
}
