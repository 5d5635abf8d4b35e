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
		declared[timer.name] = short(timer.set)
	}
	return declared
}

// kubeadms are the timers that go into kubeadm's upgrade configuration, which has the same names for them.
func (t Timeouts) kubeadms() []timer {
	return Timeouts{UpgradeManifests: t.UpgradeManifests, EtcdAPICall: t.EtcdAPICall}.changed()
}

// ForKubeadm is the timeouts field of that configuration in YAML, or empty if the scenario changes none.
func (t Timeouts) ForKubeadm() string {
	fields := each(t.kubeadms(), func(t timer) string { return t.name + ": " + short(t.set) })
	return either(len(fields) == 0, "", "{"+strings.Join(fields, ", ")+"}")
}

// draftTimeouts keeps the line of the first timer that depends on the release.
type draftTimeouts struct {
	Timeouts
	kubeadmLine int
}

var timerNames = []string{"upgradeManifests", "etcdAPICall", "fileCheckFrequency", "syncFrequency", "apiRequest"}

func (v value) timeouts(fallback draftTimeouts) draftTimeouts {
	if !v.given() {
		return fallback
	}
	m := v.mapping("field", timerNames...)
	manifests, etcd := m.optional("upgradeManifests"), m.optional("etcdAPICall")
	first := manifests
	if !first.given() {
		first = etcd
	}
	return draftTimeouts{Timeouts{
		UpgradeManifests:   manifests.duration(0),
		EtcdAPICall:        etcd.duration(0),
		FileCheckFrequency: m.optional("fileCheckFrequency").duration(0),
		SyncFrequency:      m.optional("syncFrequency").duration(0),
		APIRequest:         m.optional("apiRequest").duration(0),
	}, first.line}
}

// short writes a duration as a person would: 15m, not 15m0s.
func short(duration time.Duration) string {
	text := duration.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
