package scenario

import (
	"slices"
	"strings"
	"testing"
)

const rehearsal = `apiVersion: relapse/v1
kind: Rehearsal
name: prod
cluster:
  kubernetes: v1.32.3
  upgradeTo: v1.34.3
arrange:
  - apply: {files: [k8s]}
verify:
  - {id: smoke, command: {node: cp-0, run: ./smoke.sh}}
`

func TestARehearsalGoesOneMinorAtATime(t *testing.T) {
	s, err := Parse("r.yaml", []byte(rehearsal))
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ from, to, want string }{
		{"", "", "v1.32.3 v1.33.4 v1.34.3"}, {"1.33.9", "", "v1.33.9 v1.34.3"}, {"v1.31.4", "", "v1.31.4 v1.32.3 v1.33.4 v1.34.3"},
		{"", "v1.32.5", "v1.32.3 v1.32.5"}, {"", "v1.33.1, v1.34.0", "v1.32.3 v1.33.1 v1.34.0"},
	} {
		plan, err := s.Plans[0].WithVersions(test.from, test.to)
		if err != nil {
			t.Fatal(err)
		}
		saved, err := plan.AsSaved()
		if got := strings.Join(plan.Releases(), " "); err != nil || got != test.want || saved.Describe() != plan.Describe() {
			t.Errorf("%+v: got %s, and saved %v\n%s", test, got, err, saved.Describe())
		}
		for i, step := range plan.Steps() {
			if step.Number != i+1 {
				t.Errorf("%+v: step %d has the number %d", test, i+1, step.Number)
			}
		}
		if len(plan.Before) != 1 || len(plan.After) != 1 || !slices.Equal(plan.Arms(), []string{"rehearsal"}) {
			t.Errorf("got %s", plan.Describe())
		}
	}
}

func TestRefusesBadRehearsals(t *testing.T) {
	const to = "upgradeTo: v1.34.3"
	for _, e := range []edit{
		{to, "workers: 1", "1: cluster.upgradeTo is missing; give the release to upgrade to, such as v1.34.3"},
		{to, "upgradeTo: [v1.34.3, v1.33.4]", "6: the upgrade from v1.34.3 to v1.33.4 goes down"},
		{to, "upgradeTo: v1.99.0", "6: the way from v1.32.3 to v1.99.0 has more than the limit of 10 hops"},
		{to, "upgradeTo: [v1.33.4, v1.34.3]\ntrigger: [{drain: {node: cp-0}}]", "6: only a rehearsal without a trigger takes a list for upgradeTo; give each upgrade its own to"},
		{to, to + "\n  files: [{from: a, to: /a, nodes: worker-0}]", `7: unknown node "worker-0" (valid: cp-0)`},
		{to, to + "\n  files: [{from: a, to: /a, mode: rw}]", `7: mode "rw" must be three octal digits, such as 0600`},
		{to, to + "\n  cni: https://example.com/cni.yaml", "7: cni is a URL: download it, and give its path"},
		{to, to + "\n  spares: 1\n  etcd: external", "8: an external etcd has one member on each of the 1 control planes and no static pod, so there can be no spares and no patch of etcd"},
		{to, to + "\n  provider: capd\n  clusterAPI: v1.14.2\n  cni: a.yaml", "9: Cluster API sets the nodes up, so provider capd cannot have cni"},
		{"command: {node: cp-0, run: ./smoke.sh}", "stopNode: {node: cp-0}", "10: verify runs twice and only looks, so stopNode belongs in arrange or trigger"},
		{"{files: [k8s]}", "{files: []}", "8: files must not be empty"},
	} {
		_, err := Parse("r.yaml", []byte(strings.Replace(rehearsal, e.old, e.new, 1)))
		refused(t, err, "r.yaml:"+e.want)
	}
}
