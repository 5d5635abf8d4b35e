package scenario

import (
	"reflect"
	"slices"

	"github.com/relapse/relapse/internal/evidence"
)

// IsFault reports whether an action injects a fault, which a Heal can name.
func IsFault(action Action) bool {
	switch action := action.(type) {
	case Command:
		return action.Confirm != ""
	case Custom:
		return action.Fault
	case CopyFile, RemoveFile, WriteFile, EditFile, DamageFile,
		DisruptService, DisruptPod, DisruptNode, SetServiceFlag, SetPodFlag,
		BlockTraffic, Partition, ResolveName,
		SlowDisk, StallDisk, FailDisk, FillDisk,
		RemoveEtcdMember, MoveEtcdLeader, WipeEtcdData, RestoreEtcdData,
		Apply, Delete, ProtectPod, HoldDeletion, SetManagerFlag:
		return true
	}
	return false
}

// Section is the steps of one part of a plan.
type Section struct {
	Name  string
	Steps []Step
}

// Sections returns all four, in the order of the steps' numbers.
func (p Plan) Sections() []Section {
	return []Section{{evidence.InArrange, p.Arrange}, {evidence.InFault, p.Fault}, {evidence.InTrigger, p.Trigger}, {evidence.InRemedy, p.Remedy}}
}

// Steps returns those of all four.
func (p Plan) Steps() []Step { return slices.Concat(p.Arrange, p.Fault, p.Trigger, p.Remedy) }

// SplitFault returns the fault steps that come before the trigger, and those that run beside it.
func (p Plan) SplitFault() (before, during []Step) {
	first := slices.IndexFunc(p.Fault, func(step Step) bool { return step.When != nil })
	if first < 0 {
		return p.Fault, nil
	}
	return p.Fault[:first:first], p.Fault[first:]
}

// TriggerAgain returns the step from which the remedy only takes steps of the trigger again and waits, if it ends so.
func (p Plan) TriggerAgain() (first Step, found bool) {
	for _, step := range slices.Backward(p.Remedy) {
		switch step.Action.(type) {
		case Observe, WaitSettled, WaitFor:
			continue
		}
		if !slices.ContainsFunc(p.Trigger, func(other Step) bool { return reflect.DeepEqual(step.Action, other.Action) }) {
			break
		}
		first, found = step, true
	}
	return first, found
}
