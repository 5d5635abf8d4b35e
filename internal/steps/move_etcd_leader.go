package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

func init() {
	registerFault(kind{Name: "moveEtcdLeader", Fields: "to", Deadline: time.Minute,
		Doc: "Hands etcd's leadership to a control plane, with one call.",
	}, func(a scenario.Args) MoveEtcdLeader { return MoveEtcdLeader{a.ControlPlaneIn(a.Required("to"))} })
}

// MoveEtcdLeader calls MoveLeader on the leader, once, and waits for the answer.
type MoveEtcdLeader struct{ To string }

func (a MoveEtcdLeader) String() string { return "move etcd's leadership to " + a.To }

func (a MoveEtcdLeader) fault(e env) Fault { return &moveLeader{cluster: e.Cluster, to: a.To} }

type moveLeader struct {
	cluster  *access.Cluster
	from, to string
}

func (m *moveLeader) Inject(ctx context.Context, log io.Writer) (err error) {
	m.from, err = m.move(ctx, m.to, log)
	return err
}

// move makes the one call that Cluster API makes. Asking again would hide a transfer that raft has dropped.
func (m *moveLeader) move(ctx context.Context, to string, log io.Writer) (from string, err error) {
	var leader clusters.Node
	var view access.View
	err = wait.Until(ctx, "a leader", pollInterval, func(ctx context.Context) (err error) {
		leader, view, err = m.cluster.Leader(ctx)
		return err
	})
	if err != nil {
		return "", err
	}
	target, listed := view.Member(to)
	if !listed {
		return "", fmt.Errorf("%s is not among the members, %s", to, names(view))
	}
	if _, err = m.cluster.Etcd(leader).MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: target.ID}); err != nil {
		_, _ = fmt.Fprintln(log, err) // The log's own errors come to light when it is closed.
	}
	return leader.Name(), err
}

func (m *moveLeader) Confirm(ctx context.Context) (string, error) { return m.leads(ctx, m.to) }

func (m *moveLeader) Heal(ctx context.Context, log io.Writer) (err error) {
	if m.from != "" {
		_, err = m.move(ctx, m.from, log)
	}
	return err
}

func (m *moveLeader) ConfirmHealed(ctx context.Context) (string, error) { return m.leads(ctx, m.from) }

func (m *moveLeader) leads(ctx context.Context, want string) (string, error) {
	leader, view, err := m.cluster.Leader(ctx)
	if err != nil {
		return "", err
	}
	seen := fmt.Sprintf("%s leads, in term %d", leader.Name(), view.Status.RaftTerm)
	if leader.Name() != want {
		return "", errors.New(seen)
	}
	return seen, nil
}

func (a MoveEtcdLeader) shell(q *quoter) Commands {
	const all = `"$(etcdctl member list | awk -F ', ' '{ print $5 }' | paste -sd,)"`
	return Commands{Do: q.on(FirstNode, `etcdctl --endpoints `+all+` --command-timeout 10m move-leader "$(member `+nameOf(a.To)+`)"`)}
}
