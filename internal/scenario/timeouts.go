package scenario

import (
	"slices"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/release"
)

// timer is one field of Timeouts under its name in a file.
type timer struct {
	name string
	set  *time.Duration
	// setting is upstream's name for it.
	setting  string
	upstream time.Duration
}

func (t *Timeouts) timers() []timer {
	return []timer{
		{"upgradeManifests", &t.UpgradeManifests, "kubeadm's timeouts.upgradeManifests", 5 * time.Minute},
		{"etcdAPICall", &t.EtcdAPICall, "kubeadm's timeouts.etcdAPICall", 2 * time.Minute},
		{"fileCheckFrequency", &t.FileCheckFrequency, "The kubelet's fileCheckFrequency", 20 * time.Second},
		{"syncFrequency", &t.SyncFrequency, "The kubelet's syncFrequency", time.Minute},
		{"apiRequest", &t.APIRequest, "kube-apiserver's --request-timeout", time.Minute},
		{"crashBackOff", &t.CrashBackOff, "The kubelet's crashLoopBackOff.maxContainerRestartPeriod", longestBackOff},
		{"resync", &t.Resync, "The managers' --sync-period", 10 * time.Minute},
		{"etcdDial", &t.EtcdDial, "KCP's --etcd-dial-timeout-duration", 10 * time.Second},
		{"startupProbe", &t.StartupProbe, "The delay and period of each static pod's startupProbe", 10 * time.Second},
		{"podsReady", &t.PodsReady, "A Machine's wait for its static pods after kubeadm", 0},
	}
}

const (
	// backOffMinor is the first release line whose kubelet lets its crash back-off be set, within these bounds.
	backOffMinor                    = 32
	shortestBackOff, longestBackOff = time.Second, 5 * time.Minute
)

// TimeoutsInForce leaves out the crash back-off where the kubelet cannot set it, and those of Cluster API where there is none.
// Those timers only save time, so a plan that has them still runs there.
func (p Plan) TimeoutsInForce() Timeouts {
	for _, version := range []string{p.Cluster.Kubernetes.String(), p.Cluster.Versions["kubelet"], p.FaultVersions()["kubelet"]} {
		if kubelet, err := release.Parse(version); err == nil && !kubelet.AtLeast(backOffMinor) {
			p.Timeouts.CrashBackOff = 0
		}
	}
	if !p.Cluster.Managed() {
		p.Timeouts.Resync, p.Timeouts.EtcdDial, p.Timeouts.StartupProbe, p.Timeouts.PodsReady = 0, 0, 0, 0
	}
	return p.Timeouts
}

func (t Timeouts) changed() []timer {
	return slices.DeleteFunc(t.timers(), func(t timer) bool { return *t.set == 0 })
}

// Declared maps the name of each timer that is set, as a file spells it, to its duration.
func (t Timeouts) Declared() map[string]string {
	declared := map[string]string{}
	for _, timer := range t.changed() {
		declared[timer.name] = Short(*timer.set)
	}
	return declared
}

// Change is a timer that is set, under upstream's name for it.
type Change struct {
	Setting         string
	Value, Upstream time.Duration
}

// Changes lists them.
func (t Timeouts) Changes() []Change {
	return Each(t.changed(), func(t timer) Change { return Change{t.setting, *t.set, t.upstream} })
}

// kubeadms are the timers that go into kubeadm's upgrade configuration, which has the same names for them.
func (t Timeouts) kubeadms() []timer {
	return Timeouts{UpgradeManifests: t.UpgradeManifests, EtcdAPICall: t.EtcdAPICall}.changed()
}

// ForKubeadm is the timeouts field of that configuration in YAML, or empty if the scenario changes none.
func (t Timeouts) ForKubeadm() string {
	fields := Each(t.kubeadms(), func(t timer) string { return t.name + ": " + Short(*t.set) })
	return Either(len(fields) == 0, "", "{"+strings.Join(fields, ", ")+"}")
}

// draftTimeouts keeps the line of the first timer that depends on the release.
type draftTimeouts struct {
	Timeouts
	kubeadmLine int
}

var timerNames = Each(new(Timeouts).timers(), func(t timer) string { return t.name })

func (v Value) timeouts(fallback draftTimeouts) (d draftTimeouts) {
	if !v.Given() {
		return fallback
	}
	m := v.mapping("field", timerNames...)
	for _, timer := range d.timers() {
		*timer.set = m.Optional(timer.name).Duration(0)
	}
	if d.CrashBackOff != 0 && (d.CrashBackOff < shortestBackOff || d.CrashBackOff > longestBackOff) {
		m.Optional("crashBackOff").Failf("crashBackOff must be from %s to %s", Short(shortestBackOff), Short(longestBackOff))
	}
	if d.Resync != 0 && d.Resync < time.Second {
		m.Optional("resync").Failf("resync must be at least 1s")
	}
	wholeSecondsUpToAMinute := func(name string, set time.Duration) {
		if set%time.Second != 0 || set > time.Minute {
			m.Optional(name).Failf("%s must be whole seconds, up to 1m", name)
		}
	}
	wholeSecondsUpToAMinute("startupProbe", d.StartupProbe)
	// It counts towards the three minutes that an older CAPD gives a node.
	wholeSecondsUpToAMinute("podsReady", d.PodsReady)
	if first := d.kubeadms(); len(first) > 0 {
		d.kubeadmLine = m.Optional(first[0].name).line
	}
	return d
}

// Short writes a duration as a person would: 15m, not 15m0s.
func Short(duration time.Duration) string {
	text := duration.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
