package evidence

import "time"

// TimelineFile has one Event on each line, in the order of writing.
const TimelineFile = "timeline.jsonl"

// The sources of events.
const (
	FromRunner     = "runner"
	FromAPI        = "api"
	FromWorkload   = "workload"
	FromEtcd       = "etcd"
	FromLeases     = "leases"
	FromCRI        = "cri"
	FromJournal    = "journal"
	FromCPU        = "cpu"
	FromHost       = "host"
	FromMachines   = "machines"
	FromFields     = "fields"
	FromConditions = "conditions"
	// Only a rehearsal has these.
	FromServices   = "services"
	FromSettings   = "settings"
	FromDeprecated = "deprecated"
)

// Balancer is the Node of the events that are about the load balancer.
const Balancer = "balancer"

// Event is one line of the timeline. It has at most one of the typed fields, the one that goes with its Source.
type Event struct {
	// Time is when a sample's answer came, or when a change took place.
	Time    time.Time `json:"time"`
	Source  string    `json:"source" redact:"name"`
	Node    string    `json:"node,omitempty" redact:"name"`
	Message string    `json:"message"`
	// Error says why a sample has no answer. Of the typed fields only API and Operation come with one.
	Error string `json:"error,omitempty"`

	API       *APISample       `json:"api,omitempty"`
	Operation *Operation       `json:"operation,omitempty" redact:"name"`
	Etcd      *EtcdSample      `json:"etcd,omitempty" redact:"name"`
	Leases    []Lease          `json:"leases,omitempty" redact:"name"`
	Container *ContainerChange `json:"container,omitempty" redact:"name"`
	Sandbox   *SandboxChange   `json:"sandbox,omitempty" redact:"name"`
	CPU       *CPUSample       `json:"cpu,omitempty"`
	Host      *HostSample      `json:"host,omitempty"`
	Field     *FieldSample     `json:"field,omitempty"`
	// ControlPlane leaves out the conditions. Each change of one is an event, with no Node if it is not a Machine's.
	ControlPlane *ControlPlane  `json:"controlPlane,omitempty" redact:"name"`
	Condition    *Condition     `json:"condition,omitempty" redact:"name"`
	Services     *ServiceSample `json:"services,omitempty" redact:"name"`
	Setting      *SettingChange `json:"setting,omitempty"`
	// Deprecated has the deprecated APIs that an apiserver has been asked for since it started.
	Deprecated []DeprecatedAPI `json:"deprecated,omitempty" redact:"name"`
}

// ServiceSample is one attempt to connect to each port of each Service. A port goes by namespace/name:port.
type ServiceSample struct {
	Answered []string `json:"answered,omitempty"`
	Away     []string `json:"away,omitempty"`
	// Unprobed maps each that cannot be tried to the reason.
	Unprobed map[string]string `json:"unprobed,omitempty"`
}

// SettingChange is a change to a static pod's manifest, or to the kubelet's configuration or flags.
type SettingChange struct {
	Program string `json:"program" redact:"name"`
	Name    string `json:"name" redact:"name"`
	// Was and Now have the name and the value. One of them is empty if the setting was added or dropped.
	Was string `json:"was,omitempty"`
	Now string `json:"now,omitempty"`
}

// DeprecatedAPI is a resource at a version, as in v1/endpoints.
type DeprecatedAPI struct {
	Name string `json:"name"`
	// RemovedIn is empty while no release has been set for that.
	RemovedIn string `json:"removedIn,omitempty"`
}

// APISample is one request for /readyz. The apiserver was ready if the event has no Error.
type APISample struct {
	// Reused is true of the client that keeps its connection, and false of the one that dials each time.
	Reused  bool    `json:"reused"`
	Seconds float64 `json:"seconds"`
}

// Outcome is what a client knows of its request.
type Outcome string

// A Refused write has had no effect. An Unknown one may take effect at any time after its start, or never.
const (
	Acknowledged Outcome = "acknowledged"
	Refused      Outcome = "refused"
	Unknown      Outcome = "unknown"
)

// Operation is a read or a write of a register, which holds "" at first. It ended at the event's Time.
//
// No value is written twice. A write also leaves its value as a key, for good, in API.Writes.
type Operation struct {
	Client  int     `json:"client"`
	Write   bool    `json:"write"`
	Key     string  `json:"key"`
	Value   string  `json:"value"`
	Outcome Outcome `json:"outcome"`
	// Call and Return are nanoseconds on one monotonic clock, which all operations on a Key share.
	Call   int64 `json:"call"`
	Return int64 `json:"return"`
}

// EtcdSample is a member's account of itself.
type EtcdSample struct {
	// Leader is the name of the leader's node, or "" if the member knows none.
	Leader    string   `json:"leader"`
	Members   []Member `json:"members"`
	RaftIndex uint64   `json:"raftIndex"`
	// Syncs and SyncSeconds are the count and the sum of its WAL sync histogram, since it started.
	Syncs       uint64  `json:"syncs"`
	SyncSeconds float64 `json:"syncSeconds"`
}

// Member is a member of etcd.
type Member struct {
	// Name is its node's, such as cp-0, or its id if no node has its address.
	Name    string `json:"name"`
	Learner bool   `json:"learner,omitempty"`
}

// Lease is a controller's lease in kube-system, or a kubelet's in kube-node-lease. A sample lists all of them.
type Lease struct {
	Namespace       string    `json:"namespace"`
	Name            string    `json:"name"`
	Holder          string    `json:"holder"`
	Renewed         time.Time `json:"renewed"`
	DurationSeconds int       `json:"durationSeconds"`
}

// ContainerChange is a container that has started or exited.
type ContainerChange struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Pod is namespace/name.
	Pod     string `json:"pod"`
	Sandbox string `json:"sandbox"`
	// ExitCode is nil for a start.
	ExitCode *int `json:"exitCode,omitempty"`
}

// SandboxChange is a sandbox that has been made, or has stopped being ready.
type SandboxChange struct {
	ID string `json:"id"`
	// Pod is namespace/name.
	Pod   string `json:"pod"`
	Ready bool   `json:"ready"`
}

// FieldSample is the value of a field that the signature asks about. It is "" if the field or its object is missing.
type FieldSample struct {
	Subject string `json:"subject" redact:"name"`
	Value   string `json:"value"`
	// Check counts from 1 among the plan's checks, and Equal says whether the value was that one's before redaction.
	Check int  `json:"check,omitempty"`
	Equal bool `json:"equal,omitempty"`
}

// CPUSample is how long a node took to give a thread a fixed amount of CPU time.
type CPUSample struct {
	CPUSeconds  float64 `json:"cpuSeconds"`
	WallSeconds float64 `json:"wallSeconds"`
}

// HostSample covers the time since the one before.
type HostSample struct {
	Seconds float64 `json:"seconds"`
	// CPUPressure is the share of that time in which some task waited for a CPU, and IOPressure that in which all
	// of them waited for a disk. They are nil where the kernel does not tell.
	CPUPressure *float64 `json:"cpuPressure,omitempty"`
	IOPressure  *float64 `json:"ioPressure,omitempty"`
	// OwnCPUSeconds is the CPU time that relapse's process took, and OwnMiB its peak resident size so far.
	OwnCPUSeconds float64 `json:"ownCPUSeconds"`
	OwnMiB        int64   `json:"ownMiB"`
}
