package clusters

import (
	"context"
	"io"
)

// Joiner is a cluster whose nodes come and go by kubeadm.
type Joiner interface {
	// Join runs kubeadm join on a node that is not part of the cluster.
	Join(ctx context.Context, name string, role Role, log io.Writer) error
	// Reset runs kubeadm reset, which also removes the node's etcd member. It leaves the Node object.
	Reset(ctx context.Context, name string, log io.Writer) error
	// GiveUp stops counting a node that is down as part of the cluster.
	GiveUp(name string) error
}
