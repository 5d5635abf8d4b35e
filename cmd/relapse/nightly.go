package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/relapse/relapse/framework"
)

const shardUsage = "run part `I/N` of the selection, split by recorded durations; relapse report merges the parts"

func nightlyCommand() *cobra.Command {
	var flags runnerFlags
	var options framework.NightOptions
	var list bool
	cmd := &cobra.Command{
		Use: "nightly [NAME[@CASE]|FILE...]", Short: "Run the catalogue over a matrix of versions, or one shard of that",
		Long: `Run the selection, or each built-in scenario, at each entry of a matrix of versions.
A job that ends as environment is tried once more. Give every shard the same flags
but for --shard, and merge their artifacts with relapse report.`,
		Example: `  relapse nightly --shard 1/4 --night "$BUILD_ID"
  relapse nightly all@all --matrix own,v1.32.3:v1.33.4 --list`,
		ValidArgsFunction: completeScenarios,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				args = []string{"all"}
			}
			plans, err := flags.selectWithBinaries(cmd, args)
			if err != nil {
				return err
			}
			return runShard(cmd, &flags, plans, options, list)
		},
	}
	flags.addTo(cmd)
	flags.addParallelTo(cmd)
	cmd.Flags().StringVar(&options.Shard, "shard", "1/1", shardUsage)
	cmd.Flags().StringSliceVar(&options.Matrix, "matrix", []string{"own"}, "`VERSIONS` to run at: own for each scenario's, FROM, or FROM:TO")
	cmd.Flags().StringSliceVar(&options.Optional, "optional", nil, "`NAMES` of scenarios that may be skipped on a host which lacks what they need")
	cmd.Flags().StringVar(&options.Name, "night", "", "the `NAME` that this run's shards have in common (default today's date in UTC)")
	cmd.Flags().StringVar(&options.History, "history", "", "split by the durations in this history.json `FILE` of an earlier merge")
	cmd.Flags().BoolVar(&list, "list", false, "print the shard's jobs, and run none")
	return cmd
}

func runShard(cmd *cobra.Command, flags *runnerFlags, plans []framework.Plan, options framework.NightOptions, list bool) error {
	shard, err := framework.NewShard(plans, options)
	if err != nil {
		return err
	}
	for _, line := range shard.LeftOut {
		cmd.PrintErrln(line)
	}
	for _, job := range shard.Jobs() {
		cmd.Println(job)
	}
	if list {
		return nil
	}
	runner, err := flags.newRunner(cmd)
	if err != nil {
		return err
	}
	code, trouble := runner.RunShard(cmd.Context(), shard, func(result framework.Result) { cmd.Print(result) })
	return cmp.Or(exitWith(code), environmentError(cmd, errors.Join(trouble, runner.Close(cmd.Context()))))
}
