package scenario

import (
	"net/netip"
	"regexp"
	"time"
)

// CopyFile copies a file inside a node.
type CopyFile struct{ Node, From, To string }

// RemoveFile removes a file, which must exist, from a node.
type RemoveFile struct{ Node, Path string }

// WriteFile creates or replaces a file.
type WriteFile struct{ Node, Path, Content string }

// EditFile replaces each match of a pattern, of which there must be one. With is taken as it stands.
type EditFile struct {
	Node, Path string
	Replace    *regexp.Regexp
	With       string
}

// DamageFile inverts Length bytes from Offset on or, with Truncate, cuts the file off at Offset.
type DamageFile struct {
	Node, Path     string
	Offset, Length int64
	Truncate       bool
}

// Verb is a way to disrupt something that runs.
type Verb string

// A node cannot be killed: Stop cuts its power.
const (
	Stop    Verb = "stop"
	Kill    Verb = "kill"
	Pause   Verb = "pause"
	Restart Verb = "restart"
)

// DisruptService acts on a systemd service.
type DisruptService struct {
	Verb          Verb
	Node, Service string
}

// DisruptPod acts on a static pod, named as in its manifest: etcd, kube-apiserver.
type DisruptPod struct {
	Verb      Verb
	Node, Pod string
}

// DisruptNode acts on a whole node.
type DisruptNode struct {
	Verb Verb
	Node string
}

// SetServiceFlag restarts a service with --Flag=Value. Flag has no dashes in front.
type SetServiceFlag struct{ Node, Service, Flag, Value string }

// SetPodFlag puts --Flag=Value into a static pod's manifest. Flag has no dashes in front.
type SetPodFlag struct{ Node, Pod, Flag, Value string }

// Family is an IP version. The empty one stands for both.
type Family string

// The families, as a file spells them.
const (
	IPv4 Family = "ipv4"
	IPv6 Family = "ipv6"
)

// BlockTraffic rejects or drops the TCP traffic that a node and its pods send. At least one of Address, Peer and
// Port is set, and Address and Peer never both.
type BlockTraffic struct {
	Node string
	// Drop loses packets in silence. Otherwise they are answered with a reset.
	Drop bool
	// Family is that of Address, if there is one.
	Family  Family
	Address netip.Addr
	// Peer is another node, which stands for its addresses.
	Peer string
	Port uint16
	// NewOnly spares the connections that are already open.
	NewOnly bool
}

// Partition drops all traffic between Nodes and the cluster's other nodes. The balancer still reaches both sides.
type Partition struct{ Nodes []string }

// ResolveName makes a name resolve to these addresses alone on a node.
type ResolveName struct {
	Node, Name string
	To         []netip.Addr
}

// SlowDisk makes each sync of a file under Path take Delay. Path lies in one of the cluster's Disks.
type SlowDisk struct {
	Node, Path string
	Delay      time.Duration
}

// StallDisk blocks each sync under Path until it is healed.
type StallDisk struct{ Node, Path string }

// FailDisk answers each write and sync under Path with an I/O error.
type FailDisk struct{ Node, Path string }

// FillDisk takes all the free space of the bounded Disk at Path.
type FillDisk struct{ Node, Path string }

// RemoveEtcdMember removes a node's member from etcd, and leaves the node as it is.
type RemoveEtcdMember struct{ Node string }

// MoveEtcdLeader calls MoveLeader on the leader, once, and waits for the answer.
type MoveEtcdLeader struct{ To string }

// WipeEtcdData restarts a member with an empty data directory.
type WipeEtcdData struct{ Node string }

// ProtectPod gives a pod that StartPod made a PodDisruptionBudget which allows no eviction.
type ProtectPod struct{ Name string }

// RestoreEtcdData restarts a member on the data that an earlier SnapshotEtcdData took from it.
type RestoreEtcdData struct{ Node string }
