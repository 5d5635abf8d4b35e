package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/relapse/relapse/internal/manifests"
)

func preflightCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "preflight DIR",
		Short: "Find static pod manifests that shadow each other or break an upgrade",
		Long: `Read a static pod manifests directory as the kubelet does, and name each pod
that two or more files define, the file that wins, and the command that mends it.
Also name each of kubeadm's own files that is missing or does not define its pod.

The kubelet reads every file whose name does not start with a dot, whatever its
extension, and the last in byte order wins. So etcd.yaml.bak replaces etcd.yaml,
and kubeadm upgrade waits for a change that never comes.

The check needs no Docker and changes nothing. It exits with 0 if it finds
nothing, 1 if it does, and 2 if DIR or a file in it cannot be read.`,
		Example: `  # On each control-plane node, before an upgrade
  sudo relapse preflight /etc/kubernetes/manifests

  # For a script
  sudo relapse preflight /etc/kubernetes/manifests --json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("preflight takes one directory, as in: relapse preflight /etc/kubernetes/manifests")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return preflight(cmd.OutOrStdout(), args[0], asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

// preflightResult is the document that --json prints.
type preflightResult struct {
	manifests.Report
	Conflicts []manifests.Advice  `json:"conflicts"`
	Problems  []manifests.Problem `json:"problems"`
}

func preflight(out io.Writer, dir string, asJSON bool) error {
	report, err := manifests.Scan(dir)
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w\nthe check needs every manifest: run it again with sudo", err)
	}
	if err != nil {
		return err
	}

	advice, problems := manifests.Advise(report), report.Problems()
	if asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(preflightResult{report, advice, problems})
	} else {
		_, err = io.WriteString(out, manifests.Text(report, advice))
	}
	if err != nil {
		return fmt.Errorf("write the result: %w", err)
	}
	if len(advice)+len(problems) > 0 {
		return exitUnexpected
	}
	return nil
}
