package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/scenario"
)

const (
	maxSeen = 1000
	// From this code on, it is timeout or the shell that speaks: of a deadline, a missing program or a signal.
	firstShellCode = 124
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
	// Unset, its own variable would make any probe fail that reads it.
	if s.Capture != "" {
		s.cluster.Capture(s.Capture, "")
	}
	if _, err := s.ConfirmHealed(ctx); err != nil {
		return fmt.Errorf("before run: %w", err)
	}
	return s.bash(ctx, s.Run, s.Capture, log)
}

func (s scripted) Confirm(ctx context.Context) (string, error) {
	var out bytes.Buffer
	err := s.bash(ctx, "{\n"+s.Command.Confirm+"\n} 2>&1 | tail --lines=3 | tail --bytes="+strconv.Itoa(maxSeen+1), "", &out)
	// Cut short, a secret would no longer be recognised.
	if out.Len() > maxSeen {
		out.Reset()
	}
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
	if exit, failed := errors.AsType[access.Exit](err); failed && exit.Code < firstShellCode {
		return fmt.Sprintf("confirm exits with %d", exit.Code), nil
	} else if err != nil {
		return "", err
	}
	return "", errors.New("confirm succeeds, and should do so only while the fault is there")
}
