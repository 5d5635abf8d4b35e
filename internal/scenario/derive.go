package scenario

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"
)

// ExploreRetries is how often an exploration takes an operation again that has failed. KCP tries again by itself, so
// a rollout is only waited for once more.
const ExploreRetries = 3

// quickTimers make the waits of an operation that has gone wrong short. The first set is for an upgrade, by a kubeadm that has its timers.
var quickTimers = []string{
	"{upgradeManifests: 90s, etcdAPICall: 3s, fileCheckFrequency: 1s, syncFrequency: 2s, apiRequest: 3s, crashBackOff: 2s}",
	"{fileCheckFrequency: 1s, syncFrequency: 2s, apiRequest: 3s, crashBackOff: 2s}",
}

var rolloutTimers = []string{"{startupProbe: 1s, apiRequest: 5s, crashBackOff: 2s}"}

// Sound returns the rehearsal that an exploration of a plan starts from: its cluster, arrange and trigger, with an id on
// each step of the trigger and retries on those that have moments. A plan that changes no timer gets short ones.
func (p Plan) Sound() (sound Plan, err error) {
	if !slices.ContainsFunc(p.Trigger, Step.HasMoments) {
		return p, fmt.Errorf("%s has nothing to explore: its trigger needs a kubeadmUpgrade, a join, a reset or a rollout", p.ID())
	} else if err := p.Cluster.CanHold(); err != nil {
		return p, fmt.Errorf("%s has nothing to explore: %w", p.ID(), err)
	}
	dir, err := filepath.Abs(p.Dir)
	if err != nil {
		return p, err
	}
	for i, timers := range Either(p.Cluster.Managed(), rolloutTimers, quickTimers) {
		if i == 0 && len(p.Targets()) == 0 {
			continue
		}
		sound, err = p.edit(func(root *yaml.Node) {
			set(root, "kind", scalar(KindRehearsal))
			for _, field := range []string{"fidelity", "expect", "references", "fault", "signature", "fixes", "remedy", "diagnosis"} {
				remove(root, field)
			}
			set(root, "summary", scalar("The operation of an exploration, with no fault."))
			if p.Timeouts == (Timeouts{}) {
				set(root, "timeouts", fragment(timers))
			}
			if p.NamesFiles() || len(p.Secrets) > 0 {
				set(root, "filesIn", scalar(dir))
			}
			set(child(root, "waive"), EditsKept, scalar("Trials are compared with a sound run, which drops the same edits."))
			p.spellOutTrigger(root)
		})
		if err == nil {
			break
		}
	}
	return sound, err
}

// spellOutTrigger writes down the steps that a rehearsal implies, since a scenario has neither hops nor verify.
func (p Plan) spellOutTrigger(root *yaml.Node) {
	trigger, verify := contentOf(get(root, "trigger")), contentOf(get(root, "verify"))
	_, waived := p.Waived[WorkloadsReady]
	calm := func() *yaml.Node {
		return fragment(fmt.Sprintf("{waitSettled: {workloads: %t}, timeout: 10m}", !waived))
	}
	if p.Hops {
		for i, target := range p.Targets() {
			if i > 0 {
				trigger = append(trigger, calm())
			}
			trigger = append(trigger, fragment(fmt.Sprintf(Either(p.Cluster.Managed(), "rollout: {to: %s, patience: 2m}", "kubeadmUpgrade: {to: %s}"), target)))
			set(clusterOf(root), "upgradeTo", scalar(target.String()))
		}
	}
	if len(verify) > 0 {
		set(root, "arrange", &yaml.Node{Kind: yaml.SequenceNode, Content: slices.Concat(contentOf(get(root, "arrange")), []*yaml.Node{calm()}, verify)})
		trigger = append(trigger, calm())
	}
	remove(root, "verify")
	for _, step := range verify {
		again := &yaml.Node{Kind: yaml.MappingNode, Content: slices.Clone(step.Content)}
		remove(again, "id")
		trigger = append(trigger, again)
	}
	taken := StepIDs(p.Steps())
	for i, step := range trigger {
		name := "step"
		for kind, id := range heldSteps {
			if indexOf(step, kind) >= 0 && (p.Hops || i >= len(p.Trigger) || p.Trigger[i].HasMoments()) {
				name = id
				set(step, "retries", scalar(fmt.Sprint(Either(p.Cluster.Managed(), 1, ExploreRetries))))
			}
		}
		if indexOf(step, "id") < 0 {
			id := name
			for n := 2; slices.Contains(taken, id); n++ {
				id = fmt.Sprintf("%s-%d", name, n)
			}
			taken = append(taken, id)
			set(step, "id", scalar(id))
			sortKeys(step, "id")
		}
	}
	set(root, "trigger", &yaml.Node{Kind: yaml.SequenceNode, Content: trigger})
}

// Incident is what makes a scenario of a Sound plan. Each step and each check is in YAML.
type Incident struct {
	Name, Summary, Expect string
	Fault, Signature      []string
	// NoRetries leaves an operation that fails at that.
	NoRetries bool
}

// With returns that scenario.
func (i Incident) With(sound Plan) (Plan, error) {
	var malformed error
	list := func(items []string) *yaml.Node {
		all := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range items {
			if node := fragment(item); node == nil {
				malformed = errors.Join(malformed, fmt.Errorf("%s is not YAML", Quote(item)))
			} else {
				all.Content = append(all.Content, node)
			}
		}
		return all
	}
	plan, err := sound.edit(func(root *yaml.Node) {
		for _, field := range [][2]string{{"kind", KindScenario}, {"name", i.Name}, {"summary", i.Summary}, {"fidelity", "stand-in"}, {"expect", i.Expect}} {
			set(root, field[0], &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: field[1]})
		}
		if remove(get(root, "waive"), EditsKept); len(contentOf(get(root, "waive"))) == 0 {
			remove(root, "waive")
		}
		set(root, "fault", list(i.Fault))
		set(root, "signature", list(i.Signature))
		for _, step := range contentOf(get(root, "trigger")) {
			if i.NoRetries {
				remove(step, "retries")
			}
		}
		sortKeys(root, slices.Concat([]string{"apiVersion", "kind"}, caseFields)...)
	})
	return plan, errors.Join(malformed, err)
}

// sortKeys puts some keys of a mapping first, in the given order.
func sortKeys(mapping *yaml.Node, keys ...string) {
	for _, key := range slices.Backward(keys) {
		if i := indexOf(mapping, key); i >= 0 {
			mapping.Content = slices.Concat(mapping.Content[i-1:i+1], mapping.Content[:i-1], mapping.Content[i+1:])
		}
	}
}

// fragment is nil for a text that is not one YAML document.
func fragment(text string) *yaml.Node {
	if roots, err := documents([]byte(text)); err == nil && len(roots) == 1 {
		return roots[0]
	}
	return nil
}
