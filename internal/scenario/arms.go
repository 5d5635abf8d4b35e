package scenario

import "slices"

// IsFault reports whether an action injects a fault, which a Heal can name.
func IsFault(action Action) bool {
	switch action.(type) {
	case CopyFile, RemoveFile, WriteFile, EditFile, DamageFile,
		DisruptService, DisruptPod, DisruptNode, SetServiceFlag, SetPodFlag,
		BlockTraffic, Partition, ResolveName,
		SlowDisk, StallDisk, FailDisk, FillDisk,
		RemoveEtcdMember, MoveEtcdLeader, WipeEtcdData, RestoreEtcdData,
		ProtectPod, HoldDeletion, SetManagerFlag:
		return true
	}
	return false
}

// SplitFault returns the fault steps that come before the trigger, and those that run beside it.
func (p Plan) SplitFault() (before, during []Step) {
	first := slices.IndexFunc(p.Fault, func(step Step) bool { return step.When != nil })
	if first < 0 {
		return p.Fault, nil
	}
	return p.Fault[:first:first], p.Fault[first:]
}
