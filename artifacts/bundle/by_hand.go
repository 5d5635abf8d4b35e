package bundle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/kubeadm"
	"github.com/relapse/relapse/internal/markdown"
	"github.com/relapse/relapse/internal/scenario"
	"github.com/relapse/relapse/internal/steps"
)

// byHand takes a reader from an empty directory to the failure.
func (m *document) byHand() {
	r, list := m.recipe, m.recipe.provoke()
	m.makeCluster()
	all := slices.Concat(list, r.remedy())
	if r.terminal.onNode {
		m.Say("**Enter the node** with `%s && docker exec -it %s bash`, and paste all that follows into that shell. Begin with this:", madeHere, clusterOf(r.Shell).container("cp-0"))
	} else {
		m.Say("**Stay in that directory**, and paste all that follows into one bash. Begin with this:")
	}
	m.shell(r.firstBlock(all))
	if names := r.secrets(textOf(all)); len(names) > 0 {
		m.Say("Secrets were masked. Export each of these with a value of your own: `%s`.", strings.Join(names, "`, `"))
	}
	m.instruct(list)
	if left := slices.DeleteFunc(slices.Concat(r.Plan.Trigger, r.Plan.After), r.wasReached); len(left) > 0 {
		m.Say("The run stopped there, before this: %s.", sentence(strings.Join(scenario.Each(left, r.title), "; ")))
	}
	inBackground := slices.ContainsFunc(list, func(each instruction) bool { return each.beside && each.step.Number == 0 })
	m.Say("To clean up, %srun `%s && kind delete clusters %s` in that directory on the host.", scenario.Either(inBackground, "end the background job with `kill %%` if it still waits, and ", ""),
		madeHere, kindName+scenario.Either(r.Plan.Cluster.Managed(), " "+steps.ClusterName, ""))
	var inArchive string
	if names := slices.Sorted(maps.Keys(r.scripts())); len(names) > 0 {
		inArchive = " The archive has " + scenario.Either(len(names) == 2, "the commands", "some of the commands") + " as `" + strings.Join(names, "` and `") + "`."
	}
	taken := "It took the same steps with its own code, on the builds that are listed under Versions."
	if m.shown.Result.Tested().Verdict.Void() || !m.began(evidence.InTrigger) {
		taken = "**The run that is shown may not have taken all of these steps.**"
	}
	m.Say("relapse wrote these commands from the scenario, and did not run them in this form. %s%s", taken, inArchive)
}

func (m *document) makeCluster() {
	c := clusterOf(m.recipe.Shell)
	tools := scenario.Either(c.Managed(), "Docker, [kind](https://kind.sigs.k8s.io), kubectl and jq", "Docker and [kind](https://kind.sigs.k8s.io)")
	m.Say("**Make the cluster:** %s. Paste this into bash, in an empty directory on a Linux host with %s%s.", describe(c.Cluster), tools, hostNeeds(c.Plan.Needs))
	m.shell(strictly(c.commands()))
	if rows := c.timers(); len(rows) > 0 {
		table := "| Changed for this run | Value | Default |\n|---|---|---|"
		for _, row := range rows {
			table += fmt.Sprintf("\n| %s | %s | %s |", row[0], row[1], row[2])
		}
		m.Say("%s", table)
	}
	for _, patch := range c.Cluster.Patches {
		// YAML's blocks cannot be read on one line.
		flow, err := yaml.YAMLToJSON([]byte(patch.YAML))
		m.Say("A patch changes %s: %s", markdown.Prose(patch.Target), markdown.Code(scenario.Either(err == nil, string(flow), patch.YAML)))
	}
	if gaps := append(c.gaps(), m.ownBuilds()...); len(gaps) > 0 {
		m.Say("**The run's cluster also had this, which those commands leave out:**")
		m.Fenced("text", strings.Join(gaps, "\n"))
	}
	if replaced := m.shown.Result.Replaced; len(replaced) > 0 {
		m.Say("These of the reporter's settings could not apply, and were replaced:")
		m.Fenced("text", strings.Join(scenario.Each(replaced, kubeadm.Replacement.String), "\n"))
	}
}

func (m *document) ownBuilds() (builds []string) {
	for _, c := range m.shown.Saved.Components {
		if c.Replaces != "" {
			builds = append(builds, fmt.Sprintf("the reporter's build of %s, in place of that of %s: %s", c.Name, c.Replaces, c.Digest))
		}
	}
	return builds
}

func describe(c scenario.Cluster) string {
	parts := []string{scenario.Plural(int64(c.ControlPlanes), "control plane")}
	if c.Workers > 0 {
		parts = append(parts, scenario.Plural(int64(c.Workers), "worker"))
	}
	if c.Spares > 0 {
		parts = append(parts, scenario.Plural(int64(c.Spares), "spare node"))
	}
	text := strings.Join(parts, " and ") + " at " + markdown.Prose(c.Kubernetes.String()) + scenario.Either(c.DualStack, ", dual stack", "")
	if c.Managed() {
		text += ", made by Cluster API " + markdown.Prose(c.ClusterAPI.String()) + scenario.Either(c.SelfHosted, " and then managing itself", "")
	}
	if len(c.NodeNames()) > 1 {
		text += ". The steps count the nodes from cp-0, in the order in which they are made"
	}
	return text
}

func hostNeeds(needs scenario.Needs) (text string) {
	for _, feature := range needs.Features {
		text += map[string]string{"ipv6": ", and with IPv6", "cgroup-v1": ", on cgroup v1", "cgroup-v2": ", on cgroup v2"}[feature]
	}
	return text
}

func (m *document) instruct(list []instruction) {
	for _, each := range list {
		text := sentence(capital(each.title)) + "."
		if label := each.label(); label != "" {
			text = "**" + label + "** " + text
		}
		if each.beside && each.step.Number > 0 {
			text += " This happens while the trigger runs" + scenario.Either(each.text == "", ".", ", so use a second shell that has begun in the same way.")
		}
		if each.text == "" {
			text += " **The shell has no short way to do this.** Do it by other means, or use relapse."
		}
		if failed := m.recipe.failed; failed.Number > 0 && failed.Number == each.step.Number {
			text += " **This is the step that fails.** " + howLong(failed)
		}
		if m.Say("%s", text); each.text != "" {
			m.shell(each.text)
		}
	}
}

func howLong(failed evidence.Step) string {
	took := scenario.Short(time.Duration(failed.Seconds) * time.Second)
	switch {
	case len(failed.Failures) > 0:
		return fmt.Sprintf("It failed %d times, in %s.", len(failed.Failures)+1, took)
	case strings.Contains(failed.Error, "within its deadline"):
		return "It had not ended after " + took + "."
	case failed.Seconds < 1:
		return "It failed at once."
	}
	return "It took " + took + "."
}
