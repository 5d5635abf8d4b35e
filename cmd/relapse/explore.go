package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relapse/relapse/artifacts/report"
	"github.com/relapse/relapse/framework"
	"github.com/relapse/relapse/internal/explore"
)

func exploreCommand() *cobra.Command {
	var flags runnerFlags
	var options framework.ExploreOptions
	cmd := &cobra.Command{
		Use: "explore NAME[@CASE]|FILE", Short: "Search an upgrade, a join, a reset or a rollout for bugs that nobody has reported", Args: cobra.ExactArgs(1),
		Long: `Record the moments of a rehearsal, or of a scenario's trigger. Then give each trial one fault at one moment,
heal it, take the step again if it failed, and judge the cluster. Each finding is written as a scenario.
The same command goes on with an exploration that has work left.

Exit codes: 0 nothing found, 1 found, 3 no trial could be judged, or interrupted.`,
		ValidArgsFunction: completeScenarios,
		Example: `  relapse explore examples/explore --budget 30m
  relapse explore examples/explore/rehearsal.yaml@join --fault loseReply --at etcd`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Budget <= 0 {
				return fmt.Errorf("--budget is %s: want a time such as 30m", options.Budget)
			}
			plan, err := flags.onePlan(cmd, "explore", args...)
			if err != nil {
				return err
			}
			runner, err := flags.newRunner(cmd)
			if err != nil {
				return err
			}
			found, err := runner.Explore(cmd.Context(), plan, options)
			if found.Name == "" {
				return err
			}
			trouble := environmentError(cmd, errors.Join(err, runner.Close(cmd.Context())))
			cmd.Print(found)
			page := filepath.Join(found.Dir, report.ExplorationFile)
			if _, err := os.Stat(page); err == nil {
				cmd.Println(page)
			}
			if code := found.ExitCode(); code != 0 {
				return exitCode(code)
			}
			if cmd.Context().Err() != nil {
				return exitEnvironment
			}
			return trouble
		},
	}
	flags.addTo(cmd)
	flags.addParallelTo(cmd)
	flags.addCheckoutsTo(cmd)
	cmd.Flags().Lookup("seed").Usage = "the seed of the trials' order"
	cmd.Flags().DurationVar(&options.Budget, "budget", framework.DefaultBudget, "stop this long after the first trial has begun")
	cmd.Flags().IntVar(&options.Trials, "trials", 0, "stop once `N` trials have been run")
	cmd.Flags().StringVar(&options.Shard, "shard", "1/1", "run part `I/N` of the trials; relapse report merges the parts")
	cmd.Flags().StringSliceVar(&options.Faults, "fault", nil, "try only the fault with this `NAME`: "+strings.Join(explore.Faults(), ", "))
	cmd.Flags().StringVar(&options.At, "at", "", "try only the moments that match this `PATTERN`")
	cmd.Flags().BoolVar(&options.NoFault, "no-fault", false, "run each trial without its fault, so that any finding is a false alarm")
	cmd.Flags().BoolVar(&options.NoConfirm, "no-confirm", false, "spend the budget on trials alone; run again without this flag to confirm the findings")
	cmd.Flags().BoolVar(&options.Restart, "restart", false, "begin anew, though an earlier run of the same exploration has work left")
	return cmd
}

// reportExplorations writes their pages again and merges their shards. Its code is the gravest of what was merged.
func reportExplorations(cmd *cobra.Command, all []explore.Exploration, output string) (code int, err error) {
	merged, err := explore.Merge(all, output)
	if err != nil {
		return 0, err
	}
	for _, x := range append(all, merged...) {
		page, err := report.WriteExploration(x)
		if err == nil && x.Merged {
			err = x.Save()
		}
		if err != nil {
			return 0, err
		}
		if x.Merged && code != 1 && x.ExitCode() != 0 {
			code = x.ExitCode()
		}
		cmd.Printf("%s%s\n", x, page)
	}
	return code, nil
}
