package difference

import (
	"fmt"
	"strings"
	"testing"

	"github.com/relapse/relapse/internal/evidence"
)

func showChange(c Change) string {
	return fmt.Sprintf("%s (%s) %q %q", c.Name, [...]string{"fault", "control", "both"}[c.rank()], c.Lost, c.Gained)
}

func TestManifestsDifferOnlyInWhatIsNotTheClustersOwn(t *testing.T) {
	control, fault := newArms()
	control.add("nodes/cp-0/manifests/etcd.yaml", "- --listen=https://10.1.0.2:2379\n")
	fault.add("nodes/cp-0/manifests/etcd.yaml", "- --listen=https://10.7.0.2:2379\n")
	want(t, between(t, control, fault).Files, showChange)

	control.add("nodes/cp-0/manifests/etcd.yaml", "port: 1\nimage: etcd:3.6.5-0\n")
	fault.add("nodes/cp-0/manifests/etcd.yaml", "image: etcd:3.6.4-0\n")
	control.add("nodes/cp-0/manifests/kube-apiserver.yaml", "a")
	fault.add("nodes/cp-0/manifests/etcd.yaml.bak", "")
	fault.add("nodes/cp-1/manifests/etcd.yaml", "")
	want(t, between(t, control, fault).Files, showChange,
		"cp-0: manifests/etcd.yaml.bak (fault) [] []",
		"cp-0: manifests/kube-apiserver.yaml (control) [] []",
		`cp-0: manifests/etcd.yaml (both) ["image: etcd:3.6.5-0" "port: 1"] ["image: etcd:3.6.4-0"]`,
		"gap: only one arm has manifests of cp-1")
}

func TestObjectsAreMatchedByWhatTheyAreInBothArms(t *testing.T) {
	control, fault := newArms()
	const pod = "- {kind: Pod, metadata: {name: %s, namespace: default, resourceVersion: '%d'}, status: {startTime: '%s', conditions: [{type: Ready, status: '%s'}]}}\n"
	control.add("resources/pods.yaml", fmt.Sprintf(pod, "web-66bc5c9577-jc4bx", 1, "2026-05-01T12:00:00Z", "True")+fmt.Sprintf(pod, "relapse-control-7d7d96487d-whp9v", 1, "", "True"))
	fault.add("resources/pods.yaml", fmt.Sprintf(pod, "web-674b8bbfcf-9l6kf", 2, "2026-05-01T13:00:00Z", "True")+fmt.Sprintf(pod, "web-674b8bbfcf-cl7l4", 3, "2026-05-01T13:00:00Z", "False"))
	for f, object := range map[*fake]string{control: control.cluster + "-cp-abcde", fault: fault.cluster + "-cp-uvxyz"} {
		machines := &evidence.ControlPlane{Pool: evidence.Pool{Machines: []evidence.Machine{{Name: "cp-3", Object: object, Phase: "Running"}}}}
		f.event(1, evidence.Event{Source: evidence.FromMachines, ControlPlane: machines})
		f.add(evidence.ObjectsFile, fmt.Sprintf("---\nkind: Machine\nmetadata: {name: %s, namespace: %s}\nspec: {version: %s}\n", object, f.cluster, f.name))
	}
	want(t, between(t, control, fault).Objects, showChange,
		`Machine cp-3 (both) ["spec.version: control"] ["spec.version: fault"]`,
		`Pod default/web-…-… (both) [] ["status.conditions[Ready]: False"]`)
}

func TestObjectsThatTheAPIDidNotGiveAreNotCalledGone(t *testing.T) {
	control, fault := newArms()
	control.add("resources/nodes.yaml", "items: [{kind: Node, metadata: {name: a}}]\n")
	fault.add("resources/nodes.yaml", "")
	fault.record.Uncollected = []string{"resources/pods.yaml: connection refused"}
	want(t, between(t, control, fault).Objects, showChange,
		"gap: resources/nodes.yaml of the fault arm is empty", "gap: resources/pods.yaml of the fault arm was not collected")
}

func TestAFileOfTheSignatureIsComparedOnlyIfBothArmsKnowIt(t *testing.T) {
	control, fault := newArms()
	control.record.Files, fault.record.Files = map[string]evidence.Probe[bool]{}, map[string]evidence.Probe[bool]{}
	for file, inControl := range map[string]evidence.Probe[bool]{"cut": {Value: true}, "new": {}, "unseen": {Error: "no answer"}} {
		name := evidence.FileOf("cp-0", "/"+file)
		control.record.Files[name], fault.record.Files[name] = inControl, evidence.Probe[bool]{Value: true}
		fault.add(name, "a\n")
	}
	control.add("files/cp-0/cut", "")
	control.record.Uncollected = []string{"files/cp-0/cut: it hung"}
	want(t, between(t, control, fault).Files, showChange,
		"cp-0: /new (fault) [] []", "gap: cp-0: /cut was not collected in both arms", "gap: cp-0: /unseen was not collected in both arms")
}

func TestEachClustersOwnCertificateIsNoDifference(t *testing.T) {
	control, fault := newArms()
	for _, f := range []*fake{control, fault} {
		f.add("resources/configmaps.yaml", `{kind: ConfigMap, data: {ca: "-----BEGIN CERTIFICATE-----\n[redacted]\n`+f.name+`\n-----END CERTIFICATE-----\n"}}`)
	}
	want(t, between(t, control, fault).Objects, showChange)
}

func TestASmallFileCannotBecomeAHugeComparison(t *testing.T) {
	control, fault := newArms()
	const key = 250
	for _, f := range []*fake{control, fault} {
		f.add("resources/configmaps.yaml", "{kind: ConfigMap, data: {"+strings.Repeat("k", key)+`: "`+strings.Repeat(`a\n`, maxFlat/key)+`"}}`)
	}
	want(t, between(t, control, fault).Objects, showChange, "gap: resources/configmaps.yaml of the control has too many fields")
}

func TestALeasesHolderLosesItsID(t *testing.T) {
	s := &side{}
	s.names = s.commonNames()
	if got := s.plain("cp-0_b781974d-8195-4504-89dc-091e792f4e08"); got != "cp-0_…" {
		t.Errorf("got %q", got)
	}
}
