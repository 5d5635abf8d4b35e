package scenario

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"
)

// Kind implements Action.
func (CopyFile) Kind() string { return "copyFile" }

// String implements Action.
func (a CopyFile) String() string { return fmt.Sprintf("copy %s to %s on %s", a.From, a.To, a.Node) }

// Kind implements Action.
func (RemoveFile) Kind() string { return "removeFile" }

// String implements Action.
func (a RemoveFile) String() string { return fmt.Sprintf("remove %s on %s", a.Path, a.Node) }

// Kind implements Action.
func (WriteFile) Kind() string { return "writeFile" }

// String implements Action.
func (a WriteFile) String() string {
	return fmt.Sprintf("write %s to %s on %s", quote(a.Content), a.Path, a.Node)
}

// Kind implements Action.
func (EditFile) Kind() string { return "editFile" }

// String implements Action.
func (a EditFile) String() string {
	return fmt.Sprintf("replace %s with %s in %s on %s", quote(strings.TrimPrefix(a.Replace.String(), multiLine)), quote(a.With), a.Path, a.Node)
}

// Kind implements Action.
func (DamageFile) Kind() string { return "damageFile" }

// String implements Action.
func (a DamageFile) String() string {
	if a.Truncate {
		return fmt.Sprintf("cut %s on %s off at byte %d", a.Path, a.Node, a.Offset)
	}
	return fmt.Sprintf("invert %s of %s on %s from byte %d on", plural(a.Length, "byte"), a.Path, a.Node, a.Offset)
}

// Kind implements Action.
func (a DisruptService) Kind() string { return string(a.Verb) + "Service" }

// String implements Action.
func (a DisruptService) String() string {
	return fmt.Sprintf("%s the service %s on %s", a.Verb, a.Service, a.Node)
}

// Kind implements Action.
func (a DisruptPod) Kind() string { return string(a.Verb) + "Pod" }

// String implements Action.
func (a DisruptPod) String() string {
	return fmt.Sprintf("%s the static pod %s on %s", a.Verb, a.Pod, a.Node)
}

// Kind implements Action.
func (a DisruptNode) Kind() string { return string(a.Verb) + "Node" }

// String implements Action.
func (a DisruptNode) String() string { return fmt.Sprintf("%s the node %s", a.Verb, a.Node) }

// Kind implements Action.
func (SetServiceFlag) Kind() string { return "setServiceFlag" }

// String implements Action.
func (a SetServiceFlag) String() string {
	return fmt.Sprintf("restart the service %s on %s with --%s=%s", a.Service, a.Node, a.Flag, quote(a.Value))
}

// Kind implements Action.
func (SetPodFlag) Kind() string { return "setPodFlag" }

// String implements Action.
func (a SetPodFlag) String() string {
	return fmt.Sprintf("give the static pod %s on %s the flag --%s=%s", a.Pod, a.Node, a.Flag, quote(a.Value))
}

// Kind implements Action.
func (a BlockTraffic) Kind() string {
	if a.Drop {
		return "dropTraffic"
	}
	return "rejectTraffic"
}

// String implements Action.
func (a BlockTraffic) String() string {
	what := "TCP traffic"
	if a.NewOnly {
		what = "new TCP connections"
	}
	to := cmp.Or(a.Peer, "any address")
	if a.Address.IsValid() {
		to = a.Address.String()
	}
	if a.Port != 0 {
		to = fmt.Sprintf("port %d of %s", a.Port, to)
	}
	if a.Family != "" && !a.Address.IsValid() {
		to += " over " + string(a.Family)
	}
	return fmt.Sprintf("%s %s from %s to %s", strings.TrimSuffix(a.Kind(), "Traffic"), what, a.Node, to)
}

// Kind implements Action.
func (Partition) Kind() string { return "partition" }

// String implements Action.
func (a Partition) String() string {
	return fmt.Sprintf("cut %s off from the other nodes", list(a.Nodes))
}

// Kind implements Action.
func (ResolveName) Kind() string { return "resolveName" }

// String implements Action.
func (a ResolveName) String() string {
	return fmt.Sprintf("resolve %s to %s on %s", a.Name, list(each(a.To, netip.Addr.String)), a.Node)
}

// Kind implements Action.
func (SlowDisk) Kind() string { return "slowDisk" }

// String implements Action.
func (a SlowDisk) String() string {
	return fmt.Sprintf("make each sync under %s on %s take %s", a.Path, a.Node, short(a.Delay))
}

// Kind implements Action.
func (StallDisk) Kind() string { return "stallDisk" }

// String implements Action.
func (a StallDisk) String() string {
	return fmt.Sprintf("block each sync under %s on %s", a.Path, a.Node)
}

// Kind implements Action.
func (FailDisk) Kind() string { return "failDisk" }

// String implements Action.
func (a FailDisk) String() string {
	return fmt.Sprintf("fail each write and sync under %s on %s", a.Path, a.Node)
}

// Kind implements Action.
func (FillDisk) Kind() string { return "fillDisk" }

// String implements Action.
func (a FillDisk) String() string { return fmt.Sprintf("fill the disk %s on %s", a.Path, a.Node) }

// Kind implements Action.
func (RemoveEtcdMember) Kind() string { return "removeEtcdMember" }

// String implements Action.
func (a RemoveEtcdMember) String() string { return "remove the etcd member on " + a.Node }

// Kind implements Action.
func (MoveEtcdLeader) Kind() string { return "moveEtcdLeader" }

// String implements Action.
func (a MoveEtcdLeader) String() string { return "move etcd's leadership to " + a.To }

// Kind implements Action.
func (WipeEtcdData) Kind() string { return "wipeEtcdData" }

// String implements Action.
func (a WipeEtcdData) String() string {
	return fmt.Sprintf("restart etcd on %s without its data", a.Node)
}

// Kind implements Action.
func (RestoreEtcdData) Kind() string { return "restoreEtcdData" }

// String implements Action.
func (a RestoreEtcdData) String() string {
	return fmt.Sprintf("restart etcd on %s from the snapshot of its data", a.Node)
}

// Kind implements Action.
func (ProtectPod) Kind() string { return "protectPod" }

// String implements Action.
func (a ProtectPod) String() string {
	return fmt.Sprintf("forbid the eviction of the pod %s with a PodDisruptionBudget", a.Name)
}
