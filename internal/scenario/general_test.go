package scenario

import (
	"strings"
	"testing"
)

func TestACommandIsAFaultOnlyWithAProbe(t *testing.T) {
	for text, want := range map[string]bool{`command: {node: cp-0, run: a}`: false, `command: {node: cp-0, run: a, confirm: b}`: true} {
		equal(t, mustParse(t, inRemedy(t, text)).Plans[0].Remedy[0].Fault, want)
	}
}

func TestAStepSaysHowOftenItIsRepeated(t *testing.T) {
	equal(t, mustParse(t, inRemedy(t, `{restartNode: {node: cp-0}, repeat: 3}`)).Plans[0].Remedy[0].Does(), "restart the node cp-0, 3 times")
}

func TestRefusesBadGeneralStepsAndChecks(t *testing.T) {
	for text, want := range map[string]string{
		inRemedy(t, `command: {node: cp-0, run: a, undo: b}`):                                  "undo needs confirm",
		inRemedy(t, `command: {node: cp-0, run: a, capture: old}`):                             "in capitals",
		inRemedy(t, `command: {node: cp-0, run: a, capture: BASH_ENV}`):                        "would replace a variable",
		inRemedy(t, `command: {node: cp-0, run: `+strings.Repeat("a", maxScript+1)+`}`):        "limit of 64Ki",
		inRemedy(t, "{id: a, command: {node: cp-0, run: a, confirm: b}}\n  - heal: {step: a}"): "has no undo",
		inRemedy(t, `apply: {objects: []}`):                                                    "at least one",
		inRemedy(t, `apply: {objects: [null]}`):                                                "must not be empty",
		inRemedy(t, `apply: {objects: [{kind: Pod, metadata: {name: a}}]}`):                    "needs apiVersion, kind and metadata.name",
		inRemedy(t, `{kubeadmUpgrade: {}, repeat: 2}`):                                         "repeat is only for",
		inRemedy(t, `{command: {node: cp-0, run: a, confirm: b}, repeat: 2}`):                  "repeat is only for",
		inSignature(t, `step: {id: upgrade, exitCode: 1}`):                                     "only for a command",
		inSignature(t, `field: {object: Secret/a, path: .a, equals: b}`):                       "would write a Secret",
		inRemedy(t, `{drain: {node: cp-0}, repeat: 0}`):                                        "repeat",
		inSignature(t, `step: {id: upgrade, fails: true, exitCode: 0}`):                        "contradicts fails",
		inSignature(t, `file: {node: cp-0, path: /a, never: true}`):                            "write exists: false",
		inSignature(t, `file: {node: cp-0, path: /a, exists: false, matches: a}`):              "has no line to match",
		inSignature(t, `field: {node: etcd-leader, path: .a, equals: b}`):                      "not the role etcd-leader",
		inSignature(t, `crashLoop: {node: cp-0, container: etcd, times: 1}`):                   "times",
	} {
		if _, err := Parse("file", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
