package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/relapse/relapse/framework"
	_ "github.com/relapse/relapse/framework/capd"
)

func runCommand() *cobra.Command {
	var artifacts string
	cmd := &cobra.Command{
		Use: "run NAME[@CASE]|FILE...", Short: "Run scenarios on real clusters",
		Example: "  relapse run manifest-backup\n  relapse run manifest-backup@all my-incident.yaml --artifacts /tmp/evidence",
		RunE: func(cmd *cobra.Command, args []string) error {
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
			var trouble error
			for _, plan := range plans {
				result, err := runner.Run(cmd.Context(), plan)
				trouble = errors.Join(trouble, err)
				cmd.Print(result)
			}
			trouble = environmentError(cmd, errors.Join(trouble, runner.Close(cmd.Context())))
			if code := runner.ExitCode(); code != 0 {
				return exitCode(code)
			}
			return trouble
		},
	}
	cmd.Flags().StringVar(&artifacts, "artifacts", "", "directory for the evidence (default $ARTIFACTS, or _artifacts)")
	return cmd
}
