package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/relapse/relapse/framework"
	_ "github.com/relapse/relapse/framework/capd"
	"github.com/relapse/relapse/internal/rate"
)

const maxRepeat = 1000

func runCommand() *cobra.Command {
	var artifacts string
	var repeat int
	var seed uint64
	cmd := &cobra.Command{
		Use: "run NAME[@CASE]|FILE...", Short: "Run scenarios on real clusters",
		Example: "  relapse run manifest-backup\n  relapse run manifest-backup@all my-incident.yaml --artifacts /tmp/evidence",
		RunE: func(cmd *cobra.Command, args []string) error {
			if repeat < 1 || repeat > maxRepeat {
				return fmt.Errorf("--repeat is %d: want 1 to %d", repeat, maxRepeat)
			}
			if seed == 0 {
				return errors.New("--seed is 0: want 1 or more")
			}
			plans, err := framework.Select(args...)
			if err != nil {
				return err
			}
			options, err := framework.OptionsFromEnv()
			if err != nil {
				return err
			}
			options.Artifacts, options.Progress = cmp.Or(artifacts, options.Artifacts), cmd.ErrOrStderr()

			runner := framework.NewRunner(options)
			runner.SetSeed(seed)
			var trouble error
			for _, plan := range plans {
				var results []framework.Result
				for len(results) == 0 || len(results) < repeat && cmd.Context().Err() == nil {
					result, err := runner.Run(cmd.Context(), plan)
					results, trouble = append(results, result), errors.Join(trouble, err)
					cmd.Print(result)
				}
				if repeat > 1 {
					cmd.Printf("%s: %s\n", plan.ID(), rate.Of(results))
				}
			}
			trouble = environmentError(cmd, errors.Join(trouble, runner.Close(cmd.Context())))
			if code := runner.ExitCode(); code != 0 {
				return exitCode(code)
			}
			return trouble
		},
	}
	cmd.Flags().StringVar(&artifacts, "artifacts", "", "directory for the evidence (default $ARTIFACTS, or _artifacts)")
	cmd.Flags().IntVar(&repeat, "repeat", 1, "run each plan this often, and give the rate at which it reproduces")
	cmd.Flags().Uint64Var(&seed, "seed", 1, "the seed of each plan's first run, as its result.json records it")
	return cmd
}
