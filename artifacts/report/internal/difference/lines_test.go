package difference

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/verdict"
)

func showLines(l Lines) string {
	return fmt.Sprintf("%g %s %s %v %d× %s", l.At, l.Level, l.Program, l.Nodes, l.Times, l.Text)
}

func TestLinesAreGroupedWithoutTheirTimesAndIDs(t *testing.T) {
	control, fault := newArms()
	control.log("cp-0", -40, "E", `"Failed to get status" err="Get \"https://10.1.0.2:6443/pods/coredns-7db6d8ff4d-bcdfg\": connection refused"`)
	fault.log("cp-1", 3, "E", `"Failed to get status" err="Get \"https://10.9.0.3:6443/pods/etcd-`+fault.host("2")+`\": connection refused"`)
	control.log("cp-0", 1, "E", "cacher (secrets): not supported for learner")
	fault.log("cp-0", 1, "E", "cacher (pods): not supported for learner")
	fault.log("cp-0", -30, "E", `"Before the fault too"`)
	fault.log("cp-1", 30, "E", `"Before the fault too"`)
	fault.log("cp-1", 9, "E", `"Failed to get status" err="container 77aa77aa77aa77aa: certificate has expired" pod="coredns-66bc5c9577-x5d26"`)
	fault.log("cp-0", 4, "E", `"Failed to get status" err="container 0123456789abcdef on `+fault.host("")+` at 2026-05-01T13:00:04Z: certificate has expired" pod="coredns-66bc5c9577-jc4bx"`)
	stamp := fault.at(6).Format(time.RFC3339Nano)
	fault.add("nodes/cp-0/pods/kube-system_etcd_1/etcd/0.log", stamp+` stderr F {"level":"fatal","ts":"`+stamp+`","msg":"discovery failed","error":"no space left"}`+"\n")
	fault.add("nodes/management/pods/capi-system_capi-controller-manager_1/core/0.log",
		stamp+` stderr F I0501 13:00:06.000000 1 a.go:1] "Drain not completed" controller="machine" reconcileID="1" pods=2`+"\n")
	fault.add("steps/3.log", "\t[ERROR Swap]: swap is on\n")
	d := between(t, control, fault)
	want(t, d.Lines, showLines,
		`4 error kubelet [cp-0 cp-1] 2× Failed to get status: container … on cp-0 at …: certificate has expired pod="coredns-…-…"`,
		`6 fatal etcd [cp-0] 1× discovery failed: no space left`,
		`6 info core [management] 1× Drain not completed pods=2`,
		`60 fatal the trigger [] 1× [ERROR Swap]: swap is on`)
	if first := d.Lines.Found[0].First; first.File != "fault/nodes/cp-0/kubelet.log" || first.Line != 4 {
		t.Errorf("the first is at %v", first)
	}
}

// spelled is a word of its own for each number.
func spelled(n int) string {
	return strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprint(n))
}

func TestAFloodOfOneProgramLeavesRoomForAnotherAndSaysWhatItCut(t *testing.T) {
	control, fault := newArms()
	fault.add("steps/3.log", "it gives up\n")
	for i := range 2 * mostKinds {
		fault.log("cp-0", 1, "E", spelled(i))
	}
	lines := between(t, control, fault).Lines
	leads := slices.DeleteFunc(slices.Clone(lines.Found), func(l Lines) bool { return !l.Leads })
	if len(lines.Found) != mostLines || len(leads) != leadingOfOne+1 || leads[leadingOfOne].Text != "it gives up" {
		t.Errorf("%d were found, and these lead: %+v", len(lines.Found), leads)
	}
	if lines.More == 0 || len(lines.Gaps) != 1 || !strings.Contains(lines.Gaps[0], "were not compared") {
		t.Errorf("%d more, and %q", lines.More, lines.Gaps)
	}
}

func TestALineThatSaysWhyLeadsBeforeThoseOfClientsThatTimeOut(t *testing.T) {
	control, fault := newArms()
	for i := range leadingOfOne {
		fault.log("cp-0", 1, "E", spelled(i)+": context deadline exceeded")
	}
	for at := range 5 {
		fault.log("cp-0", float64(10+10*at), "I", "waiting for a member to be promoted")
	}
	fault.log("cp-0", 60, "E", "no space left on device")
	leads := func(l Lines) string { return fmt.Sprint(l.Leads, " ", l.Text) }
	want(t, between(t, control, fault).Lines, leads, "true a: context deadline exceeded", "false b: context deadline exceeded",
		"false c: context deadline exceeded", "true waiting for a member to be promoted", "true no space left on device")
}

func TestLogsThatTheControlLacksAreNoSignOfSameness(t *testing.T) {
	control, fault := newArms()
	control.record.Uncollected = []string{"nodes/cp-1/pods: it hung"}
	want(t, between(t, control, fault).Lines, showLines, "gap: the control could not collect nodes/cp-1/pods")

	fault.log("cp-0", 1, "E", "new")
	delete(control.files, "control/nodes/cp-0/kubelet.log")
	want(t, between(t, control, fault).Lines, showLines, "gap: the control has no logs of its nodes")
}

func FuzzAnyLineCanBeCompared(f *testing.F) {
	for _, line := range []string{"", `E0501 13:00:06.000000 1 a.go:1] "a" err="b: c"`, `{"msg":"\`, `time="x" level=error msg="`, "X0501 13:00:06.000000] ", "\xff\""} {
		f.Add(line)
	}
	s := &side{}
	s.names = s.commonNames()
	f.Fuzz(func(t *testing.T, line string) {
		if m := parse(line); !strings.HasPrefix(m.kind(), m.level.String()) || len(abridge(s.plain(m.String()))) > 500 {
			t.Errorf("%q gives %+v", line, m)
		}
	})
}

func TestLogsThatTheControlHasOnlyInPartAreNamed(t *testing.T) {
	control, fault := newArms()
	const pods = "nodes/cp-0/pods/"
	for range 2 {
		control.event(-60, evidence.Event{Source: evidence.FromCRI, Node: "cp-0", Container: &evidence.ContainerChange{Name: "etcd"}})
	}
	control.add(pods+"etcd_1/etcd/1.log", "")
	control.addJSON(pods+evidence.DroppedFile, []evidence.Dropped{{Container: "kube-apiserver"}})
	fault.add(pods+"etcd_1/etcd/0.log", fault.at(1).Format(time.RFC3339)+" stderr F new\n")
	want(t, between(t, control, fault).Lines, showLines, "1 info etcd [cp-0] 1× new",
		"gap: the control dropped some logs of kube-apiserver for their size", "gap: the control lacks logs of etcd, which may have had some of these lines")
}

func TestTheJournalStandsInForAServicesLogThatWasCut(t *testing.T) {
	control, fault := newArms()
	const kubelet = "nodes/cp-0/kubelet.log"
	for _, f := range []*fake{control, fault} {
		f.log("cp-0", 1, "E", "in both")
		f.add("nodes/cp-0/journal.log", string(f.files[f.name+"/"+kubelet].Data))
	}
	file := control.files["control/"+kubelet]
	file.Data, control.record.Uncollected = file.Data[:20], []string{kubelet + ": it hung"}
	want(t, between(t, control, fault).Lines, showLines)
}

func TestAnEventCountsFromWhenItFirstCame(t *testing.T) {
	control, fault := newArms()
	fault.record.Steps[2].Start = fault.at(-4.5)
	for reason, first := range map[string]float64{"Before": -30, "AtOnce": -5, "Later": 10} {
		fault.add(evidence.EventsFile, fmt.Sprintf("---\n{reason: %s, firstTimestamp: %s, lastTimestamp: %s}\n",
			reason, fault.at(first).Format(time.RFC3339), fault.at(50).Format(time.RFC3339)))
	}
	show := func(l Lines) string { return fmt.Sprintf("%.1f %s", l.At, strings.Fields(l.Text)[0]) }
	want(t, between(t, control, fault).Lines, show, "-4.5 AtOnce", "10.0 Later")

	tooLarge := strings.Repeat("\n", maxWhole)
	control.add(evidence.EventsFile, tooLarge)
	want(t, between(t, control, fault).Lines, show, "gap: resources/events.yaml of the control is too large, or cannot be read")
	fault.add(evidence.EventsFile, tooLarge)
	want(t, between(t, control, fault).Lines, show, "gap: resources/events.yaml of the fault arm is too large, or cannot be read")
}

func TestLinesThatMatchedOrThatLastLeadBeforeErrorsThatPass(t *testing.T) {
	control, fault := newArms()
	fault.log("cp-0", 40, "I", "matched: context deadline exceeded")
	fault.matched = []verdict.Place{{File: "fault/nodes/cp-0/kubelet.log", Line: 2}}
	fault.log("cp-0", 1, "E", "once")
	fault.log("cp-0", 2, "E", "once more")
	for at := range 3 {
		fault.log("cp-0", float64(3+8*at), "W", "passes")
		fault.log("cp-0", float64(30+12*at), "W", "lasts")
	}
	show := func(l Lines) string { return fmt.Sprint(l.Leads, l.Matched, l.Lasts, " ", l.Text) }
	want(t, between(t, control, fault).Lines, show, "true false false once", "false false false once more", "false false false passes",
		"true false true lasts", "true true false matched: context deadline exceeded")
}
