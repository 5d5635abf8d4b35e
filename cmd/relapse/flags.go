package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/relapse/relapse/framework"
	_ "github.com/relapse/relapse/framework/capd"
)

// runnerFlags are those of every command that makes clusters.
type runnerFlags struct {
	artifacts string
	seed      uint64
	binaries  []string
	fresh     bool
	// kubernetes is a flag only where nothing else chooses the releases.
	kubernetes string
	// These are flags only of run.
	arm          string
	shareControl bool
	clusterAPI   string
	// parallel is a flag only where arms can run side by side.
	parallel int
}

func (f *runnerFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.artifacts, "artifacts", "", "directory for the evidence (default $ARTIFACTS, or _artifacts)")
	cmd.Flags().Uint64Var(&f.seed, "seed", 1, "the seed of each plan's first run, as its result.json records it")
	cmd.Flags().StringArrayVar(&f.binaries, "binary", nil, "run your build `NAME=PATH` in place of the last release's, or NAME@RELEASE=PATH in place of that one's")
	cmd.Flags().BoolVar(&f.fresh, "fresh", false, "create every cluster anew, and use no snapshot")
}

func (f *runnerFlags) addParallelTo(cmd *cobra.Command) {
	cmd.Flags().IntVar(&f.parallel, "parallel", 0, "run `N` arms side by side (default as many as the host's measured load allows)")
}

func (f *runnerFlags) addCheckoutsTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.kubernetes, "kubernetes-dir", "", "upgrade to, or else start with, the Kubernetes in `DIR`: a checkout or its build's output")
	cmd.Flags().StringVar(&f.clusterAPI, "cluster-api-dir", "", "run the managers and the manifests of the checkout of Cluster API in `DIR`")
}

func (f *runnerFlags) newRunner(cmd *cobra.Command) (*framework.Runner, error) {
	if f.seed == 0 {
		return nil, errors.New("--seed is 0: want 1 or more")
	}
	if cmd.Flags().Changed("parallel") && f.parallel < 1 {
		return nil, fmt.Errorf("--parallel is %d: want 1 or more", f.parallel)
	}
	options, err := framework.OptionsFromEnv()
	if err != nil {
		return nil, err
	}
	options.Artifacts, options.Progress = cmp.Or(f.artifacts, options.Artifacts), cmd.ErrOrStderr()
	runner := framework.NewRunner(options)
	runner.SetSeed(f.seed)
	runner.SetParallel(f.parallel)
	runner.OnlyArm(f.arm)
	if f.fresh {
		runner.Fresh()
	}
	if f.shareControl {
		runner.ShareControl()
	}
	return runner, nil
}

func (f *runnerFlags) selectPlans(cmd *cobra.Command, selectors []string) (plans []framework.Plan, err error) {
	if f.kubernetes == "" {
		plans, err = framework.Select(selectors...)
	} else {
		plans, err = framework.SelectWithKubernetes(cmd.Context(), f.kubernetes, cmd.ErrOrStderr(), selectors...)
	}
	for i := 0; i < len(plans) && err == nil && f.clusterAPI != ""; i++ {
		plans[i], err = plans[i].WithClusterAPI(cmd.Context(), f.clusterAPI, cmd.ErrOrStderr())
	}
	return plans, err
}

func (f *runnerFlags) selectWithBinaries(cmd *cobra.Command, selectors []string) ([]framework.Plan, error) {
	plans, err := f.selectPlans(cmd, selectors)
	for i := 0; i < len(plans) && err == nil; i++ {
		plans[i], err = plans[i].WithBinaries(f.binaries...)
	}
	return plans, err
}

// selectOne is for what takes one case of one scenario.
func (f *runnerFlags) selectOne(cmd *cobra.Command, what string, selectors ...string) (framework.Plan, error) {
	plans, err := f.selectPlans(cmd, selectors)
	if err != nil {
		return framework.Plan{}, err
	}
	if len(plans) > 1 {
		return framework.Plan{}, fmt.Errorf("%s takes one case of one scenario, not %d", what, len(plans))
	}
	return plans[0], nil
}
