package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

func init() {
	registerFault(kind{Name: "removeEtcdMember", Fields: "node", Deadline: 3 * time.Minute,
		Doc: "Removes a control plane's member from etcd. It needs more than one control plane, or a spare.",
	}, func(a fields) RemoveEtcdMember {
		action := RemoveEtcdMember{a.ControlPlane()}
		a.Demand(a.Value, func(s scenario.Scope) error {
			if !s.Cluster.CanGrow() {
				return errors.New("etcd cannot remove its only member; raise cluster.controlPlanes or cluster.spares")
			}
			return nil
		})
		return action
	})
}

type RemoveEtcdMember struct{ Node string }

func (a RemoveEtcdMember) String() string { return "remove the etcd member on " + a.Node }

func (a RemoveEtcdMember) fault(e env) Fault {
	return &removeMember{etcd: newPod(e.Cluster, a.Node, "etcd")}
}

// changeLimit ends an attempt that raft has dropped, as it does around an election. etcd never answers such a one.
const changeLimit = 15 * time.Second

// withLeader repeats a change of membership, which etcd refuses for some seconds after a member has come or gone.
func withLeader(ctx context.Context, cluster *access.Cluster, what string, change func(context.Context, access.Etcd, access.View) error) error {
	return wait.Until(ctx, what, pollInterval, func(ctx context.Context) error {
		leader, view, err := cluster.Leader(ctx)
		if err != nil {
			return err
		}
		ctx, cancel := wait.Within(ctx, changeLimit)
		defer cancel()
		return change(ctx, cluster.Etcd(leader), view)
	})
}

func names(view access.View) string {
	var all []string
	for _, member := range view.Members {
		all = append(all, member.Name)
	}
	return strings.Join(all, ", ")
}

type removeMember struct {
	etcd  *pod
	asked bool
}

func (r *removeMember) Inject(ctx context.Context, _ io.Writer) error {
	name := r.etcd.node.Name()
	return withLeader(ctx, r.etcd.cluster, "etcd to remove "+name, func(ctx context.Context, leader access.Etcd, view access.View) error {
		member, listed := view.Member(name)
		switch {
		case !listed && r.asked:
			// A leader that removes itself may stop before it answers.
			return nil
		case !listed:
			return fmt.Errorf("its members are only %s", names(view))
		}
		r.asked = true
		_, err := leader.MemberRemove(ctx, &pb.MemberRemoveRequest{ID: member.ID})
		return err
	})
}

func (r *removeMember) Confirm(ctx context.Context) (string, error) {
	_, view, err := r.etcd.cluster.Leader(ctx)
	seen := "the members are " + names(view)
	if _, listed := view.Member(r.etcd.node.Name()); listed {
		return "", errors.New(seen)
	}
	return seen, err
}

// Heal adds the node as a new member with no data, since a removed member's id can never return.
func (r *removeMember) Heal(ctx context.Context, log io.Writer) error {
	if !r.asked {
		return nil
	}
	cluster, node := r.etcd.cluster, r.etcd.node
	if err := r.etcd.stop(ctx, log); err != nil {
		return err
	}
	peers := []string{node.Hostname() + "=" + access.PeerURL(node)}
	err := withLeader(ctx, cluster, "etcd to add "+node.Name(), func(ctx context.Context, leader access.Etcd, view access.View) (err error) {
		peers = peers[:1]
		for _, other := range cluster.Nodes() {
			if _, listed := view.Member(other.Name()); listed && other != node {
				peers = append(peers, other.Hostname()+"="+access.PeerURL(other))
			}
		}
		if _, listed := view.Member(node.Name()); !listed {
			_, err = leader.MemberAdd(ctx, &pb.MemberAddRequest{PeerURLs: []string{access.PeerURL(node)}})
		}
		return err
	})
	if err != nil {
		return err
	}
	edit := rewrite(node, hidden(r.etcd.manifest), func(old string) (string, error) {
		return withFlags(old, flag{"initial-cluster", strings.Join(peers, ",")}, flag{"initial-cluster-state", "existing"})
	})
	if err := errors.Join(edit.Inject(ctx, log), clusters.Run(ctx, node, log, []string{"rm", "-rf", etcdData})); err != nil {
		return err
	}
	return r.etcd.start(ctx, log)
}

func (r *removeMember) ConfirmHealed(ctx context.Context) (string, error) {
	view, err := r.etcd.cluster.View(ctx, r.etcd.node)
	if _, listed := view.Member(r.etcd.node.Name()); err == nil && (!listed || view.Leader() == "") {
		err = errors.New("it is not yet a member with a leader")
	}
	return fmt.Sprintf("%s answers, and has the members %s", r.etcd.node.Name(), names(view)), err
}

func (a RemoveEtcdMember) shell(q *quoter) Commands {
	return Commands{Do: q.on(AnyControlPlane, `insist etcdctl member remove "$(etcd_member `+nameOf(a.Node)+`)"`)}
}
