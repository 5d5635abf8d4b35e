package access

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/command"
)

// localNode is a fake cluster of one node that runs its programs here or, when it is down, fails as docker exec does.
type localNode struct {
	clusters.Node
	down bool
}

func (n localNode) Nodes() []clusters.Node   { return []clusters.Node{n} }
func (localNode) Balancer() clusters.Machine { return nil }
func (localNode) Name() string               { return "cp-0" }
func (localNode) Hostname() string           { return "host" }

func (n localNode) Exec(ctx context.Context, c clusters.Command) error {
	if n.down {
		c.Args = []string{"false"}
	}
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	return command.Run(cmd)
}

func TestACapturedValueStaysTextAndOutOfLogsAndErrors(t *testing.T) {
	const value = "hush 'a' $(b)\n`c` \\"
	node := localNode{}
	c := &Cluster{Cluster: node}
	c.Capture("GIVEN", value)
	var log strings.Builder
	captureErr := c.Bash(t.Context(), node, `cat; echo "$GIVEN"; echo`, "KEPT", &log)
	failure := c.Bash(t.Context(), node, `printf '%.0s' "$KEPT"; exit 3`, "KEPT", &log)
	if exit, _ := errors.AsType[Exit](failure); captureErr != nil || exit.Code != 3 || log.Len() > 0 || strings.Contains(failure.Error(), "hush") {
		t.Errorf("got %v, %v and the log %q", captureErr, failure, &log)
	}
	if err := c.Bash(t.Context(), node, `echo "$KEPT on $CP_0"`, "", &log); err != nil || log.String() != value+" on host\n" {
		t.Errorf("got %v and %q", err, &log)
	}
	if err := c.Bash(t.Context(), node, `head -c 70000 /dev/zero | tr '\0' a`, "KEPT", &log); err == nil || !strings.Contains(err.Error(), "64 KiB") {
		t.Errorf("got %v", err)
	}
}

func TestANodeThatCannotBeEnteredGivesNoExitCode(t *testing.T) {
	node := localNode{down: true}
	err := (&Cluster{Cluster: node}).Bash(t.Context(), node, "true", "", nil)
	if _, own := errors.AsType[Exit](err); err == nil || own {
		t.Errorf("got %v", err)
	}
}
