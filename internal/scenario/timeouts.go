package scenario

import (
	"strings"
	"time"
)

// timer is one field of Timeouts under its name in a file.
type timer struct {
	name          string
	set, upstream time.Duration
}

func (t Timeouts) changed() []timer {
	var changed []timer
	for _, timer := range []timer{
		{"upgradeManifests", t.UpgradeManifests, 5 * time.Minute},
		{"etcdAPICall", t.EtcdAPICall, 2 * time.Minute},
		{"fileCheckFrequency", t.FileCheckFrequency, 20 * time.Second},
		{"syncFrequency", t.SyncFrequency, time.Minute},
		{"apiRequest", t.APIRequest, time.Minute},
	} {
		if timer.set != 0 {
			changed = append(changed, timer)
		}
	}
	return changed
}

// Declared maps the name of each timer that is set, as a file spells it, to its duration.
func (t Timeouts) Declared() map[string]string {
	declared := map[string]string{}
	for _, timer := range t.changed() {
		declared[timer.name] = Short(timer.set)
	}
	return declared
}

// kubeadms are the timers that go into kubeadm's upgrade configuration, which has the same names for them.
func (t Timeouts) kubeadms() []timer {
	return Timeouts{UpgradeManifests: t.UpgradeManifests, EtcdAPICall: t.EtcdAPICall}.changed()
}

// ForKubeadm is the timeouts field of that configuration in YAML, or empty if the scenario changes none.
func (t Timeouts) ForKubeadm() string {
	fields := Each(t.kubeadms(), func(t timer) string { return t.name + ": " + Short(t.set) })
	return Either(len(fields) == 0, "", "{"+strings.Join(fields, ", ")+"}")
}

// draftTimeouts keeps the line of the first timer that depends on the release.
type draftTimeouts struct {
	Timeouts
	kubeadmLine int
}

var timerNames = []string{"upgradeManifests", "etcdAPICall", "fileCheckFrequency", "syncFrequency", "apiRequest"}

func (v Value) timeouts(fallback draftTimeouts) draftTimeouts {
	if !v.Given() {
		return fallback
	}
	m := v.mapping("field", timerNames...)
	manifests, etcd := m.Optional("upgradeManifests"), m.Optional("etcdAPICall")
	first := manifests
	if !first.Given() {
		first = etcd
	}
	return draftTimeouts{Timeouts{
		UpgradeManifests:   manifests.Duration(0),
		EtcdAPICall:        etcd.Duration(0),
		FileCheckFrequency: m.Optional("fileCheckFrequency").Duration(0),
		SyncFrequency:      m.Optional("syncFrequency").Duration(0),
		APIRequest:         m.Optional("apiRequest").Duration(0),
	}, first.line}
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
