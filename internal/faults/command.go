package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/scenario"
)

// scripted is a fault that the scenario spells out itself.
type scripted struct {
	cluster *access.Cluster
	scenario.Command
}

func (s scripted) bash(ctx context.Context, script, capture string, log io.Writer) error {
	return s.cluster.Bash(ctx, s.cluster.Node(s.Node), script, capture, log)
}

// Inject first makes sure that the probe can fail, since one that cannot would confirm anything.
func (s scripted) Inject(ctx context.Context, log io.Writer) error {
	if _, err := s.ConfirmHealed(ctx); err != nil {
		return fmt.Errorf("before run: %w", err)
	}
	return s.bash(ctx, s.Run, s.Capture, log)
}

func (s scripted) Confirm(ctx context.Context) (string, error) {
	var out bytes.Buffer
	err := s.bash(ctx, "{\n"+s.Command.Confirm+"\n} 2>&1 | tail --bytes=500", "", &out)
	return strings.TrimSuffix("confirm succeeds: "+strings.TrimSpace(out.String()), ": "), err
}

func (s scripted) Heal(ctx context.Context, log io.Writer) error {
	if s.Undo == "" {
		return nil
	}
	return s.bash(ctx, s.Undo, "", log)
}

func (s scripted) ConfirmHealed(ctx context.Context) (string, error) {
	_, err := s.Confirm(ctx)
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && ctx.Err() == nil {
		return fmt.Sprintf("confirm exits with %d", exit.ExitCode()), nil
	} else if err != nil {
		return "", err
	}
	return "", errors.New("confirm succeeds, and should do so only while the fault is there")
}
