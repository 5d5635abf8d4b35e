package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/relapse/relapse/artifacts"
	"github.com/relapse/relapse/internal/diagnose"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/scenario"
)

func diagnoseCommand() *cobra.Command {
	var asJSON bool
	var own []string
	cmd := &cobra.Command{
		Use:   "diagnose FILE|DIR|- ...",
		Short: "Match your logs against the known incidents",
		Long: `Search your logs for the symptoms of the known incidents, and list those that match, best first.
Each comes with the matching lines, a command that confirms the cause on your node, the remedy,
and the scenario that reproduces it. A match is called likely only if a line sets that incident
apart from other causes of the same symptoms.

Give text files, directories, gzip or tar archives, or - for standard input. No cluster is needed.

Exit codes: 0 no incident matches, 1 at least one does, if only faintly,
2 bad usage or no readable text.`,
		Example: `  journalctl -u kubelet | relapse diagnose - upgrade.log /var/log/pods

  # With the symptoms of a scenario of your own
  relapse diagnose logs.tar.gz --scenario bug.yaml --json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("diagnose needs a file, a directory, or - for standard input, as in: relapse diagnose upgrade.log")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			incidents, err := incidentsWith(own)
			if err != nil {
				return err
			}
			doctor := diagnose.New(incidents)
			for _, path := range args {
				if path == "-" {
					err = doctor.Read(cmd.Context(), "stdin", cmd.InOrStdin())
				} else {
					err = doctor.ReadPath(cmd.Context(), path)
				}
				if cmd.Context().Err() != nil {
					return exitEnvironment
				} else if err != nil {
					return err
				}
			}
			report := redact.Fields(doctor.Report())
			if report.Bytes == 0 {
				return errors.New(artifacts.Printable(strings.Join(append([]string{"there is no text to diagnose"}, report.Unread...), "\n  ")))
			}
			return printFindings(cmd.OutOrStdout(), report, artifacts.Printable(report.String()), asJSON, len(report.Matches) > 0)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	cmd.Flags().StringArrayVar(&own, "scenario", nil, "also look for the symptoms listed in your scenario `FILE` (repeatable)")
	return cmd
}

// incidentsWith lets a user's scenario take the place of a built-in one of its name.
func incidentsWith(paths []string) ([]diagnose.Incident, error) {
	incidents, err := diagnose.Catalogue()
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		s, err := scenario.Load(path)
		if err != nil {
			return nil, err
		} else if s.Diagnosis == nil {
			return nil, fmt.Errorf("%s has no diagnosis section: add one that lists the symptoms to look for", path)
		}
		incidents = slices.DeleteFunc(slices.Clone(incidents), func(other diagnose.Incident) bool { return other.Selector == s.Name && other.Readme != "" })
		incidents = append(incidents, diagnose.Incident{Scenario: s, Selector: path})
	}
	return incidents, nil
}
