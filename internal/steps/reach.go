package steps

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"time"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/agent"
)

// reach is how an attempt to connect ends.
type reach string

const (
	accepted   reach = "is accepted"
	refused    reach = "is refused"
	unanswered reach = "gets no answer"
)

// probePort is for probes of a whole address. Nothing listens there, so one that gets through is refused.
const probePort = 9

func dial(ctx context.Context, node clusters.Node, to netip.AddrPort) (reach, error) {
	bounded, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	conn, err := node.Agent().Dial(bounded, "tcp", to.String())
	switch {
	case err == nil:
		return accepted, conn.Close()
	case ctx.Err() != nil || errors.Is(err, agent.ErrUnreachable):
		return "", err
	case strings.HasSuffix(err.Error(), "connection refused"):
		return refused, nil
	}
	return unanswered, nil
}
