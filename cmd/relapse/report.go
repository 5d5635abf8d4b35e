package main

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/relapse/relapse/internal/artifacts"
	"github.com/relapse/relapse/internal/nightly"
	"github.com/relapse/relapse/internal/report"
	"github.com/relapse/relapse/internal/runs"
)

func reportCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use: "report DIR...", Short: "Write the pages of saved runs again, and merge the shards of a nightly run", Args: cobra.MinimumNArgs(1),
		Long: "Write report.html for each result, and index.html into each DIR that holds results. " + anyDir + `

If there are shards among them, or with --output, also merge the latest night into
nightly.html, junit_relapse.xml, summary.md and history.json. Earlier runs, and the
history.json of an earlier merge, give the trends. It then exits with 1 if a job did
not end as expected, and with 3 if one is missing, skipped or ended as environment.`,
		Example: "  relapse report _artifacts\n  relapse report shard-1 shard-2 last-night --output merged",
		RunE: func(cmd *cobra.Command, args []string) (failed error) {
			var sources nightly.Sources
			for _, dir := range args {
				ofNights, err := sources.Find(dir)
				if err != nil {
					return err
				}
				if ofNights && !runs.HasResults(dir) {
					continue
				}
				results, err := writePages(cmd, dir)
				sources.Results = append(sources.Results, results...)
				if _, reported := errors.AsType[exitCode](err); reported {
					failed = err
				} else if err != nil {
					return err
				}
			}
			if len(sources.Manifests) == 0 && len(sources.History.Nights) == 0 && output == "" || cmd.Context().Err() != nil {
				return failed
			}
			return cmp.Or(merge(cmd, sources, cmp.Or(output, os.Getenv("ARTIFACTS"), "_artifacts")), failed)
		},
	}
	cmd.Flags().StringVar(&output, "output", "", "directory for the merged files (default $ARTIFACTS, or _artifacts)")
	return cmd
}

func writePages(cmd *cobra.Command, dir string) (results []artifacts.Result, err error) {
	err = eachRun(cmd, []string{dir}, nil, func(run *runs.Run) error {
		path, err := report.Write(cmd.Context(), run)
		if err == nil {
			cmd.Printf("%s: %s\n", path, run.Result.Outcome())
			results = append(results, run.Result)
		}
		return err
	})
	if len(results) > 0 && results[0].Dir != dir {
		path, err := report.WriteIndex(dir, results)
		if err != nil {
			return results, err
		}
		cmd.Println(path)
	}
	return results, err
}

func merge(cmd *cobra.Command, sources nightly.Sources, output string) error {
	// The history that is about to be replaced is part of the new one.
	if err := sources.AddHistory(filepath.Join(output, nightly.HistoryFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	merged, err := sources.Merge()
	if err != nil {
		return err
	}
	dir := artifacts.Dir(output)
	page, err := report.WriteNight(output, merged)
	err = errors.Join(err, merged.WriteJUnit(dir), dir.Write(nightly.SummaryFile, []byte(merged.Markdown())), dir.WriteJSON(nightly.HistoryFile, merged.History))
	if err != nil {
		return environmentError(cmd, err)
	}
	cmd.Printf("\n%s\n%s\n", merged.Markdown(), page)
	return exitWith(merged.ExitCode())
}
