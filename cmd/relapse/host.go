package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/relapse/relapse/clusters/providers"
	"github.com/relapse/relapse/framework"
)

// firstRun is what the README has a newcomer run.
const firstRun = "manifest-backup"

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor [NAME[@CASE]|FILE...]", Short: "Say whether this host can run clusters, and which scenarios",
		Long: `Check all that a run of the selection needs, and say how to mend what is lacking.
Without a selection, check for ` + firstRun + `, and list which of the other built-in scenarios can run.`,
		Example:           "  relapse doctor\n  relapse doctor all my-incident.yaml",
		ValidArgsFunction: completeScenarios,
		RunE: func(cmd *cobra.Command, args []string) (failed error) {
			options, err := framework.OptionsFromEnv()
			if err != nil {
				return err
			}
			listed := args
			if len(args) == 0 {
				args, listed = []string{firstRun}, []string{"all@all"}
			}
			checked, checkedErr := framework.Select(args...)
			plans, err := framework.Select(listed...)
			if err := cmp.Or(checkedErr, err); err != nil {
				return err
			}
			runner := framework.NewRunner(options)
			for _, finding := range runner.Doctor(cmd.Context(), checked) {
				if finding.Err != nil {
					cmd.Printf("FAIL  %-8s %v\n", finding.Name, finding.Err)
					failed = exitEnvironment
					continue
				}
				cmd.Printf("ok    %-8s %s\n", finding.Name, finding.Detail)
			}
			cmd.Println()
			for _, plan := range plans {
				if err := plan.Lacks(); err != nil {
					cmd.Printf("skip  %s: %v\n", plan.ID(), err)
				} else if failed == nil {
					cmd.Println(outlook(cmd.Context(), runner, plan))
				}
			}
			return failed
		},
	}
}

func outlook(ctx context.Context, runner *framework.Runner, plan framework.Plan) string {
	for _, finding := range runner.Doctor(ctx, []framework.Plan{plan}) {
		if finding.Err != nil {
			return fmt.Sprintf("needs %s: %v", plan.ID(), finding.Err)
		}
	}
	return "can   " + plan.ID()
}

func prepareCommand() *cobra.Command {
	return &cobra.Command{
		Use: "prepare NAME[@CASE]|FILE...", Short: "Fetch and build what scenarios need, and start no cluster",
		Long:              "Do the set-up of a run ahead of it, also for a scenario that this host would skip. The run then needs no network.",
		Example:           "  relapse prepare all",
		ValidArgsFunction: completeScenarios,
		RunE: func(cmd *cobra.Command, args []string) error {
			options, optionsErr := framework.OptionsFromEnv()
			plans, err := framework.Select(args...)
			if err := cmp.Or(optionsErr, err); err != nil {
				return err
			}
			options.Progress = cmd.ErrOrStderr()
			runner := framework.NewRunner(options)
			for _, plan := range plans {
				if err = runner.Prepare(cmd.Context(), plan); err != nil {
					err = fmt.Errorf("%s: %w", plan.ID(), err)
					break
				}
				cmd.Println("ready", plan.ID())
			}
			return environmentError(cmd, errors.Join(err, runner.Close(cmd.Context())))
		},
	}
}

func cleanCommand() *cobra.Command {
	var entries bool
	cmd := &cobra.Command{
		Use: "clean", Short: "Remove the clusters and the private engine that relapse made", Args: cobra.NoArgs,
		Long:    "Remove the clusters that runs have kept or left behind, the node images and the private engine. Evidence stays, and so does the cache without --cache.",
		Example: "  relapse clean\n  relapse clean --cache",
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := framework.OptionsFromEnv()
			if err != nil {
				return err
			}
			removed, err := providers.Clean(cmd.Context(), options.Cache, entries)
			for _, thing := range removed {
				cmd.Println("removed", thing)
			}
			if len(removed) == 0 && err == nil {
				cmd.Println("nothing to remove")
			}
			return environmentError(cmd, err)
		},
	}
	cmd.Flags().BoolVar(&entries, "cache", false, "also empty the cache of its binaries, images and snapshots")
	return cmd
}
