package scenario

import (
	"slices"
	"strings"
	"time"
)

// actionKind is how to read the action under one key.
type actionKind struct {
	name string
	// fields are separated by spaces.
	fields string
	// deadline is zero where it depends on the action or the cluster.
	deadline time.Duration
	parse    func(stepArgs) Action
}

const (
	brief  = 30 * time.Second
	minute = time.Minute

	trafficFields = "node family address port newOnly"
)

var actionKinds = []actionKind{
	{"copyFile", "node from to", brief, copyFile},
	{"removeFile", "node path", brief, removeFile},
	{"writeFile", "node path content", brief, writeFile},
	{"editFile", "node path replace with", brief, editFile},
	{"damageFile", "node path offset length truncate", brief, damageFile},

	{"stopService", "node service", 2 * minute, disruptService(Stop)},
	{"killService", "node service", 2 * minute, disruptService(Kill)},
	{"pauseService", "node service", 2 * minute, disruptService(Pause)},
	{"restartService", "node service", 2 * minute, disruptService(Restart)},
	{"setServiceFlag", "node service flag value", 2 * minute, setServiceFlag},
	{"stopPod", "node pod", 3 * minute, disruptPod(Stop)},
	{"killPod", "node pod", 3 * minute, disruptPod(Kill)},
	{"pausePod", "node pod", 3 * minute, disruptPod(Pause)},
	{"restartPod", "node pod", 3 * minute, disruptPod(Restart)},
	{"setPodFlag", "node pod flag value", 4 * minute, setPodFlag},
	{"stopNode", "node", 3 * minute, disruptNode(Stop)},
	{"pauseNode", "node", 3 * minute, disruptNode(Pause)},
	{"restartNode", "node", 3 * minute, disruptNode(Restart)},

	{"rejectTraffic", trafficFields, brief, rejectTraffic},
	{"dropTraffic", trafficFields, brief, dropTraffic},
	{"partition", "nodes", minute, partition},
	{"resolveName", "node name to", brief, resolveName},

	{"slowDisk", "node path delay", 3 * minute, slowDisk},
	{"stallDisk", "node path", 3 * minute, stallDisk},
	{"failDisk", "node path", 3 * minute, failDisk},
	{"fillDisk", "node path", 3 * minute, fillDisk},

	{"removeEtcdMember", "node", 3 * minute, removeEtcdMember},
	{"moveEtcdLeader", "to", minute, moveEtcdLeader},
	{"wipeEtcdData", "node", 3 * minute, wipeEtcdData},
	{"snapshotEtcdData", "node", 3 * minute, snapshotEtcdData},
	{"restoreEtcdData", "node", 3 * minute, restoreEtcdData},

	{"apply", "objects ready", 2 * minute, apply},
	{"delete", "object namespace", 2 * minute, deleteObject},
	{"customFault", "name node with", 2 * minute, customStep(true)},
	{"protectPod", "name", minute, protectPod},
	{"holdDeletion", "node at", minute, holdDeletion},
	{"setManagerFlag", "manager flag value", 4 * minute, setManagerFlag},

	{"waitSettled", "quiet", 4 * minute, waitSettled},
	{"waitFor", strings.Join(conditionNames, " "), 5 * minute, waitFor},
	{"observe", "for", 0, observe},
	{"heal", "step", 4 * minute, heal},
	{"command", "node run confirm undo capture", 2 * minute, command},
	{"custom", "name node with", 2 * minute, customStep(false)},
	{"kubeadmUpgrade", "to", 0, kubeadmUpgrade},
	{"drain", "node", 5 * minute, drain},
	{"uncordon", "node", minute, uncordon},
	{"join", "node as", 8 * minute, join},
	{"reset", "node", 5 * minute, reset},
	{"forgetNode", "node", 2 * minute, forgetNode},
	{"portForward", "node", 3 * minute, portForward},
	{"startPod", "node name shutdown", 2 * minute, startPod},
	{"startElector", "node name via", 2 * minute, startElector},
	{"pruneCgroup", "node pod", brief, pruneCgroup},
	{"compactEtcd", "node", 2 * minute, maintainEtcd(Compact)},
	{"defragmentEtcd", "node", 2 * minute, maintainEtcd(Defragment)},
	{"disarmEtcd", "node", minute, maintainEtcd(Disarm)},

	{"rollout", "to wait patience", machinesDeadline, rollout},
	{"scale", "replicas wait patience", machinesDeadline, scale},
	{"waitMachines", "patience", machinesDeadline, waitMachines},
	{"pause", "node", minute, setPaused(true)},
	{"resume", "node", minute, setPaused(false)},
}

var (
	actionNames = each(actionKinds, func(kind actionKind) string { return kind.name })
	stepFields  = append([]string{"id", "timeout", "when", "repeat"}, actionNames...)
)

// draftStep is a step before a case numbers it and gives an upgrade its target and deadline.
type draftStep struct {
	Step
	// at is the whole step, and id and toField are those fields of it.
	at, id, toField value
	to              located
	rules           []rule
}

// stepArgs are an action's fields and the step that they are read into.
type stepArgs struct {
	args
	step    *draftStep
	timeout value
}

// section is a list of steps and the line of its key.
type section struct {
	steps []draftStep
	line  int
}

func (v value) section(fallback section) section {
	if !v.given() && !v.reader.flaws[v.place] {
		return fallback
	}
	s, items := section{line: v.line}, v.items("a step")
	if v.flawed() {
		// A step of which nothing is known stands for those that cannot be read.
		s.steps = []draftStep{{at: v, id: v}}
	}
	for _, item := range items {
		s.steps = append(s.steps, item.step(v.name))
	}
	return s
}

func (v value) step(section string) draftStep {
	m := v.mapping("step or field", stepFields...)
	id := m.optional("id")
	step := draftStep{Step: Step{ID: id.label()}, at: v, id: id}
	if when := m.optional("when"); when.given() {
		if section != "fault" {
			when.failf("when is only for the steps of fault; in %s, put a waitFor step first", section)
		}
		step.When = args{when.mapping("condition", conditionNames...), &step.rules}.condition()
	}
	if action := m.exactlyOne(actionNames, ownItem); action.given() {
		kind := actionKinds[slices.Index(actionNames, action.name)]
		timeout := m.optional("timeout")
		step.Timeout = timeout.duration(kind.deadline)
		step.Action = kind.parse(stepArgs{action.args(&step.rules, strings.Fields(kind.fields)...), &step, timeout})
	}
	if repeat := m.optional("repeat"); repeat.given() {
		step.Repeats = repeat.integer(1, 1, maxRepeat) - 1
		if step.Action != nil && !repeatable(step.Step) {
			repeat.failf("repeat is only for portForward, a command without confirm, and a restart without an id")
		}
	}
	return step
}
