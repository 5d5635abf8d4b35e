// Package faults injects faults into a cluster and heals them. Each has probes of its own for both.
package faults

import (
	"context"
	"io"
	"time"

	"github.com/relapse/relapse/internal/access"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/wait"
)

// Fault is one change to a cluster. It remembers what it needs to undo it.
type Fault interface {
	Inject(ctx context.Context, log io.Writer) error
	// Confirm looks afresh and says what shows that the fault is there.
	Confirm(ctx context.Context) (string, error)
	// Heal may also follow an Inject that failed.
	Heal(ctx context.Context, log io.Writer) error
	// ConfirmHealed says what shows that it is gone.
	ConfirmHealed(ctx context.Context) (string, error)
}

// New returns the fault that an action asks for, or nil if the action is none.
func New(cluster *access.Cluster, layout scenario.Cluster, action scenario.Action) Fault {
	disk := func(node, path string) diskPath {
		mount, _ := layout.DiskOf(node, path)
		return diskPath{cluster.Node(node), mount.Path, path}
	}
	switch a := action.(type) {
	case scenario.CopyFile:
		return copyFile(cluster.Node(a.Node), a)
	case scenario.RemoveFile:
		return removeFile(cluster.Node(a.Node), a)
	case scenario.WriteFile:
		return rewrite(cluster.Node(a.Node), a.Path, func(string) (string, error) { return a.Content, nil })
	case scenario.EditFile:
		return editFile(cluster.Node(a.Node), a)
	case scenario.DamageFile:
		return damageFile(cluster.Node(a.Node), a)
	case scenario.DisruptService:
		return &disruptService{service: service{cluster.Node(a.Node), a.Service}, verb: a.Verb}
	case scenario.SetServiceFlag:
		return &serviceFlag{service: service{cluster.Node(a.Node), a.Service}, flag: flag{a.Flag, a.Value}}
	case scenario.DisruptPod:
		return &disruptPod{pod: newPod(cluster, a.Node, a.Pod), verb: a.Verb}
	case scenario.SetPodFlag:
		return &podFlag{pod: newPod(cluster, a.Node, a.Pod), flag: flag{a.Flag, a.Value}}
	case scenario.DisruptNode:
		return &disruptNode{node: cluster.Node(a.Node), verb: a.Verb}
	case scenario.BlockTraffic:
		return blockTraffic(cluster, a)
	case scenario.Partition:
		return newPartition(cluster, a)
	case scenario.ResolveName:
		return newResolveName(cluster.Node(a.Node), a)
	case scenario.SlowDisk:
		return disk(a.Node, a.Path).slow(a.Delay)
	case scenario.StallDisk:
		return disk(a.Node, a.Path).stall()
	case scenario.FailDisk:
		return disk(a.Node, a.Path).fail()
	case scenario.FillDisk:
		mount, _ := layout.DiskOf(a.Node, a.Path)
		return fillDisk{disk(a.Node, a.Path), mount.Bytes > 0}
	case scenario.RemoveEtcdMember:
		return &removeMember{etcd: newPod(cluster, a.Node, "etcd")}
	case scenario.MoveEtcdLeader:
		return &moveLeader{cluster: cluster, to: a.To}
	case scenario.WipeEtcdData:
		return &replaceData{etcd: newPod(cluster, a.Node, "etcd")}
	case scenario.RestoreEtcdData:
		return &replaceData{etcd: newPod(cluster, a.Node, "etcd"), fromSnapshot: true}
	case scenario.Command:
		return scripted{cluster, a}
	case scenario.Custom:
		return Custom{cluster.Node(a.Node), a}
	case scenario.Apply:
		return applyObjects(cluster, a)
	case scenario.Delete:
		return deleteObject(cluster, a)
	case scenario.ProtectPod:
		return protectPod{cluster, a.Name}
	case scenario.HoldDeletion:
		return holdDeletion{cluster.Managed, cluster.Node(a.Node), a.At}
	case scenario.SetManagerFlag:
		return &managerFlag{cluster: cluster.Managed, manager: a.Manager, flag: flag{a.Flag, a.Value}}
	}
	return nil
}

const pollInterval = 500 * time.Millisecond

// Await repeats Confirm or ConfirmHealed until it succeeds or ctx ends.
func Await(ctx context.Context, probe func(context.Context) (string, error)) (seen string, err error) {
	err = wait.Until(ctx, "the fault's probe", pollInterval, func(ctx context.Context) (err error) {
		seen, err = probe(ctx)
		return err
	})
	return seen, err
}
