package steps

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

// When waits for a step's when. It is empty where the shell has no short way, as for a moment.
func (s Shell) When(step scenario.Step) []Block {
	condition, err := scenario.Bind(step.When, s.pick(step))
	if err != nil {
		return nil
	}
	if place, test := s.quoterOf(step).test(condition); test != "" {
		return s.sayable(until(place, test))
	}
	return nil
}

// Since is the variable that has the time from which a step's wait reads a log.
func Since(step scenario.Step) string { return fmt.Sprint("SINCE_", step.Number) }

// OutputOf is the file that has to get a step's output, if a when waits for a line of it.
func OutputOf(step scenario.Step) string { return fmt.Sprintf("step-%d.log", step.Number) }

func until(place, test string) []Block {
	return []Block{{Place: place, Text: "until " + test + "; do sleep 0.2; done"}}
}

// test is a command that succeeds once a condition is met, or empty.
func (q *quoter) test(condition scenario.Condition) (place, test string) {
	say := func(format string, words ...string) string { return q.on("", format, words...)[0].Text }
	switch c := condition.(type) {
	case scenario.LogCondition:
		since := `"$` + Since(q.step) + `"`
		if c.Node == release.Management && slices.Contains(release.Managers(), c.Container) {
			namespace, _ := release.ManagerLease(c.Container)
			return OnHost, say(`kubectl -n %s logs -l control-plane=controller-manager --tail -1 --since-time `+since, namespace) + q.matching(c.Matches, c.Times)
		} else if c.Service != "" {
			return c.Node, say(`service_log %s `+since, c.Service) + q.matching(c.Matches, c.Times)
		}
		return c.Node, say(`container_log %s `+since, c.Container) + q.matching(c.Matches, c.Times)
	case scenario.OutputCondition:
		return Anywhere, "cat " + OutputOf(q.Plan.StepWithID(c.Step)) + " 2>/dev/null" + q.matching(c.Matches, 1)
	case scenario.FieldCondition:
		object := "node " + nameOf(c.Node)
		if c.Node == "" {
			object = say("-n %s %s", c.Namespace, c.Object)
		}
		return AnyControlPlane, "value=$(kubectl get " + object + say(` -o %s) && [ "$value" = %s ]`, "jsonpath={"+c.Path+"}", c.Equals)
	case scenario.EtcdCondition:
		return etcdTest(c)
	case scenario.MachinesCondition:
		return OnHost, machinesTest(c)
	case scenario.StatusCondition:
		object := scenario.Either(c.Node == "", theControlPlane, machineOf(c.Node))
		get := func(field string) string {
			return "kubectl get " + object + say(" -o %s", fmt.Sprintf(`jsonpath={.status.conditions[?(@.type=="%s")].%s}`, c.Type, field))
		}
		tests := []string{`[ "$(` + get("status") + `)" = ` + c.Status + ` ]`}
		if c.Reason != "" {
			tests = append(tests, `[ "$(`+get("reason")+say(`)" = %s ]`, c.Reason))
		}
		if c.Matches != nil {
			tests = append(tests, get("message")+q.matching(c.Matches, 1))
		}
		return OnHost, strings.Join(tests, " &&\n  ")
	}
	return "", ""
}

func (q *quoter) matching(pattern *regexp.Regexp, times int) string {
	if q.In(pattern.String()) {
		return unsayable
	}
	return q.on("", " | has_lines %s %s", fmt.Sprint(times), toPerl(pattern).text)[0].Text
}

// etcdTest reads etcdctl's columns: a member's last says whether it is a learner, and a status has that after "is leader".
func etcdTest(c scenario.EtcdCondition) (place, test string) {
	var tests []string
	if place = AnyControlPlane; c.Leader != "" {
		place, tests = c.Leader, append(tests, `etcdctl endpoint status | grep ', true, false, '`)
	}
	if c.Members != 0 {
		tests = append(tests, fmt.Sprintf(`[ "$(etcdctl member list | grep -c 'false$')" = %d ]`, c.Members))
	}
	return place, strings.Join(tests, " && ")
}

func machinesTest(c scenario.MachinesCondition) string {
	var tests []string
	if c.Count != 0 {
		tests = append(tests, fmt.Sprintf(`[ "$(kubectl get machines -l cluster.x-k8s.io/control-plane -o name | wc -l)" -eq %d ]`, c.Count))
	}
	if c.Deleting != "" {
		tests = append(tests, `[ -n "$(kubectl get `+machineOf(c.Deleting)+` -o 'jsonpath={.metadata.deletionTimestamp}')" ]`)
	}
	if c.Gone != "" {
		tests = append(tests, `left=$(kubectl get `+machineOf(c.Gone)+` --ignore-not-found) && [ -z "$left" ]`)
	}
	return strings.Join(tests, " && ")
}

func machineOf(node string) string { return "machine " + nameOf(node) }
