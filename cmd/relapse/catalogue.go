package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/relapse/relapse/internal/input"
	"github.com/relapse/relapse/internal/nightly"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/scenarios"
)

type listedScenario struct {
	Name       string       `json:"name"`
	Summary    string       `json:"summary"`
	Fidelity   string       `json:"fidelity"`
	References []string     `json:"references"`
	Cases      []listedCase `json:"cases"`
}

type listedCase struct {
	Name    string  `json:"name"`
	Summary string  `json:"summary"`
	Expect  string  `json:"expect"`
	Seconds float64 `json:"seconds"`
}

func listCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the built-in scenarios and their cases", Args: cobra.NoArgs,
		Long: `List each case of the built-in scenarios, by the name that relapse run takes. EXPECT says whether
the bug should appear in that case. FIDELITY says how close the fault is to the real incident:
real-cause, stand-in (another cause, the same mechanism) or aftermath (only the resulting state).
MINUTES is about how long a run takes on two cores, and PROVIDER what makes its cluster.`,
		Example: "  relapse list\n  relapse list --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			catalogue, err := scenario.Catalogue(scenarios.Files)
			if err != nil {
				return err
			}
			seconds, err := nightly.Durations()
			if err != nil {
				return err
			}
			if asJSON {
				encoder := json.NewEncoder(cmd.OutOrStdout())
				encoder.SetIndent("", "  ")
				return encoder.Encode(listing(catalogue, seconds))
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			_, _ = fmt.Fprintln(table, "SCENARIO\tEXPECT\tFIDELITY\tMINUTES\tPROVIDER\tSUMMARY") // Flush reports a failed write.
			for _, s := range catalogue {
				for _, plan := range s.Plans {
					_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%.0f\t%s\t%s\n", plan.ID(), plan.Expect, plan.Fidelity, seconds[plan.ID()]/60, plan.Cluster.Provider, plan.Summary)
				}
			}
			return table.Flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	return cmd
}

func listing(catalogue []*scenario.Scenario, seconds map[string]float64) []listedScenario {
	var all []listedScenario
	for _, s := range catalogue {
		listed := listedScenario{Name: s.Name, Summary: s.Summary, Fidelity: s.Fidelity, References: append([]string{}, s.References...)}
		for _, plan := range s.Plans {
			listed.Cases = append(listed.Cases, listedCase{plan.Case, plan.Summary, plan.Expect, seconds[plan.ID()]})
		}
		all = append(all, listed)
	}
	return all
}

func explainCommand() *cobra.Command {
	return &cobra.Command{
		Use: "explain NAME[@CASE]|FILE", Short: "Describe an incident and the steps that reproduce it", Args: cobra.ExactArgs(1),
		Long: `Print a scenario's README, with the incident's cause and remedy. Then print the cluster and the
numbered steps that relapse run would use. No cluster is started.

Exit codes: 0 printed, 2 the scenario is unknown or invalid.`,
		ValidArgsFunction: completeScenarios,
		Example:           "  relapse explain manifest-backup@as-reported",
		RunE: func(cmd *cobra.Command, args []string) error {
			catalogue, err := scenario.Catalogue(scenarios.Files)
			if err != nil {
				return err
			}
			s, plans, err := scenario.Find(catalogue, args[0])
			if err != nil {
				return err
			}
			if s.Readme != "" {
				cmd.Println(s.Readme)
			}
			for _, plan := range plans {
				cmd.Println(plan.Describe())
			}
			for _, reference := range s.References {
				cmd.Println("Reference:", reference)
			}
			return nil
		},
	}
}

func validateCommand() *cobra.Command {
	return &cobra.Command{
		Use: "validate FILE...", Short: "Check scenario files for mistakes, without a cluster", Args: cobra.MinimumNArgs(1),
		Long: `Check scenario and rehearsal files, and the files that they refer to, and print each mistake.
No cluster is started, and secrets need not be set.

Exit codes: 0 all are valid, 2 one is invalid or cannot be read.`,
		Example: "  relapse validate scenarios/*/scenario.yaml",
		RunE: func(cmd *cobra.Command, args []string) (failed error) {
			for _, path := range args {
				s, err := scenario.Load(path)
				for i := 0; err == nil && i < len(s.Plans); i++ {
					// Secrets need not be set where a file is only checked.
					_, err = input.Files(s.Plans[i])
				}
				if err != nil {
					cmd.PrintErrln(err)
					failed = exitUsage
					continue
				}
				cmd.Printf("%s: valid\n", path)
			}
			return failed
		},
	}
}

// completeScenarios offers the built-in names, and their cases after an @. The shell offers files if none fits.
func completeScenarios(_ *cobra.Command, _ []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	catalogue, _ := scenario.Catalogue(scenarios.Files) // The command itself reports that.
	offer := func(name, summary string) {
		if strings.HasPrefix(name, typed) {
			names = append(names, cobra.CompletionWithDesc(name, summary))
		}
	}
	for _, s := range catalogue {
		offer(s.Name, s.Summary)
		for _, plan := range s.Plans {
			if strings.Contains(typed, "@") {
				offer(s.Name+"@"+plan.Case, plan.Summary)
			}
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}
