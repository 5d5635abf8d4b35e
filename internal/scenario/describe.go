package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/redact"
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
	var waivers []string
	for _, name := range Invariants() {
		if reason, ok := p.Waived[name]; ok {
			waivers = append(waivers, name+": "+reason)
		}
	}
	head, expected := []string{p.ID() + ": " + p.Summary}, []string{""}
	if !p.Rehearsal {
		head, expected = append(head, "Fidelity: "+p.Fidelity), []string{"Expected verdict: " + p.Expect, ""}
	}
	return strings.Join(slices.Concat(
		head,
		p.DescribeCluster(),
		block("Arrange", Each(p.Arrange, Step.String)),
		block("Verify", Each(p.Before, Step.String)),
		block("Fault", Each(p.Fault, Step.String)),
		block("Trigger", Each(p.Trigger, Step.String)),
		block("Verify again", Each(p.After, Step.String)),
		block("Signature", Each(p.Signature, func(check Check) string { return "- " + check.String() })),
		block("A fix may also end as", Each(p.Fixes, func(fix Fix) string { return "- " + fix.Summary })),
		block("Remedy", Each(p.Remedy, Step.String)),
		block("Waived invariants", waivers),
		expected,
	), "\n")
}

// DescribeCluster returns the lines of that which say what each arm starts from.
func (p Plan) DescribeCluster() []string {
	lines := []string{"Cluster: " + p.Cluster.describe()}
	if p.Cluster.NoLeaderElection {
		lines = append(lines, "Leader election: off (upstream on)")
	}
	if p.Cluster.ECDSA {
		lines = append(lines, "Keys: ECDSA (upstream RSA)")
	}
	if p.Cluster.SelfHosted {
		lines = append(lines, fmt.Sprintf("Cluster API: %s, its managers in the cluster itself, each with a standby", p.Cluster.ClusterAPI))
	} else if p.Cluster.Managed() {
		lines = append(lines, fmt.Sprintf("Cluster API: %s, its managers without leases or liveness probes (upstream has both)", p.Cluster.ClusterAPI))
	}
	return slices.Concat(lines,
		block("Starting versions", p.Cluster.describeVersions()),
		block("Patches", Each(p.Cluster.Patches, describePatch)),
		block("Your own", p.Cluster.DescribeOwn()),
		block("Disks", Each(p.Cluster.Disks, describeDisk)),
		block("Changed timeouts", Each(p.TimeoutsInForce().changed(), func(t timer) string {
			return fmt.Sprintf("%s: %s (upstream %s)", t.name, Short(*t.set), Short(t.upstream))
		})))
}

func block(title string, lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	return append([]string{title + ":"}, Each(lines, func(line string) string { return "  " + line })...)
}

func (c Cluster) describe() string {
	text := fmt.Sprintf("%s, Kubernetes %s, control planes: %d", c.Provider, c.Kubernetes, c.ControlPlanes)
	if c.Workers > 0 {
		text += fmt.Sprintf(", workers: %d", c.Workers)
	}
	if c.Spares > 0 {
		text += fmt.Sprintf(", spares: %d", c.Spares)
	}
	return text + Either(c.DualStack, ", dual stack", "")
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
	return fmt.Sprintf("%s (%s): %s", patch.Target, patch.Type, Quote(strings.Join(strings.Fields(redact.Text(patch.YAML)), " ")))
}

func describeDisk(disk Disk) string {
	return fmt.Sprintf("%s on %s (%s)", disk.Path, disk.Node, Either(disk.Bytes == 0, "unbounded", ShortSize(disk.Bytes)))
}

func (s Step) String() string {
	id, when := "", ""
	if s.ID != "" {
		id = "id " + s.ID + ", "
	}
	if s.When != nil {
		when = fmt.Sprintf("when %s, ", s.When)
	}
	return fmt.Sprintf("%d. %s%s (%sdeadline %s)", s.Number, when, s.Does(), id, Short(s.Timeout))
}

// Does says in one line what the step does once its time has come.
func (s Step) Does() string {
	return s.Action.String() + Either(s.Repeats == 0, "", fmt.Sprintf(", %d times", s.Repeats+1)) +
		Either(s.Retries == 0, "", fmt.Sprintf(", and up to %s more if it fails", Plural(int64(s.Retries), "time")))
}
