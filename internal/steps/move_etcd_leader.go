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
	}, func(a fields) MoveEtcdLeader { return MoveEtcdLeader{a.ControlPlaneIn(a.Required("to"))} })
}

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
	var view access.View
	leader, err := wait.Value(ctx, "a leader", pollInterval, func(ctx context.Context) (leader clusters.Node, err error) {
		leader, view, err = m.cluster.Leader(ctx)
		return leader, err
	})
	if err != nil {
		return "", err
	}
	target, listed := view.Member(to)
	if !listed {
		return "", fmt.Errorf("%s is not among the members, %s", to, names(view))
	}
	_, err = m.cluster.Etcd(leader).MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: target.ID})
	return leader.Name(), logged(log, err)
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
	return Commands{Do: q.on(AnyControlPlane, `etcdctl --endpoints `+all+` --command-timeout %s move-leader "$(etcd_member `+nameOf(a.To)+`)"`, scenario.Short(q.step.Timeout))}
}
