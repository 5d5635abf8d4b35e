package evidence

import (
	"fmt"
	"regexp"
	"strings"
)

// Moment is a point at which kubeadm can be held.
type Moment struct {
	// Step is the id of the trigger step that runs kubeadm, and Node where it does.
	Step string `json:"step"`
	Node string `json:"node"`
	// Name is a verb and, but for Exit, what that acts on.
	Name string `json:"name"`
	// Times counts from 1 among those of the same step, node and name.
	Times int `json:"times"`
	// Refused is true of a request that its server turned down.
	Refused bool `json:"refused,omitempty"`
}

// Exit is the moment after kubeadm has ended, however it did.
const Exit = "exit"

// Verbs returns the words that a moment's name can begin with.
func Verbs() []string {
	return []string{"write", "move", "remove", "create", "update", "patch", "delete", "etcd", "start", Exit}
}

// Verb is the first word of its name.
func (m Moment) Verb() string {
	verb, _, _ := strings.Cut(m.Name, " ")
	return verb
}

// NeedsSpace reports whether a full disk can make it fail.
func (m Moment) NeedsSpace() bool { return m.Verb() == "write" || m.Verb() == "move" }

// IsRequest reports whether it is one to the API or to etcd.
func (m Moment) IsRequest() bool {
	switch m.Verb() {
	case "create", "update", "patch", "delete", "etcd":
		return true
	}
	return false
}

// Is reports whether two are the same point, whatever happened there.
func (m Moment) Is(other Moment) bool {
	other.Refused = m.Refused
	return m == other
}

func (m Moment) String() string {
	if m.Times > 1 {
		return fmt.Sprintf("%s on %s, time %d", m.Name, m.Node, m.Times)
	}
	return m.Name + " on " + m.Node
}

// passing is the dates, counters and random numbers in the names of kubeadm's temporary files and of etcd's.
var passing = regexp.MustCompile(`\d{4}(-\d\d){5}|[0-9a-f]{16}(-[0-9a-f]{16})?|\d{5,}`)

// LastingName puts a star for each part of a name that differs between runs.
func LastingName(name string) string { return passing.ReplaceAllString(name, "*") }
