package main

import (
	"github.com/spf13/cobra"

	"github.com/relapse/relapse/clusters/providers"
	"github.com/relapse/relapse/framework"
	"github.com/relapse/relapse/internal/host"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/scenarios"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Say whether this host can run clusters, and which scenarios", Args: cobra.NoArgs,
		Example: "  relapse doctor",
		RunE: func(cmd *cobra.Command, _ []string) (failed error) {
			options, err := framework.OptionsFromEnv()
			if err != nil {
				return err
			}
			catalogue, err := scenario.Catalogue(scenarios.Files)
			if err != nil {
				return err
			}
			for _, finding := range providers.Doctor(cmd.Context(), options.Cache, options.Artifacts, catalogue[0].Plans[0].Cluster.Kubernetes) {
				if finding.Err != nil {
					cmd.Printf("FAIL  %-8s %v\n", finding.Name, finding.Err)
					failed = exitEnvironment
					continue
				}
				cmd.Printf("ok    %-8s %s\n", finding.Name, finding.Detail)
			}
			cmd.Println()
			for _, s := range catalogue {
				for _, plan := range s.Plans {
					if err := host.Lacks(plan.Needs.Needs); err != nil {
						cmd.Printf("skip  %s: %v\n", plan.ID(), err)
					} else if failed == nil {
						cmd.Printf("can   %s\n", plan.ID())
					}
				}
			}
			return failed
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
