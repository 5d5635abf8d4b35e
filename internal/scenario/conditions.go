package scenario

import "regexp"

// Log is the journal of a systemd service, or else the output of the containers of one name.
// A manager's is that of its container on the management node.
type Log struct{ Node, Service, Container string }

// LogCondition is met by the Times-th matching line that is written once the step before has begun.
type LogCondition struct {
	Log
	Matches *regexp.Regexp
	Times   int
}

// OutputCondition is met once a trigger step has printed a matching line.
type OutputCondition struct {
	Step    string
	Matches *regexp.Regexp
}

// FieldCondition is met when a field of an API object has a value.
type FieldCondition struct {
	// Either Node is set, for its Node object, or Object is, as in lease/kube-scheduler.
	Node, Object, Namespace string
	// Path is a JSONPath without braces, such as .spec.unschedulable.
	Path, Equals string
}

// EtcdCondition is met when etcd has this leader and this many voting members. A zero field does not matter.
type EtcdCondition struct {
	Leader  string
	Members int
}
