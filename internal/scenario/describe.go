package scenario

import (
	"fmt"
	"strings"
)

// ID is NAME@CASE, or NAME alone for the case named "default".
func (p Plan) ID() string {
	if p.Case == defaultCase {
		return p.Scenario
	}
	return p.Scenario + "@" + p.Case
}

// Describe returns the numbered plan as lines of text, each ending in a newline.
func (p Plan) Describe() string {
	var text strings.Builder
	block := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(&text, "%s:\n  %s\n", title, strings.Join(lines, "\n  "))
		}
	}
	fmt.Fprintf(&text, "%s: %s\nFidelity: %s\n", p.ID(), p.Summary, p.Fidelity)
	fmt.Fprintf(&text, "Cluster: %s\n", p.Cluster.describe())
	if p.Cluster.NoLeaderElection {
		text.WriteString("Leader election: off (upstream on)\n")
	}
	if p.Cluster.Provider == CAPD {
		fmt.Fprintf(&text, "Cluster API: %s, its managers without leases or liveness probes (upstream has both)\n", p.Cluster.ClusterAPI)
	}

	var timers, checks, waivers []string
	for _, timer := range p.Timeouts.changed() {
		timers = append(timers, fmt.Sprintf("%s: %s (upstream %s)", timer.name, short(timer.set), short(timer.upstream)))
	}
	for _, check := range p.Signature {
		checks = append(checks, "- "+check.String())
	}
	for _, name := range Invariants() {
		if reason, ok := p.Waived[name]; ok {
			waivers = append(waivers, name+": "+reason)
		}
	}
	block("Starting versions", p.Cluster.describeVersions())
	block("Patches", each(p.Cluster.Patches, describePatch))
	block("Disks", each(p.Cluster.Disks, describeDisk))
	block("Changed timeouts", timers)
	block("Arrange", describeSteps(p.Arrange))
	block("Fault", describeSteps(p.Fault))
	block("Trigger", describeSteps(p.Trigger))
	block("Signature", checks)
	block("Remedy", describeSteps(p.Remedy))
	block("Waived invariants", waivers)
	fmt.Fprintf(&text, "Expected verdict: %s\n", p.Expect)
	return text.String()
}

func (c Cluster) describe() string {
	text := fmt.Sprintf("%s, Kubernetes %s, control planes: %d", c.Provider, c.Kubernetes, c.ControlPlanes)
	if c.Workers > 0 {
		text += fmt.Sprintf(", workers: %d", c.Workers)
	}
	if c.Spares > 0 {
		text += fmt.Sprintf(", spares: %d", c.Spares)
	}
	return text + either(c.DualStack, ", dual stack", "")
}

func (c Cluster) describeVersions() []string {
	var lines []string
	for _, name := range components {
		if version, ok := c.Versions[name]; ok {
			lines = append(lines, name+": "+version)
		}
	}
	return lines
}

func describePatch(patch Patch) string {
	return fmt.Sprintf("%s (%s): %s", patch.Target, patch.Type, quote(strings.Join(strings.Fields(patch.YAML), " ")))
}

func describeDisk(disk Disk) string {
	return fmt.Sprintf("%s on %s (%s)", disk.Path, disk.Node, either(disk.Bytes == 0, "unbounded", shortSize(disk.Bytes)))
}

func describeSteps(steps []Step) []string {
	var lines []string
	for _, step := range steps {
		id := ""
		if step.ID != "" {
			id = "id " + step.ID + ", "
		}
		when := ""
		if step.When != nil {
			when = fmt.Sprintf("when %s, ", step.When)
		}
		lines = append(lines, fmt.Sprintf("%d. %s%s (%sdeadline %s)", step.Number, when, step.Action, id, short(step.Timeout)))
	}
	return lines
}
