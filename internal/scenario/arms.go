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

// RemedyTest returns the step from which the remedy only tests the cure, if it ends so. That is the first of the steps
// that it takes of the trigger again, with nothing but waits after them, or else the first of its last observe steps.
func (p Plan) RemedyTest() (first Step, found bool) {
	observes := true
	for i, step := range slices.Backward(p.Remedy) {
		switch step.Action.(type) {
		case Observe:
			if observes && i > 0 {
				first, found = step, true
			}
			continue
		case WaitSettled, WaitFor:
		default:
			if i == 0 || !slices.ContainsFunc(p.Trigger, func(other Step) bool { return reflect.DeepEqual(step.Action, other.Action) }) {
				return first, found
			}
			first, found = step, true
		}
		observes = false
	}
	return first, found
}
