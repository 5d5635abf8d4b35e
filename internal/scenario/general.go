package scenario

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// Command runs bash on a node. With a Confirm it is a fault, which is there for as long as Confirm succeeds.
type Command struct {
	Node, Run, Confirm, Undo string
	// Capture names the variable in which later commands find what this one printed.
	Capture string
}

// Apply creates or changes API objects. Each is in JSON.
type Apply struct {
	Objects []Object
	// Ready wants them to become ready, and to be so at the end of the arm.
	Ready bool
}

// Object is a Kubernetes object, and its kind and name as kubectl takes them. One that names no namespace has default.
type Object struct{ Name, Namespace, JSON string }

// RunsPods reports whether the object is a pod, or keeps some running.
func (o Object) RunsPods() bool {
	kind, _, _ := strings.Cut(o.Name, "/")
	return slices.Contains([]string{"Pod", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"}, kind)
}

// Delete removes an API object, named as in lease/kube-scheduler.
type Delete struct{ Object, Namespace string }

// Removes reports whether an object goes with the one that is deleted.
func (a Delete) Removes(o Object) bool {
	typed, name, _ := strings.Cut(a.Object, "/")
	// kubectl takes a kind in any case, in the plural, with its group, or by a short name.
	typed, _, _ = strings.Cut(strings.ToLower(typed), ".")
	is := func(kind string) bool {
		return strings.TrimSuffix(typed, "s") == kind || typed == kind || shortKinds[typed] == kind
	}
	kind, own, _ := strings.Cut(o.Name, "/")
	return is("namespace") && name == o.Namespace || is(strings.ToLower(kind)) && name == own && a.Namespace == o.Namespace
}

var shortKinds = map[string]string{"ns": "namespace", "po": "pod", "deploy": "deployment", "sts": "statefulset", "ds": "daemonset", "rs": "replicaset"}

// Maintenance is one of the things that etcd's administrator does when it runs out of space.
type Maintenance string

// They are in the order in which they are needed.
const (
	Compact    Maintenance = "compact"
	Defragment Maintenance = "defragment"
	Disarm     Maintenance = "disarm"
)

// MaintainEtcd asks the member on a node for one.
type MaintainEtcd struct {
	Maintenance Maintenance
	Node        string
}

// FileCheck is about a path of a node as the trigger ends.
type FileCheck struct {
	Node, Path string
	Exists     bool
	// Matches is nil when the content does not matter. Never wants no line to match it.
	Matches *regexp.Regexp
	Never   bool
}

// FieldCheck wants a condition to have been met throughout the last For of the trigger.
type FieldCheck struct {
	FieldCondition
	For time.Duration
}

// CrashLoopCheck wants a container, or a service's process, to have exited Times times while the trigger ran.
type CrashLoopCheck struct {
	Log
	Times int
}
