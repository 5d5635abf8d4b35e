package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/release"
)

// The kinds of file.
const (
	KindScenario  = "Scenario"
	KindRehearsal = "Rehearsal"
)

// RehearsalFile is what a directory calls the rehearsal in it.
const RehearsalFile = "rehearsal.yaml"

// rehearsalFields are to a rehearsal what caseFields are to a scenario.
var rehearsalFields = []string{"name", "summary", "needs", "cluster", "timeouts", "arrange", "verify", "trigger", "waive"}

// Arms names those that a run of the plan has, in order.
func (p Plan) Arms() []string {
	if p.Rehearsal {
		return []string{evidence.Rehearsal}
	}
	return []string{evidence.Control, evidence.Fault, evidence.Recovery}
}

// upgradeStep is the trigger of a rehearsal that gives none. It goes through the parser as if the file had it.
func (d draft) upgradeStep() section {
	line := cmp.Or(d.cluster.upgradeTo.line, d.line)
	action := &yaml.Node{Kind: yaml.MappingNode, Line: line}
	step := &yaml.Node{Kind: yaml.MappingNode, Line: line}
	set(step, Either(d.cluster.Managed(), "rollout", "kubeadmUpgrade"), action)
	return d.reader.root("", step).child("upgrade", "trigger", line, &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{step}}).section(section{})
}

// asRehearsal gives the draft the steps that a rehearsal implies.
func (d draft) asRehearsal() draft {
	if d.plan.Hops = d.trigger.line == 0; d.plan.Hops {
		d.trigger = d.upgradeStep()
	}
	d.after = section{steps: slices.Clone(d.verify.steps)}
	for i, step := range d.after.steps {
		if step.Fault || step.Heals != "" || isUpgrade(step.Action) {
			step.at.Failf("verify runs twice and only looks, so %s belongs in arrange or trigger", step.Kind)
		}
		d.after.steps[i].ID, d.after.steps[i].rules = "", nil
	}
	return d
}

func isUpgrade(action Action) bool {
	_, is := action.(Upgrade)
	return is
}

// resolveHops takes the place of checkReleases.
func (d draft) resolveHops(p Plan) Plan {
	if d.cluster.kubernetes.line == 0 || d.cluster.upgradeTo.line == 0 || d.reader.err() != nil {
		return p
	}
	if err := p.setHops(d.cluster.stops); err != nil {
		d.failf(d.cluster.upgradeTo.line, "%v", err)
	} else if err := p.checkVersions(); err != nil {
		d.failf(d.cluster.kubernetes.line, "%v", err)
	}
	return p
}

const maxHops = 10

// setHops makes the trigger one upgrade to each stop, and to each minor release between them.
func (p *Plan) setHops(stops []release.Version) error {
	template, current, had := p.Trigger[0], p.Cluster.Kubernetes, len(p.Trigger)
	p.Trigger = nil
	for _, stop := range stops {
		for arrived := false; !arrived; {
			next := stop
			if arrived = stop.Major != current.Major || stop.Minor <= current.Minor+1; !arrived {
				next = release.Stopover(current.Minor + 1)
			}
			if err := checkHop(current, next); err != nil {
				return err
			}
			if len(p.Trigger) == maxHops {
				return fmt.Errorf("the way from %s to %s has more than the limit of %d hops", p.Cluster.Kubernetes, stop, maxHops)
			}
			step := template
			step.Number, step.Action = template.Number+len(p.Trigger), template.Action.(Upgrade).WithTarget(next)
			p.Trigger, current = append(p.Trigger, step), next
		}
	}
	p.After = slices.Clone(p.After)
	for i := range p.After {
		p.After[i].Number += len(p.Trigger) - had
	}
	if p.Cluster.Managed() {
		p.Cluster.Later += (len(p.Trigger) - had) * p.Cluster.ControlPlanes
		if p.Cluster.LaterWorkers += (len(p.Trigger) - had) * p.Cluster.Workers; len(p.Cluster.NodeNames()) > maxMachines {
			return fmt.Errorf("the hops come to more than the limit of %d Machines", maxMachines)
		}
	}
	return nil
}

// moveHops takes the stops with commas between them. With none it keeps those that are still ahead of the start.
func (p *Plan) moveHops(to string) error {
	stops := p.Targets()
	if to == "" {
		ahead := slices.IndexFunc(stops, func(stop release.Version) bool { return stop.Compare(p.Cluster.Kubernetes) > 0 })
		return p.setHops(stops[max(ahead, 0):])
	}
	stops = nil
	for text := range strings.SplitSeq(to, ",") {
		stop, err := release.Parse(strings.TrimSpace(text))
		if err != nil {
			return fmt.Errorf("the release to upgrade to: %w", err)
		}
		stops = append(stops, stop)
	}
	return p.setHops(stops)
}

// stops reads upgradeTo, which may be a list. last is what an upgrade without a target of its own goes to.
func (v Value) stops() (all []release.Version, last located) {
	items := []Value{v}
	if v.node.Kind == yaml.SequenceNode && len(v.node.Content) > 0 {
		items = v.Items(v.name)
	}
	for _, item := range items {
		last = item.version(located{})
		all = append(all, last.Version)
	}
	return all, last
}

func versionList(versions []release.Version) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, version := range versions {
		item := scalar(version.String())
		item.Line, list.Content = 1, append(list.Content, item)
	}
	return list
}

// CheckHasSignature refuses a rehearsal for what searches by a signature.
func (p Plan) CheckHasSignature() error {
	if p.Rehearsal {
		return errors.New(p.ID() + " is a rehearsal, and this needs a scenario with a fault and a signature")
	}
	return nil
}
