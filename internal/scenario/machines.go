package scenario

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
)

func init() {
	Must(conditionKinds.add(Kind{Name: "machines", Fields: "[count] [deleting] [gone]",
		Doc: "`capd` only. KCP has that many Machines, the Machine of the node `deleting` is being deleted, and that of the node `gone` has been. It needs at least one field.",
	}, machinesCondition))
	Must(conditionKinds.add(Kind{Name: "condition", Fields: StatusFields,
		Doc: "`capd` only. The node's Machine, or without `node` the KubeadmControlPlane, has a condition of that `type` with that `status`: `True`, `False` or `Unknown`. `matches` is a pattern for a line of its message.",
	}, func(a Args) Condition { return ReadStatus(a) }))
}

// MachinesCondition is met when KCP has Count Machines, that of Deleting is being deleted, and Gone has none.
// A zero field does not matter.
type MachinesCondition struct {
	Count          int
	Deleting, Gone string
}

func (c MachinesCondition) String() string {
	var claims []string
	if c.Count != 0 {
		claims = append(claims, "KCP has "+Plural(int64(c.Count), "Machine"))
	}
	if c.Deleting != "" {
		claims = append(claims, "the Machine of "+c.Deleting+" is being deleted")
	}
	if c.Gone != "" {
		claims = append(claims, c.Gone+" no longer has a Machine")
	}
	return strings.Join(claims, " and ")
}

func machinesCondition(a Args) Condition {
	a.NeedsMachines()
	gone := a.Optional("gone")
	condition := MachinesCondition{a.Optional("count").Integer(0, 1, MaxControlPlanes+1), a.NodeIn(a.Optional("deleting")), a.NodeIn(gone)}
	if IsRole(condition.Gone) {
		gone.Failf("gone needs a node's name, since no node that is gone has the role %s", condition.Gone)
	}
	if condition == (MachinesCondition{}) {
		a.Failf("machines needs count, deleting or gone")
	}
	return condition
}

// StatusCondition is met when a node's Machine or, without a Node, the KubeadmControlPlane has a condition.
// Reason and Matches matter only if they are set.
type StatusCondition struct {
	Node, Type, Status, Reason string
	Matches                    *regexp.Regexp
}

// StatusFields are those that the condition and the check of that name share.
const StatusFields = "[node] type status [reason] [matches]"

// ReadStatus reads them.
func ReadStatus(a Args) StatusCondition {
	a.NeedsMachines()
	status := a.Required("status")
	// People write true as well, and YAML makes no difference between the two.
	canonical := map[string]string{"true": "True", "false": "False", "unknown": "Unknown"}[strings.ToLower(status.Scalar())]
	if canonical == "" && status.Given() {
		status.Failf("status must be True, False or Unknown, not %s", Quote(status.Scalar()))
	}
	return StatusCondition{
		a.NodeIn(a.Optional("node")), a.Required("type").Matching(conditionType, "a condition's type, such as Ready"), canonical,
		a.Optional("reason").Word("DrainingNode"), a.Optional("matches").Pattern(),
	}
}

var conditionType = regexp.MustCompile(`^[A-Za-z0-9][\w./-]{0,315}$`)

// MetBy reports whether a condition is the one that is asked for.
func (c StatusCondition) MetBy(seen evidence.Condition) bool {
	if seen.Type != c.Type || seen.Status != c.Status || c.Reason != "" && seen.Reason != c.Reason {
		return false
	}
	return c.Matches == nil || slices.ContainsFunc(strings.Split(seen.Message, "\n"), c.Matches.MatchString)
}

func (c StatusCondition) String() string {
	holder := Either(c.Node == "", "the KubeadmControlPlane", "the Machine of "+c.Node)
	text := strings.TrimSpace(fmt.Sprintf("%s has %s=%s %s", holder, c.Type, c.Status, c.Reason))
	if c.Matches != nil {
		text += " with a message matching " + QuotePattern(c.Matches)
	}
	return text
}
