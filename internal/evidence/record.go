// Package evidence defines what an arm saves for its verdict. It is data only, and imports no cluster code.
package evidence

import "time"

// The files of an arm's directory that a verdict is drawn from.
const (
	RecordFile = "evidence.json"
	// BeforeFile is the cluster's State before the fault, and AfterFile its State once the arm's steps have ended.
	BeforeFile = "resources/before.json"
	AfterFile  = "resources/after.json"
	// EventsFile is kubectl's list of all Events.
	EventsFile = "resources/events.yaml"
)

// FileOf is where an arm keeps a file of a node that its signature asks about.
func FileOf(node, path string) string { return "files/" + node + path }

// Quiet is how long a cluster must stay unchanged at the end of an arm to count as at rest.
const Quiet = 10 * time.Second

// The arms of an experiment.
const (
	Control  = "control"
	Fault    = "fault"
	Recovery = "recovery"
)

// The sections that a step can belong to.
const (
	InArrange = "arrange"
	InFault   = "fault"
	InTrigger = "trigger"
	InRemedy  = "remedy"
)

// Record is what an arm did.
type Record struct {
	Arm string `json:"arm"`
	// Environment says why nothing can be concluded, if that is so.
	Environment string `json:"environment,omitempty"`
	Steps       []Step `json:"steps"`
	// Snapshot is when the one that the cluster, or on CAPD its management cluster, was restored from was taken.
	Snapshot time.Time `json:"snapshot,omitzero"`
	// Observed is true if the observers wrote to the timeline. Without them an arm is judged on its states alone.
	Observed bool `json:"observed,omitempty"`
	// Writes maps each key whose write the API acknowledged to its value.
	Writes map[string]string `json:"writes"`
	Target Target            `json:"target"`
	// Rest is the wait for a quiet control plane after the steps, with the fingerprint that it came to rest on.
	Rest *Probe[string] `json:"rest,omitempty"`
	// Deployment is the attempt to run a new Deployment after the steps. It is nil if none was made.
	Deployment *Probe[string] `json:"deployment,omitempty"`
	// Files says, by its FileOf, whether each path that the signature asks about existed as the trigger ended.
	Files map[string]Probe[bool] `json:"files,omitempty"`
	// Binaries are the user's builds.
	Binaries []Binary `json:"binaries,omitempty"`
	// Uncollected lists the evidence that could not be had, with the reasons.
	Uncollected []string `json:"uncollected,omitempty"`
}

// Binary is a user's build, and where a node was seen to have a program with its digest.
type Binary struct {
	Name     string `json:"name"`
	Replaces string `json:"replaces"`
	Digest   string `json:"digest"`
	// Seen is empty if none was.
	Seen string `json:"seen,omitempty"`
}

// Step is a step that has ended.
type Step struct {
	Number      int       `json:"number"`
	ID          string    `json:"id,omitempty"`
	Section     string    `json:"section"`
	Description string    `json:"description"`
	Start       time.Time `json:"start"`
	Seconds     float64   `json:"seconds"`
	Error       string    `json:"error,omitempty"`
	// ExitCode is that of a command that failed.
	ExitCode *int `json:"exitCode,omitempty"`
	// Roles maps each role that the step named to the node that had it.
	Roles map[string]string `json:"roles,omitempty"`
	// Log holds only what the step's programs printed, so a signature cannot match relapse's own words.
	Log string `json:"log"`
	// Confirmation is what a fault's own probe saw.
	Confirmation *Probe[string] `json:"confirmation,omitempty"`
}

// Target is what should be running once an arm's steps have succeeded.
type Target struct {
	Kubernetes string `json:"kubernetes"`
	// APIServer and Kubelet are set where they should differ from Kubernetes.
	APIServer string `json:"apiServer,omitempty"`
	Kubelet   string `json:"kubelet,omitempty"`
	// Images maps a container's name to its image. Before an upgrade it has only those that the scenario chose.
	Images map[string]string `json:"images,omitempty"`
	// Own names the components that are the user's builds, which may call themselves any version.
	Own []string `json:"own,omitempty"`
}

// Probe is a value that was looked for, or why it could not be had.
type Probe[T any] struct {
	Value T      `json:"value"`
	Error string `json:"error,omitempty"`
}

// Saw makes a Probe of a function's results.
func Saw[T any](value T, err error) Probe[T] {
	if err != nil {
		return Probe[T]{Error: err.Error()}
	}
	return Probe[T]{Value: value}
}
