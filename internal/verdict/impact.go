package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

// Impact is what a rehearsal's upgrade cost, from the start of the trigger to the last look. It decides no verdict.
type Impact struct {
	// API is the balancer, or else the only apiserver, for a client that connects anew.
	API      Outage   `json:"api"`
	Services []Outage `json:"services"`
	// Restarts has the containers that started in that time.
	Restarts []Restart `json:"restarts"`
	Changes  []Change  `json:"changes"`
	// ChangesUnmeasured says why Changes may lack some.
	ChangesUnmeasured string `json:"changesUnmeasured,omitempty"`
	// Deprecated is nil if no apiserver gave its metrics. Kubernetes' own controllers are among the callers.
	Deprecated []evidence.DeprecatedAPI `json:"deprecatedAPIs" redact:"name"`
	// Undrained is true of a cluster of one node, which is upgraded with its pods in place.
	Undrained bool `json:"undrained,omitempty"`
}

// Outage is for how long something gave no answer.
type Outage struct {
	Name           string  `json:"name" redact:"name"`
	Seconds        float64 `json:"secondsAway"`
	LongestSeconds float64 `json:"longestSeconds"`
	// Unmeasured says why there are no figures.
	Unmeasured string `json:"unmeasured,omitempty"`
}

// Restart is about all containers of one name in one namespace.
type Restart struct {
	Container string `json:"container" redact:"name"`
	Starts    int    `json:"starts"`
	// Errors are the exits with a code that is neither 0 nor that of a signal. Some programs exit so when told to stop.
	Errors int `json:"errors"`
}

// Change is one to a setting, on some nodes.
type Change struct {
	evidence.SettingChange
	Nodes []string `json:"nodes" redact:"name"`
	// Undone is true if the setting went back to what it was, as in a rollback.
	Undone bool `json:"undone,omitempty"`
}

func impactOf(s saved) *Impact {
	w, known := sinceTrigger(s)
	if !known {
		return nil
	}
	front := scenario.Either(s.after.Balancer != nil, evidence.Balancer, s.plan.Cluster.NodeNames()[0])
	probes := s.timeline.where(evidence.FromAPI, func(e entry) bool { return e.Node == front && e.API != nil && !e.API.Reused })
	return &Impact{
		API: outage("the API", w.of(probes), w, func(e entry) bool { return e.Error != "" }), Services: serviceOutages(w, s),
		Restarts: restarts(w, s), Changes: changedSettings(s), Deprecated: deprecated(s),
		Undrained:         !s.plan.Cluster.Managed() && len(s.plan.Cluster.NodeNames()) == 1,
		ChangesUnmeasured: scenario.Either(s.plan.Cluster.Managed(), "a new Machine's are not compared with an old one's", ""),
	}
}

// outage counts the time from the last sample that had an answer.
func outage(name string, samples []entry, w window, away func(entry) bool) Outage {
	if len(samples) < minSamples {
		return Outage{Name: name, Unmeasured: "it was not tried"}
	}
	var total, current, longest time.Duration
	previous := w.from
	for _, e := range samples {
		if away(e) {
			total, current = total+e.Time.Sub(previous), current+e.Time.Sub(previous)
		} else {
			current = 0
		}
		previous, longest = e.Time, max(longest, current)
	}
	return Outage{Name: name, Seconds: brief(total).Seconds(), LongestSeconds: brief(longest).Seconds()}
}

func serviceOutages(w window, s saved) []Outage {
	samples, all := w.of(serviceSamples(s)), map[string]Outage{}
	for _, e := range samples {
		for _, name := range slices.Concat(e.Services.Answered, e.Services.Away) {
			all[name] = Outage{Name: name, Unmeasured: "it did not answer before the upgrade"}
		}
		for name, why := range e.Services.Unprobed {
			all[name] = Outage{Name: name, Unmeasured: why}
		}
	}
	for name := range answeredBefore(s) {
		all[name] = outage(name, samples, w, func(e entry) bool {
			_, answered := slices.BinarySearch(e.Services.Answered, name)
			return !answered
		})
	}
	return inOrder(all)
}

// inOrder is never nil, so that JSON has a list.
func inOrder[T any](byName map[string]T) []T {
	values := []T{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		values = append(values, byName[name])
	}
	return values
}

// bySignal is the first exit code that a runtime gives for one.
const bySignal = 128

func restarts(w window, s saved) []Restart {
	all := map[string]Restart{}
	for _, e := range w.of(s.timeline.where(evidence.FromCRI, func(e entry) bool { return e.Container != nil })) {
		namespace, pod, _ := strings.Cut(e.Container.Pod, "/")
		name := namespace + "/" + e.Container.Name
		counts := all[name]
		// Those pods are relapse's probe and kubeadm's.
		switch code := e.Container.ExitCode; {
		case strings.HasPrefix(pod, "relapse-"+evidence.Rehearsal), strings.HasPrefix(pod, "upgrade-health-check"):
			continue
		case code == nil:
			counts.Starts++
		case *code > 0 && *code < bySignal:
			counts.Errors++
		default:
			continue
		}
		counts.Container = name
		all[name] = counts
	}
	return inOrder(all)
}

func changedSettings(s saved) []Change {
	_, since := settingChanges(s)
	net := map[settingOf]Change{}
	var order []settingOf
	for _, e := range since {
		change, known := net[settingIn(e)]
		switch {
		case !known:
			change, order = Change{SettingChange: *e.Setting}, append(order, settingIn(e))
		case e.Setting.Now == change.Was:
			change.Undone = true
		default:
			change.Now, change.Undone = e.Setting.Now, false
		}
		net[settingIn(e)] = change
	}
	all := map[string]Change{}
	for _, of := range order {
		change := net[of]
		key := fmt.Sprint(change)
		change.Nodes = append(all[key].Nodes, of.node)
		all[key] = change
	}
	return inOrder(all)
}

func deprecated(s saved) []evidence.DeprecatedAPI {
	samples := s.timeline.where(evidence.FromDeprecated, func(e entry) bool { return e.Error == "" })
	if len(samples) == 0 {
		return nil
	}
	all := map[string]evidence.DeprecatedAPI{}
	for _, e := range samples {
		for _, api := range e.Deprecated {
			api.RemovedIn = cmp.Or(api.RemovedIn, all[api.Name].RemovedIn)
			all[api.Name] = api
		}
	}
	return inOrder(all)
}

// Part is some lines of an Impact, under a title.
type Part struct {
	Title string
	Lines []string
}

// Parts puts it into words.
func (i Impact) Parts() []Part {
	orNone := func(lines []string) []string {
		if len(lines) == 0 {
			return []string{"none"}
		}
		return lines
	}
	called := orNone(scenario.Each(i.Deprecated, func(api evidence.DeprecatedAPI) string {
		return api.Name + scenario.Either(api.RemovedIn == "", "", ", which "+api.RemovedIn+" removes")
	}))
	if i.Deprecated == nil {
		called = []string{"not checked: no apiserver gave its metrics"}
	}
	changes := scenario.Each(i.Changes, Change.String)
	if i.ChangesUnmeasured != "" {
		changes = append(changes, "not measured: "+i.ChangesUnmeasured)
	}
	parts := []Part{
		{"Downtime", scenario.Each(append([]Outage{i.API}, i.Services...), Outage.String)},
		{"Containers that started anew (Kubernetes' controllers exit with an error when the API is down)", orNone(scenario.Each(i.Restarts, Restart.String))},
		{"Settings that the upgrade changed", orNone(changes)},
		{"Deprecated APIs that were called, by your workloads or by Kubernetes itself", called},
	}
	if i.Undrained {
		parts = append(parts, Part{"Not tested", []string{"drains and disruption budgets: a cluster's only node is not drained, so add workers to test them"}})
	}
	return parts
}

func (o Outage) String() string {
	switch {
	case o.Unmeasured != "":
		return o.Name + ": not measured, as " + o.Unmeasured
	case o.Seconds == 0:
		return o.Name + ": 0 s"
	}
	return fmt.Sprintf("%s: %.1f s, at most %.1f s at a time", o.Name, o.Seconds, o.LongestSeconds)
}

func (r Restart) String() string {
	return r.Container + ": " + scenario.Plural(int64(r.Starts), "start") + scenario.Either(r.Errors == 0, "", ", "+scenario.Plural(int64(r.Errors), "exit")+" with an error")
}

func (c Change) String() string {
	return fmt.Sprintf("%s on %s: %s%s", c.Program, strings.Join(c.Nodes, ", "), describeChange(c.SettingChange), scenario.Either(c.Undone, ", and then undid that", ""))
}
