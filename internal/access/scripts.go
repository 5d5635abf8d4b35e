package access

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/command"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/shell"
)

// maxCapture is well below what Linux lets one variable have.
const maxCapture = 64 << 10

// Exit is a script's own exit code, as opposed to a failure to run it.
type Exit struct{ Code int }

func (e Exit) Error() string { return fmt.Sprintf("exit status %d", e.Code) }

// Bash runs a scenario's script on a node. Nodes' names and captured values reach it as variables, and so stay text.
// With capture, its standard output goes into that variable for later scripts, and not to log.
func (c *Cluster) Bash(ctx context.Context, node clusters.Node, script, capture string, log io.Writer) error {
	// All of it goes by standard input, since an error quotes the command line, and a captured value may be a secret.
	var input strings.Builder
	input.WriteString("export KUBECONFIG=/etc/kubernetes/admin.conf\n")
	for name, value := range c.captured.Range {
		fmt.Fprintf(&input, "export %s=%s\n", name, shell.Word(value.(string)))
	}
	for _, other := range c.Nodes() {
		if other.Hostname() != "" {
			fmt.Fprintf(&input, "export %s=%s\n", shell.Variable(other.Name()), shell.Word(other.Hostname()))
		}
	}
	fmt.Fprintf(&input, "exec bash -euo pipefail -c %s </dev/null\n", shell.Word(script))
	run, out := clusters.Command{Args: clusters.Until(ctx, []string{"bash", "-s"}), Stdin: strings.NewReader(input.String()), Stdout: log, Stderr: log}, &bounded{}
	if capture != "" {
		run.Stdout = out
	}

	err := node.Exec(ctx, run)
	exit, exited := errors.AsType[*exec.ExitError](err)
	failed, _ := errors.AsType[*command.Error](err)
	switch {
	// docker exec has exit codes of its own, for a node that it cannot enter.
	case exited && exit.Exited() && clusters.Run(ctx, node, nil, []string{"true"}) == nil:
		return &command.Error{Command: "the script printed nothing", Output: failed.Output, Err: Exit{exit.ExitCode()}}
	case err != nil || capture == "":
		return err
	case len(out.kept) > maxCapture || bytes.IndexByte(out.kept, 0) >= 0:
		return fmt.Errorf("%s can hold only text, and at most %d KiB", capture, maxCapture>>10)
	}
	value := strings.TrimRight(string(out.kept), "\n")
	if c.Capture(capture, value); redact.IsSecretName(capture) {
		redact.Learn(value)
	}
	return nil
}

// Capture sets a variable for all later scripts.
func (c *Cluster) Capture(name, value string) { c.captured.Store(name, value) }

// bounded keeps just enough to see that there was too much.
type bounded struct{ kept []byte }

func (b *bounded) Write(p []byte) (int, error) {
	b.kept = append(b.kept, p[:min(len(p), maxCapture+1-len(b.kept))]...)
	return len(p), nil
}
