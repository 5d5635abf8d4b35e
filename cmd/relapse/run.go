package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relapse/relapse/framework"
	"github.com/relapse/relapse/internal/rate"
	"github.com/relapse/relapse/internal/search"
)

const maxRepeat = 1000

func runCommand() *cobra.Command {
	var flags runnerFlags
	var repeat int
	var hold, bisect bool
	var shard string
	cmd := &cobra.Command{
		Use: "run NAME[@CASE]|FILE...", Short: "Run scenarios on real clusters",
		Example: `  relapse run manifest-backup
  relapse run manifest-backup@all my-incident.yaml --artifacts /tmp/evidence
  relapse run manifest-backup --binary kubeadm=_output/bin/kubeadm --hold
  relapse run manifest-backup --kubernetes-dir ~/src/kubernetes`,
		ValidArgsFunction: completeScenarios,
		RunE: func(cmd *cobra.Command, args []string) error {
			if repeat < 1 || repeat > maxRepeat {
				return fmt.Errorf("--repeat is %d: want 1 to %d", repeat, maxRepeat)
			}
			if bisect && !cmd.Flags().Changed("repeat") {
				repeat = search.ProbeTries
			}
			if bisect {
				return probe(cmd, &flags, args, repeat)
			}
			plans, err := flags.selectWithBinaries(cmd, args)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("shard") {
				return runShard(cmd, &flags, plans, framework.NightOptions{Shard: shard}, false)
			}
			return runPlans(cmd, &flags, plans, repeat, hold)
		},
	}
	flags.addTo(cmd)
	flags.addParallelTo(cmd)
	flags.addCheckoutsTo(cmd)
	cmd.Flags().IntVar(&repeat, "repeat", 1, "run each plan this often, and give the rate at which it reproduces")
	cmd.Flags().BoolVar(&hold, "hold", false, holdUsage)
	cmd.Flags().BoolVar(&bisect, "bisect", false, fmt.Sprintf("exit for git bisect run: 1 reproduced, 0 clean in --repeat tries (%d unless given), 125 cannot tell", search.ProbeTries))
	cmd.Flags().StringVar(&flags.arm, "arm", "", "run only the arm control, fault or recovery, as you write a file; the exit code is then never 0")
	cmd.Flags().BoolVar(&flags.shareControl, "share-control", false, "with --repeat, run one control arm for all the repeats of a plan")
	cmd.MarkFlagsMutuallyExclusive("hold", "bisect")
	cmd.MarkFlagsMutuallyExclusive("arm", "bisect")
	cmd.MarkFlagsMutuallyExclusive("hold", "parallel")
	cmd.MarkFlagsMutuallyExclusive("bisect", "parallel")
	cmd.Flags().StringVar(&shard, "shard", "", shardUsage)
	for _, other := range []string{"hold", "bisect", "repeat", "arm"} {
		cmd.MarkFlagsMutuallyExclusive("shard", other)
	}
	for _, other := range []string{"hold", "bisect", "shard", "arm"} {
		cmd.MarkFlagsMutuallyExclusive("share-control", other)
	}
	return cmd
}

const holdUsage = "keep the cluster at the failure, for relapse shell, kubectl, etcdctl and logs"

func runPlans(cmd *cobra.Command, flags *runnerFlags, plans []framework.Plan, repeat int, hold bool) error {
	if hold && len(plans) > 1 {
		return fmt.Errorf("--hold takes one case of one scenario, not %d", len(plans))
	}
	for _, plan := range plans {
		if flags.arm != "" && !slices.Contains(plan.Arms(), flags.arm) {
			return fmt.Errorf("--arm is %q, and %s has %s", flags.arm, plan.ID(), strings.Join(plan.Arms(), ", "))
		}
	}
	runner, err := flags.newRunner(cmd)
	if err != nil {
		return err
	}
	var trouble error
	if hold {
		trouble = runUntilHeld(cmd, runner, plans[0], repeat)
	} else {
		trouble = runRepeatedly(cmd, runner, plans, repeat)
	}
	trouble = environmentError(cmd, errors.Join(trouble, runner.Close(cmd.Context())))
	if code := runner.ExitCode(); code != 0 {
		return exitCode(code)
	}
	return trouble
}

func runRepeatedly(cmd *cobra.Command, runner *framework.Runner, plans []framework.Plan, repeat int) error {
	var all []framework.Plan
	for _, plan := range plans {
		all = append(all, slices.Repeat([]framework.Plan{plan}, repeat)...)
	}
	results := map[string][]framework.Result{}
	trouble := runner.RunAll(cmd.Context(), all, func(result framework.Result) {
		results[result.ID] = append(results[result.ID], result)
		cmd.Print(result)
	})
	for _, plan := range plans {
		switch own := results[plan.ID()]; {
		case repeat == 1:
		case slices.Contains(plan.Arms(), framework.RehearsalArm):
			held := slices.DeleteFunc(slices.Clone(own), func(result framework.Result) bool { return !result.AsExpected })
			cmd.Printf("%s: held in %d of %d runs\n", plan.ID(), len(held), len(own))
		default:
			cmd.Printf("%s: %s\n", plan.ID(), rate.Of(own))
		}
	}
	return trouble
}

func runUntilHeld(cmd *cobra.Command, runner *framework.Runner, plan framework.Plan, repeat int) (trouble error) {
	runner.Hold()
	for done := 0; done == 0 || done < repeat && cmd.Context().Err() == nil; done++ {
		result, err := runner.Run(cmd.Context(), plan)
		trouble = errors.Join(trouble, err)
		if cmd.Print(result); result.KeptAt != "" {
			return trouble
		}
	}
	cmd.Println("no cluster is held, as there was none with a failure on it")
	return trouble
}
