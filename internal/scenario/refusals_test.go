package scenario

import (
	"fmt"
	"strings"
	"testing"
)

// edit is one change to a sample, and the line and cause of the refusal that it brings.
type edit struct{ old, new, want string }

func refuseEach(t *testing.T, name string, edits []edit) {
	for _, e := range edits {
		t.Run(e.want, func(t *testing.T) {
			_, err := Parse("s.yaml", []byte(sample(t, name, e.old, e.new)))
			refused(t, err, "s.yaml:"+e.want)
		})
	}
}

func TestRefusesBadYAML(t *testing.T) {
	refuseEach(t, "minimal", []edit{
		{"    kubeadmUpgrade", "\tkubeadmUpgrade", `13: a tab is used to indent; YAML allows only spaces`},
		{"  - copyFile", "\t- copyFile", `10: a tab is used to indent; YAML allows only spaces`},
		{"apiVersion", "\tapiVersion", `1: a tab is used to indent; YAML allows only spaces`},
		{"apiVersion: ", "apiVersion:\u00a0", `1: a no-break space (U+00A0) follows a colon; YAML needs a plain space`},
		{"name: ", "name:\u00a0", `3: a no-break space (U+00A0) follows a colon; YAML needs a plain space`},
		{"  - runningImage", " - runningImage", `16: invalid YAML: did not find expected key`},
		{"controlPlanes: 1}", "controlPlanes: 1", `7: invalid YAML: did not find expected ',' or '}'`},
		{"A copy", "Note: a copy", `4: invalid YAML: mapping values are not allowed in this context`},
		{"A copy", "A \xff copy", `4: invalid YAML: invalid leading UTF-8 octet`},
		{"arrange: []", "arrange: *steps", `8: invalid YAML: an alias has no anchor; if the * begins a value, put that in quotes`},
		{"arrange: []", "name: again", `8: duplicate key "name", first given on line 3`},
		{"arrange: []", "<<: text", `8: << merges mappings, not "text"`},
		{"arrange: []", "[a]: b", `8: a key must be a name, not a list`},
		{"arrange: []", "---\narrange: []", `9: a second YAML document starts here; a file holds one scenario`},
	})
}

func TestRefusesBadFields(t *testing.T) {
	refuseEach(t, "minimal", []edit{
		{"relapse/v1", "relapse/v2", `1: unknown apiVersion "relapse/v2"; did you mean "relapse/v1"? (valid: relapse/v1)`},
		{"kind: Scenario\n", "", `1: a scenario needs the field "kind"`},
		{"manifest-backup", "My_Bug", `3: name "My_Bug" must be a DNS label: up to 63 of a-z, 0-9 and inner hyphens`},
		{"manifest-backup", "all", `3: name "all" is reserved for selectors`},
		{"manifest-backup", "", `3: name must not be empty`},
		{"manifest-backup", "[a]", `3: name must be a single value, not a list`},
		{"real-cause", "realcause", `6: unknown fidelity "realcause"; did you mean "real-cause"? (valid: real-cause, stand-in, aftermath)`},
		{"provider: kind", "provider: rke2", `7: unknown provider "rke2" (valid: kind, capd)`},
		{"controlPlanes", "controlplane", `7: unknown field "controlplane"; did you mean "controlPlanes"? (valid: provider, clusterAPI, selfHosted, kubernetes, upgradeTo, controlPlanes, workers, spares, ipFamily, leaderElection, keys, versions, patches, disks, kubeadmConfig, files, images, cni, etcd)`},
		{"controlPlanes: 1", "controlPlanes: 2", `7: controlPlanes must be 1, 3 or 5, not 2`},
		{"controlPlanes: 1", "controlPlanes: one", `7: controlPlanes must be a whole number, not "one"`},
		{"kubernetes: v1.33.4, ", "", `7: cluster.kubernetes is missing; give the release to start from, such as v1.33.4`},
		{"arrange: []", "arrange: {}", `8: arrange must be a list, not a mapping`},
		{"arrange: []", "timeouts: {syncFrequency: 30}", `8: syncFrequency 30 has no unit; write 30s or 30m`},
		{"arrange: []", "timeouts: {crashBackOff: 6m}", `8: crashBackOff must be from 1s to 5m`},
		{"arrange: []", "timeouts: {syncFrequency: 0s}", `8: syncFrequency must be positive, not "0s"`},
		{"arrange: []", "timeouts: {syncFrequency: 2 min}", `8: syncFrequency "2 min" is not a duration such as 30s or 1m30s`},
		{"arrange: []", "waive: {api-ready: ' '}", `8: the reason for waiving api-ready must not be empty`},
		{"arrange: []", "waive: {apiready: x}", `8: unknown invariant "apiready"; did you mean "api-ready"? (valid: ` + List(Invariants()) + ")"},
	})
}

func TestRefusesBadSteps(t *testing.T) {
	kinds := List(stepKinds.names())
	refuseEach(t, "minimal", []edit{
		{"copyFile", "copyFiles", `10: unknown step or field "copyFiles"; did you mean "copyFile"? (valid: id, timeout, when, repeat, retries, ` + kinds + ")"},
		{"cp-0", "cp-1", `10: unknown node "cp-1"; did you mean "cp-0"? (valid: cp-0)`},
		{"node: cp-0, ", "", `10: copyFile needs the field "node"`},
		{"from: /etc/kubernetes/manifests/", "from: ", `10: from "etcd.yaml" must be an absolute path`},
		{"from: /etc/kubernetes/manifests/", "from: /a/../", `10: from "/a/../etcd.yaml" is not a clean path; write "/etcd.yaml"`},
		{".bak", "", `10: from and to are the same file, "/etc/kubernetes/manifests/etcd.yaml"`},
		{"- copyFile:", "- waitSettled: #", `9: fault needs at least one step that injects a fault, such as copyFile, stopPod, join or a command with confirm`},
		{"arrange: []", "arrange: [waitSettled]", `8: a step must be a mapping, not "waitSettled"`},
		{"arrange: []", "arrange: [{id: a}]", `8: a step needs one of ` + kinds},
		{"arrange: []", "arrange: [{waitSettled: {}, timeout: 10s}]", `8: quiet (10s) must be less than the step's timeout (10s)`},
		{"arrange: []", "arrange: [{waitSettled: {}, id: upgrade}]", `12: duplicate step id "upgrade", first given on line 8`},
		{"- id: upgrade", "- id: upgrade\n    waitSettled:", `12: a step has both kubeadmUpgrade and waitSettled; give each its own list item`},
		{"{to: v1.34.3}", "{}", `12: kubeadmUpgrade needs a target: give it to, or set cluster.upgradeTo`},
		{"  - id: upgrade\n    kubeadmUpgrade: {to: v1.34.3}\n", "", `11: trigger needs at least one step`},
	})
}

func TestRefusesBadChecks(t *testing.T) {
	const output = "'static Pod hash for component etcd'"
	refuseEach(t, "minimal", []edit{
		{"{id: upgrade", "{id: upgrad", `15: unknown trigger step id "upgrad"; did you mean "upgrade"? (valid: upgrade)`},
		{"fails: true", "fails: yes", `15: fails must be true or false, not "yes"`},
		{", fails: true, output: " + output, "", `15: step needs at least one of fails, output, takesAtLeast, exitCode`},
		{output, "'etcd|'", `15: output "etcd|" matches the empty string, so it could never miss`},
		{output, "'(etcd'", "15: output is not an RE2 pattern: missing closing ): `(etcd`"},
		{output, `"etcd\n"`, `15: output holds a line break, but is matched against one line at a time`},
		{output, strings.Repeat("a", 1001), `15: output is longer than the limit of 1000 bytes`},
		{", unchanged: true", "", `16: runningImage needs the field "unchanged"`},
		{"runningImage", "runningImages", `16: unknown check "runningImages"; did you mean "runningImage"? (valid: ` + List(checkKinds.names()) + ")"},
	})
}

func TestRefusesBadVersions(t *testing.T) {
	refuseEach(t, "minimal", []edit{
		{"v1.33.4", "1.30", `7: kubernetes: "1.30" is not a full release such as v1.33.4`},
		{"v1.33.4", "v1.22.9", `7: v1.22.9 is too old; Kubernetes 1.23 or later is needed`},
		{"v1.34.3", "v1.35.0", `13: the upgrade from v1.33.4 to v1.35.0 skips a minor release; go through 1.34 first`},
		{"v1.34.3", "v1.33.3", `13: the upgrade from v1.33.4 to v1.33.3 goes down`},
		{"v1.34.3", "v1.33.4", `13: the upgrade to v1.33.4 stays on the release it starts from`},
		{"- kubeadmUpgrade: {to: v1.34.3}", "- kubeadmUpgrade: {to: v1.34.2}", `19: the upgrade from v1.34.3 to v1.34.2 goes down`},
		{"arrange: []", "arrange: [{kubeadmUpgrade: {to: v1.34.3}}]", `13: the upgrade to v1.34.3 stays on the release it starts from`},
	})
}

func TestRefusesBadCases(t *testing.T) {
	refuseEach(t, "cases", []edit{
		{"v1.33.4, upgradeTo: v1.34.3", "v1.29.0, upgradeTo: v1.30.0", `10: case old: timeouts.upgradeManifests needs every target to be v1.31.0 or later; kubeadm v1.30.0 has a fixed 5m` +
			"\ns.yaml:35: case fixed: the upgrade from v1.29.0 to v1.34.9 skips a minor release; go through 1.30 first"},
		{"name: fixed", "name: old", `31: duplicate case "old", first given on line 30`},
		{"name: fixed", "name: all", `31: name "all" is reserved for selectors`},
		{"name: old", "summary: x", `30: a case needs the field "name"`},
		{"not-reproduced", "held", `33: unknown expect "held" (valid: reproduced, not-reproduced)`},
		{"v1.34.9", "v1.35.0", `35: case fixed: the upgrade from v1.33.4 to v1.35.0 skips a minor release; go through 1.34 first`},
		{"arrange: []", "signature: []", `37: case fixed: signature needs at least one check`},
		{"arrange: []", "trigger: [{kubeadmUpgrade: {}}]", `21: case fixed: unknown trigger step id "upgrade" (valid: none)`},
		{"  - name: old\n", strings.Repeat("  - name: old\n", 100), `29: 101 cases are over the limit of 100`},
	})
}

func TestRefusesWholeFiles(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 20 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	const (
		empty = "1: the file is empty; a scenario starts with apiVersion: relapse/v1"
		deep  = "1: nesting is deeper than the limit of 32 levels"
	)
	for name, test := range map[string]struct{ text, want string }{
		"empty":         {"", empty},
		"only comments": {"---\n# nothing\n", empty},
		"a list":        {"- a", "1: a scenario must be a mapping, not a list"},
		"large":         {strings.Repeat("#", maxBytes+1), "1: the file is larger than the limit of 1 MB"},
		"alias bomb":    {bomb, "1: with its aliases expanded, the file is over the limit of 20000 values"},
		"text bomb":     {"[&a " + strings.Repeat("x", maxBytes/2) + ", *a, *a]", "1: with its aliases expanded, the file is over the limit of 1 MB"},
		"alias cycle":   {"&a {<<: *a}", deep},
		"deep":          {strings.Repeat("[", 33) + strings.Repeat("]", 33), deep},
		"very deep":     {strings.Repeat("[", 20000), deep},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse("s.yaml", []byte(test.text))
			refused(t, err, "s.yaml:"+test.want)
		})
	}
}

func TestRefusesAnInitAfterAnUpgrade(t *testing.T) {
	refuseEach(t, "minimal", []edit{
		{"  - kubeadmUpgrade: {to: v1.34.3}", "  - kubeadmInit: {}", "19: kubeadmInit cannot follow kubeadmUpgrade, as it takes the configuration that the cluster was made with"},
	})
}
