package verdict

import (
	"fmt"
	"strings"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/release"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "kubeletSkew", Fields: "node behind",
		Doc: "At the end, the Node reports a kubelet that is `behind` minor versions older than the newest apiserver, or newer if that is negative.",
	}, func(a scenario.Args) KubeletSkewCheck {
		return KubeletSkewCheck{a.Node(), a.Required("behind").Integer(0, -10, 10)}
	})
}

// KubeletSkewCheck is about how many minor versions a node's kubelet is behind the newest apiserver at the end.
type KubeletSkewCheck struct {
	Node   string
	Behind int
}

func (c KubeletSkewCheck) String() string {
	if c.Behind == 0 {
		return fmt.Sprintf("the kubelet on %s has the minor version of the newest apiserver", c.Node)
	}
	minors := max(c.Behind, -c.Behind)
	return fmt.Sprintf("the kubelet on %s is %d minor %s %s the newest apiserver",
		c.Node, minors, scenario.Either(minors == 1, "version", "versions"), scenario.Either(c.Behind > 0, "behind", "ahead of"))
}

func (KubeletSkewCheck) traits() traits { return traits{needsRest: true} }

func (want KubeletSkewCheck) judge(s saved, _ window) Check {
	hostname := s.hostname(want.Node)
	pointer := s.pointInto(evidence.AfterFile, `"kubelets"`, fmt.Sprintf("%q", hostname), `"version"`)
	result := func(check Check, format string, args ...any) Check {
		check.Detail, check.Evidence = fmt.Sprintf(format, args...), pointer
		return check
	}
	unseen := Check{Status: NotChecked}
	if s.after == nil {
		return result(unseen, "the cluster's state was not saved")
	}
	if s.after.API.Error != "" {
		return result(unseen, "%s", s.after.API.Error)
	}
	kubelet, exists := s.after.API.Value.Kubelets[hostname]
	if !exists {
		return result(Check{Status: Absent}, "%s has no Node", want.Node)
	}
	minor, err := minorVersion(kubelet.Version)
	if err != nil {
		return result(unseen, "the kubelet on %s: %v", want.Node, err)
	}
	newest, version := -1, ""
	for _, node := range s.after.ControlPlanes() {
		// An apiserver that does not answer may be the newest.
		if node.APIServer.Error != "" {
			return result(unseen, "the apiserver on %s: %s", node.Name, node.APIServer.Error)
		}
		other, err := minorVersion(node.APIServer.Value)
		if err != nil {
			return result(unseen, "the apiserver on %s: %v", node.Name, err)
		}
		if other > newest {
			newest, version = other, node.APIServer.Value
		}
	}
	if version == "" {
		return result(unseen, "no apiserver was seen")
	}
	check := Check{Status: Absent}
	if newest-minor == want.Behind {
		check.Status = Matched
	}
	return result(check, "the kubelet is %s, and the newest apiserver %s", kubelet.Version, version)
}

// minorVersion allows the suffix of a pre-release or of a user's build.
func minorVersion(text string) (int, error) {
	if i := strings.IndexAny(text, "-+"); i >= 0 {
		text = text[:i]
	}
	version, err := release.Parse(text)
	return version.Minor, err
}
