package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/relapse/relapse/framework"
	"github.com/relapse/relapse/internal/rate"
)

const maxRepeat = 1000

func runCommand() *cobra.Command {
	var flags runnerFlags
	var repeat int
	var hold, bisect bool
	cmd := &cobra.Command{
		Use: "run NAME[@CASE]|FILE...", Short: "Run scenarios on real clusters",
		Example: `  relapse run manifest-backup
  relapse run manifest-backup@all my-incident.yaml --artifacts /tmp/evidence
  relapse run manifest-backup --binary kubeadm=_output/bin/kubeadm --hold`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if repeat < 1 || repeat > maxRepeat {
				return fmt.Errorf("--repeat is %d: want 1 to %d", repeat, maxRepeat)
			}
			if bisect && !cmd.Flags().Changed("repeat") {
				repeat = cleanTries
			}
			if bisect {
				return probe(cmd, &flags, args, repeat)
			}
			plans, err := framework.Select(args...)
			for i := 0; i < len(plans) && err == nil; i++ {
				plans[i], err = plans[i].WithBinaries(flags.binaries...)
			}
			if err != nil {
				return err
			}
			if hold && len(plans) > 1 {
				return fmt.Errorf("--hold takes one case of one scenario, not %d", len(plans))
			}
			runner, err := flags.newRunner(cmd)
			if err != nil {
				return err
			}
			if hold {
				runner.Hold()
			}
			var trouble error
			for _, plan := range plans {
				trouble = errors.Join(trouble, runRepeatedly(cmd, runner, plan, repeat, hold))
			}
			trouble = environmentError(cmd, errors.Join(trouble, runner.Close(cmd.Context())))
			if code := runner.ExitCode(); code != 0 {
				return exitCode(code)
			}
			return trouble
		},
	}
	flags.addTo(cmd)
	cmd.Flags().IntVar(&repeat, "repeat", 1, "run each plan this often, and give the rate at which it reproduces")
	cmd.Flags().BoolVar(&hold, "hold", false, "keep the cluster at the failure, for relapse shell, kubectl, etcdctl and logs")
	cmd.Flags().BoolVar(&bisect, "bisect", false, "exit for git bisect run: 1 reproduced, 0 clean in --repeat tries (3 unless given), 125 cannot tell")
	cmd.MarkFlagsMutuallyExclusive("hold", "bisect")
	return cmd
}

func runRepeatedly(cmd *cobra.Command, runner *framework.Runner, plan framework.Plan, repeat int, hold bool) (trouble error) {
	var results []framework.Result
	held := false
	for len(results) == 0 || len(results) < repeat && !held && cmd.Context().Err() == nil {
		result, err := runner.Run(cmd.Context(), plan)
		results, trouble, held = append(results, result), errors.Join(trouble, err), result.Held != ""
		cmd.Print(result)
	}
	if hold && !held {
		cmd.Println("no cluster is held, as there was none with a failure on it")
	} else if repeat > 1 && !hold {
		cmd.Printf("%s: %s\n", plan.ID(), rate.Of(results))
	}
	return trouble
}
