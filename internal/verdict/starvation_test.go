package verdict

import (
	"strings"
	"testing"

	"github.com/relapse/relapse/internal/evidence"
)

func TestAStarvedArmIsNeverReproduced(t *testing.T) {
	slow := func(from, to, slowdown float64) func(*fixture) {
		return func(f *fixture) {
			f.during(from, to, evidence.FromCPU, func(e *evidence.Event) {
				if e.Node == "cp-1" {
					e.CPU.WallSeconds = slowdown * e.CPU.CPUSeconds
				}
			})
		}
	}
	away := func(from, to float64, then func(*fixture)) func(*fixture) {
		return func(f *fixture) { f.drop(from, to, evidence.FromCPU); then(f) }
	}
	unanswered := func(seconds ...float64) func(*fixture) {
		return func(f *fixture) {
			for _, second := range seconds {
				f.drop(second-11, second+1, evidence.FromCPU)
			}
			for _, second := range seconds {
				f.add(second, evidence.FromCPU, "cp-0").CPU = &evidence.CPUSample{WallSeconds: 10}
			}
		}
	}
	disk := func(from, to, pressure float64) func(*fixture) {
		return func(f *fixture) {
			f.during(from, to, evidence.FromHost, func(e *evidence.Event) { e.Host.IOPressure = &pressure })
		}
	}
	pause := func(second, seconds float64) func(*fixture) {
		return func(f *fixture) { f.add(second, evidence.FromHost, "").Host = &evidence.HostSample{Seconds: seconds} }
	}
	for _, test := range []struct {
		name   string
		change func(*fixture)
		want   Status
		detail string
	}{
		{"an idle host", func(*fixture) {}, Passed, "2.0 times"},
		{"a busy node", slow(0, 60, starvedSlowdown-1), Passed, "on cp-1"},
		{"a starved node", slow(20, 40, starvedSlowdown), Failed, "on cp-1"},
		{"a spike", slow(30, 34, 1000), Passed, "2.0 times"},
		{"a spike at the start", slow(0, 4, 1000), Passed, "2.0 times"},
		{"a spike at the end", slow(56, 60, 1000), Passed, "2.0 times"},
		{"a spike as a node comes", away(0, 25, slow(25, 29, 50)), Passed, "2.0 times"},
		{"a spike as a node goes", away(35, 60, slow(31, 35, 50)), Passed, "2.0 times"},
		{"a spike as a node is back", away(12, 35, slow(35, 39, 50)), Passed, "2.0 times"},
		{"a node that is starved from when it comes", away(0, 25, slow(25, 45, starvedSlowdown)), Failed, "on cp-1"},
		{"a node that is starved until it goes", away(35, 60, slow(15, 35, starvedSlowdown)), Failed, "on cp-1"},
		{"one sample without an answer", unanswered(30), Passed, "2.0 times"},
		{"two samples without an answer", unanswered(30, 42), Failed, "1000 times"},
		{"starvation before the first state", func(f *fixture) { slow(0, 28, 1000)(f); f.before.Time = at(30) }, Passed, "2.0 times"},
		{"starvation and no last state", func(f *fixture) { slow(40, 60, 1000)(f); f.after = nil }, Failed, "more CPUs"},
		{"a busy disk", disk(22, 36, starvedIOPressure), Passed, "I/O pressure"},
		{"a starved disk", disk(22, 40, starvedIOPressure), Failed, "faster"},
		{"a short pause", pause(40, longestPause.Seconds()), Passed, "apart"},
		{"a long pause", pause(40, longestPause.Seconds()+1), Failed, "relapse itself"},
		{"a pause over the last look", pause(70, 30), Failed, "relapse itself"},
		{"a pause after the last look", pause(100, 30), Passed, "2s apart"},
		{"a node that was paused", func(f *fixture) { f.drop(10, 50, evidence.FromCPU) }, Passed, "2.0 times"},
		{"a node that was there for moments, and slow", away(10, 50, slow(0, 60, 50)), NotChecked, "no node"},
		{"one CPU sample", func(f *fixture) { f.drop(0, 29.5, evidence.FromCPU); f.drop(31.5, 61, evidence.FromCPU) }, NotChecked, "no node"},
		{"no CPU samples", func(f *fixture) { f.drop(0, 60, evidence.FromCPU) }, NotChecked, "no node"},
		{"a span too short for any", func(f *fixture) { f.drop(0, 60, evidence.FromCPU); f.before.Time = at(45) }, Passed, "too few"},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := observed()
			hang(f)
			f.after.API.Value.Writes["a"] = ""
			test.change(f)
			arm, want := f.judge(t, evidence.Fault), Environment
			if test.want == Passed {
				want = Reproduced
			}
			if host := arm.Checks[0]; arm.Verdict != want || host.Kind != "host" || host.Status != test.want || !strings.Contains(host.Detail, test.detail) {
				t.Errorf("got %s with %v", arm.Verdict, host)
			}
		})
	}
	for _, name := range []string{evidence.Control, evidence.Recovery} {
		f := observed()
		slow(0, 60, 1000)(f)
		f.node().DNS.Error = "timed out"
		if arm := f.judge(t, name); arm.Verdict != Environment {
			t.Errorf("%s: got %s (%s)", name, arm.Verdict, arm.Reason)
		}
	}
}
