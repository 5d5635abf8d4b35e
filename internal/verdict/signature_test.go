package verdict

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

type signatureTest struct {
	name   string
	part   scenario.Check
	change func(*fixture)
	want   Status
	// shows is part of the check's detail, evidence or nearest lines.
	shows string
}

func testSignatures(t *testing.T, tests []signatureTest) {
	t.Helper()
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			f := observed()
			f.collected = map[string]string{}
			f.replan = func(plan *scenario.Plan) { plan.Signature = []scenario.Check{test.part} }
			if test.change != nil {
				test.change(f)
			}
			arm := f.judge(t, evidence.Fault)
			check := named(arm, test.part.String())
			shown := fmt.Sprint(check.Detail, " ", check.Evidence, " ", check.Nearest)
			if check.Status != test.want || !strings.Contains(shown, test.shows) || (arm.Verdict == Reproduced) != (test.want == Matched) {
				t.Errorf("got %s, %s: %s; want %s: %s", arm.Verdict, check.Status, shown, test.want, test.shows)
			}
		})
	}
}

func TestStepSignature(t *testing.T) {
	testSignatures(t, []signatureTest{
		{"slow enough", StepCheck{ID: "upgrade", TakesAtLeast: 40 * time.Second}, nil, Matched, "after 40s"},
		{"too quick", StepCheck{ID: "upgrade", TakesAtLeast: 41 * time.Second}, nil, Absent, "after 40s"},
		{"no log", StepCheck{ID: "upgrade", Output: regexp.MustCompile("x")}, func(f *fixture) { f.record.Steps[1].Log = "gone" }, NotChecked, "gone"},
	})
}

func TestLogSignature(t *testing.T) {
	const journal, unit, pod = "nodes/cp-0/journal.log", "nodes/cp-0/kubelet.log", "nodes/cp-0/pods/kube-system_etcd-host-0_1/etcd/0.log"
	with := func(file string, lines ...string) func(*fixture) {
		return func(f *fixture) { f.collected[file] = strings.Join(lines, "") }
	}
	logged := func(second int, sender, message string) string {
		return fmt.Sprintf("2030-01-01T00:00:%02d.000001+0000 host-0 %s[7]: %s\n", second, sender, message)
	}
	printed := func(second int, tag, message string) string {
		return fmt.Sprintf("2030-01-01T00:00:%02d.000000001Z stderr %s %s\n", second, tag, message)
	}
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write([]byte(printed(20, "F", "sync failed")))
	if err = errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	service := LogCheck{Log: scenario.Log{Node: "cp-0", Service: "kubelet"}, Matches: regexp.MustCompile(`^sync failed$`)}
	container := LogCheck{Log: scenario.Log{Node: "cp-0", Container: "etcd"}, Matches: service.Matches}
	never := func(c LogCheck) LogCheck { c.Never = true; return c }
	hit, miss := logged(20, "kubelet", "sync failed"), logged(20, "kubelet", "sync done")
	otherPod := func(f *fixture) {
		with(strings.ReplaceAll(pod, "etcd", "other"), printed(20, "F", "sync failed"))(f)
		f.drop(-100, 60, evidence.FromCRI)
	}
	testSignatures(t, []signatureTest{
		{"in the unit's log", service, with(unit, "-- Boot 1 --\n", miss, hit), Matched, "fault/" + unit + ":3"},
		{"in the journal", service, with(journal, logged(20, "kubelet2", "sync failed"), hit), Matched, journal + ":2"},
		{"with a colon in the zone", service, with(unit, strings.Replace(hit, "+0000", "+00:00", 1)), Matched, ""},
		{"on a message's second line", service, with(journal, miss, "      sync failed\n"), Matched, journal + ":2"},
		{"after a very long line", service, with(unit, logged(20, "kubelet", strings.Repeat("x", 1<<17)), hit), Matched, unit + ":2"},
		{"outside the trigger", service, with(unit, logged(9, "kubelet", "sync failed"), miss, logged(50, "kubelet", "sync failed")), Absent, "[2: sync done]"},
		{"of a service that never spoke", service, with(journal, logged(20, "other", "sync failed")), Absent, "no log"},
		{"with no logs", service, nil, NotChecked, "not collected"},
		{"with an empty log", service, with(unit), NotChecked, "not collected"},
		{"with half a log", service, func(f *fixture) { with(unit, miss)(f); f.record.Uncollected = []string{unit + ": EOF"} }, NotChecked, "EOF"},
		{"in a container's log", container, with(pod, printed(20, "P", "sync "), printed(20, "F", "failed")), Matched, pod + ":2"},
		{"in a rotated log", container, with(pod+".20300101-000030.gz", compressed.String()), Matched, ".gz:1"},
		{"in a damaged log", container, with(pod+".20300101-000030.gz", "no gzip at all"), NotChecked, ".gz"},
		{"not in a container's log", container, with(pod, printed(5, "F", "sync failed"), printed(20, "F", "sync done")), Absent, "2 of kube-system_etcd"},
		{"of a container that never ran", container, otherPod, Absent, "no log"},
		{"with no pods", container, with(journal, hit), NotChecked, "not collected"},
		{"never, and not there", never(service), with(unit, miss), Matched, "none of the 1"},
		{"never, but there", never(service), with(unit, hit), Absent, unit + ":1"},
		{"never, of an unknown service", never(service), with(unit, "-- No entries --\n"), NotChecked, "no log"},
		{"never, of an unknown container", never(container), otherPod, NotChecked, "no log"},
		{"never, of a container whose log is gone", never(container), func(f *fixture) {
			with(pod, printed(20, "F", "sync done"))(f)
			f.add(15, evidence.FromCRI, "cp-0").Container = &evidence.ContainerChange{ID: "second", Name: "etcd"}
		}, NotChecked, "removed the log"},
		{"never, without a trigger", never(service), func(f *fixture) { f.record.Steps = f.record.Steps[:1] }, Absent, "did not run"},
	})
}

func TestEventSignature(t *testing.T) {
	part := EventCheck{Node: "cp-0", Pod: "etcd", Reason: "Killing"}
	with := func(pod, reason, when string) func(*fixture) {
		return func(f *fixture) {
			f.record.Steps[1].Start = at(10.5)
			f.collected[evidence.EventsFile] = fmt.Sprintf("items:\n- involvedObject: {kind: Pod, name: %s}\n  reason: %s\n  message: Stopping\n  %s\n", pod, reason, when)
		}
	}
	const during = `lastTimestamp: "2030-01-01T00:00:10Z"` + "\n  eventTime: null"
	testSignatures(t, []signatureTest{
		{"in the trigger's first second", part, with("etcd-host-0", "Killing", during), Matched, "Stopping"},
		{"in a series", part, with("etcd-host-0", "Killing", `series: {lastObservedTime: "2030-01-01T00:00:20.000001Z"}`), Matched, ""},
		{"repeated afterwards", part, with("etcd-host-0", "Killing", `firstTimestamp: "2030-01-01T00:00:20Z"`+"\n  "+`lastTimestamp: "2030-01-01T00:00:59Z"`), Matched, ""},
		{"too early", part, with("etcd-host-0", "Killing", `lastTimestamp: "2030-01-01T00:00:09Z"`), Absent, "00:00:09"},
		{"too late", part, with("etcd-host-0", "Killing", `lastTimestamp: "2030-01-01T00:00:51Z"`), Absent, "00:00:51"},
		{"on another node", part, with("etcd-host-1", "Killing", during), Absent, "no such"},
		{"for another reason", part, with("etcd-host-0", "Started", during), Absent, "no such"},
		{"no file", part, nil, NotChecked, ""},
		{"an empty file", part, func(f *fixture) { f.collected[evidence.EventsFile] = "" }, NotChecked, "no Event"},
		{"an empty list", part, func(f *fixture) { f.collected[evidence.EventsFile] = "items: []\n" }, NotChecked, "no Event"},
	})
}

func TestExitSignature(t *testing.T) {
	const pod = "etcd-host-0"
	exits := ExitCheck{Node: "cp-0", Container: "etcd", Code: new(137)}
	moves := ExitCheck{Node: "cp-0", Container: "etcd", NewSandbox: true}
	testSignatures(t, []signatureTest{
		{"with the code", exits, func(f *fixture) { f.exit(20, "etcd", pod, 137); f.exit(15, "etcd", pod, 0) }, Matched, "timeline.jsonl:"},
		{"with another code", exits, func(f *fixture) { f.exit(20, "etcd", pod, 0) }, Absent, "exited with 0"},
		{"outside the trigger", exits, func(f *fixture) { f.exit(9, "etcd", pod, 137); f.exit(51, "etcd", pod, 137) }, Absent, "did not exit"},
		{"another container", exits, func(f *fixture) { f.exit(20, "other", pod, 137) }, Absent, "did not exit"},
		{"a new sandbox after the trigger", moves, func(f *fixture) { f.sandbox(55, "second", pod, true); f.exit(20, "etcd", pod, 0) }, Matched, "second"},
		{"no new sandbox", moves, func(f *fixture) {
			f.exit(20, "etcd", pod, 0)
			f.sandbox(19, "earlier", pod, true)
			f.sandbox(21, "first", pod, true)
			f.sandbox(22, "stopped", pod, false)
			f.sandbox(23, "second", "other", true)
		}, Absent, "no other sandbox"},
		{"not watched", exits, func(f *fixture) { f.drop(-100, 60, evidence.FromCRI) }, NotChecked, "not watched"},
	})
}

func TestAPIServerSignature(t *testing.T) {
	up := APIServerCheck{Node: evidence.Balancer, Ready: true, For: 20 * time.Second}
	down := APIServerCheck{Node: "cp-0", For: 20 * time.Second}
	testSignatures(t, []signatureTest{
		{"ready", up, func(f *fixture) { f.fail(0, 28, evidence.FromAPI); f.fail(52, 60, evidence.FromAPI) }, Matched, "all 11"},
		{"down", down, func(f *fixture) { f.fail(30, 50, evidence.FromAPI) }, Matched, "all 11"},
		{"down but for once", down, func(f *fixture) { f.fail(32, 50, evidence.FromAPI) }, Absent, "timeline.jsonl:"},
		{"a failure beside a gap", up, func(f *fixture) { f.drop(0, 48, evidence.FromAPI); f.fail(50, 50, evidence.FromAPI) }, Absent, "timed out"},
		{"a short trigger", up, func(f *fixture) { f.record.Steps[1].Seconds = 19 }, Absent, "too soon"},
		{"a gap of 8 s", up, func(f *fixture) { f.drop(32, 36, evidence.FromAPI) }, Matched, ""},
		{"a gap of 10 s", up, func(f *fixture) { f.drop(32, 38, evidence.FromAPI) }, NotChecked, "gap of 10s"},
		{"a gap at the start", up, func(f *fixture) { f.drop(30, 38, evidence.FromAPI) }, NotChecked, "gap of 10s"},
		{"a gap at the end", up, func(f *fixture) { f.drop(42, 50, evidence.FromAPI) }, NotChecked, "gap of 10s"},
		{"no observers", down, func(f *fixture) { f.record.Observed = false }, NotChecked, "too few"},
	})
}

func TestEtcdSignature(t *testing.T) {
	etcd := func(node string, leads *bool, below time.Duration) EtcdCheck {
		return EtcdCheck{Node: node, For: 20 * time.Second, Leads: leads, SyncBelow: below}
	}
	with := func(from, to float64, change func(*evidence.EtcdSample)) func(*fixture) {
		return func(f *fixture) { f.during(from, to, evidence.FromEtcd, func(e *evidence.Event) { change(e.Etcd) }) }
	}
	testSignatures(t, []signatureTest{
		{"leads", etcd("cp-0", new(true), 0), nil, Matched, ""},
		{"follows", etcd("cp-1", new(false), 0), nil, Matched, ""},
		{"does not lead", etcd("cp-1", new(true), 0), nil, Absent, "cp-0"},
		{"no leader", etcd("cp-1", nil, 0), with(40, 40, func(e *evidence.EtcdSample) { e.Leader = "" }), Absent, "no leader"},
		{"no answer", etcd("cp-1", nil, 0), func(f *fixture) { f.fail(40, 40, evidence.FromEtcd) }, Absent, "timed out"},
		{"quick syncs", etcd("cp-0", nil, 6*time.Millisecond), nil, Matched, "20 WAL syncs took 5ms"},
		{"slow syncs", etcd("cp-0", nil, 4*time.Millisecond), nil, Absent, "5ms"},
		{"a restart", etcd("cp-0", nil, time.Second), with(50, 50, func(e *evidence.EtcdSample) { e.Syncs, e.SyncSeconds = 2, 0.01 }), Matched, "20 WAL syncs took 5ms"},
		{"no sync", etcd("cp-0", nil, time.Second), with(0, 60, func(e *evidence.EtcdSample) { e.Syncs = 1 }), NotChecked, "no WAL sync"},
		{"no samples", etcd("cp-2", nil, time.Second), nil, NotChecked, "too few"},
	})
}

func TestLeaseSignature(t *testing.T) {
	renewed := LeaseCheck{Name: "elector", Renewed: true, For: 30 * time.Second}
	stuck := LeaseCheck{Name: "elector", For: 30 * time.Second}
	brisk := LeaseCheck{Name: "elector", Renewed: true, For: 10 * time.Second}
	testSignatures(t, []signatureTest{
		{"renewed", renewed, func(f *fixture) { f.freeze(24, 36, "elector"); f.fail(40, 42, evidence.FromLeases) }, Matched, ""},
		{"renewed too late", renewed, func(f *fixture) { f.freeze(24, 40, "elector") }, Absent, "within its 15s"},
		{"not renewed in less than its duration", brisk, func(f *fixture) { f.freeze(40, 50, "elector") }, Absent, "did not advance"},
		{"stuck", stuck, func(f *fixture) { f.freeze(20, 50, "elector") }, Matched, ""},
		{"stuck but for once", stuck, func(f *fixture) { f.freeze(20, 48, "elector") }, Absent, "renewed it"},
		{"missing", stuck, func(f *fixture) { f.dropLease("elector") }, Absent, "no lease"},
		{"unreadable", stuck, func(f *fixture) { f.freeze(20, 50, "elector"); f.fail(30, 40, evidence.FromLeases) }, NotChecked, "gap"},
	})
}

func TestOneAbsentPartClearsTheControlArm(t *testing.T) {
	f := observed()
	f.replan = func(plan *scenario.Plan) {
		plan.Signature = slices.Insert(plan.Signature, 0, scenario.Check(EventCheck{Node: "cp-0", Pod: "etcd", Reason: "Killing"}))
	}
	if arm := f.judge(t, evidence.Control); arm.Verdict != Held || arm.Checks[1].Status != NotChecked {
		t.Errorf("got %s with %v", arm.Verdict, arm.Checks[1])
	}
}

func TestTheTriggersWindowIgnoresOtherStepsAndTheirOrder(t *testing.T) {
	got, _ := triggerWindow(evidence.Record{Steps: []evidence.Step{
		{Section: evidence.InTrigger, Start: at(20), Seconds: 5},
		{Section: evidence.InTrigger, Start: at(10), Seconds: 10},
		{Section: evidence.InFault, Start: at(5), Seconds: 60},
	}})
	if want := (window{at(10), at(25)}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyARunningImageNeedsRest(t *testing.T) {
	plan := samplePlan(t)
	with := NeedsRest(plan)
	plan.Signature = plan.Signature[:1]
	if without := NeedsRest(plan); !with || without {
		t.Errorf("got %t with one and %t without", with, without)
	}
}

func TestAFaultThatLandsAfterTheTriggerClearsNothing(t *testing.T) {
	for seconds, want := range map[float64]Verdict{1: NotReproduced, 3: FaultDidNotTake} {
		f := observed()
		f.replan = func(plan *scenario.Plan) { plan.Fault[0].When = scenario.EtcdCondition{Members: 3} }
		f.record.Steps[0].Start, f.record.Steps[0].Seconds = at(48), seconds
		if arm := f.judge(t, evidence.Fault); arm.Verdict != want {
			t.Errorf("after %vs: got %s: %s", seconds, arm.Verdict, arm.Reason)
		}
	}
}

func TestOnlyAnAbsentPartThatIsNoLogRulesTheSignatureOut(t *testing.T) {
	log := LogCheck{Log: scenario.Log{Node: "cp-0", Service: "kubelet"}, Matches: regexp.MustCompile("never logged")}
	for want, signature := range map[bool][]scenario.Check{false: {log}, true: {log, DeletingCheck{Node: "cp-0", For: time.Minute}}} {
		f := observed()
		f.replan = func(plan *scenario.Plan) { plan.Signature = signature }
		if arm := f.judge(t, evidence.Control); RulesOut(f.plan(t), arm) != want {
			t.Errorf("want %t of %v", want, arm.Checks)
		}
	}
}
