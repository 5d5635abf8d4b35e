package verdict

import (
	"cmp"
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/scenario"
)

func init() {
	register(scenario.Kind{Name: "kubeletSkew", Fields: "node behind",
		Doc: "At the end, the Node reports a kubelet that is `behind` minor versions older than the newest apiserver, or newer if that is negative.",
	}, func(a scenario.Args) KubeletSkewCheck {
		return KubeletSkewCheck{a.Node(), a.Required("behind").Integer(0, -10, 10)}
	})
}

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
	result := func(status Status, format string, args ...any) Check {
		return Check{Status: status, Detail: fmt.Sprintf(format, args...), Evidence: s.pointInto(evidence.AfterFile, `"kubelets"`, strconv.Quote(hostname), `"version"`)}
	}
	if s.after == nil {
		return result(NotChecked, "the cluster's state was not saved")
	} else if s.after.API.Error != "" {
		return result(NotChecked, "%s", s.after.API.Error)
	}
	kubelet, exists := s.after.API.Value.Kubelets[hostname]
	if !exists {
		return result(Absent, "%s has no Node", want.Node)
	}
	own, err := version.ParseGeneric(kubelet.Version)
	if err != nil {
		return result(NotChecked, "the kubelet on %s: %v", want.Node, err)
	}
	newest, name := -1, ""
	for _, node := range s.after.ControlPlanes() {
		// An apiserver that does not answer may be the newest.
		server, err := version.ParseGeneric(node.APIServer.Value)
		if err != nil || node.APIServer.Error != "" {
			return result(NotChecked, "the apiserver on %s: %s", node.Name, cmp.Or(node.APIServer.Error, fmt.Sprint(err)))
		} else if int(server.Minor()) > newest {
			newest, name = int(server.Minor()), node.APIServer.Value
		}
	}
	if name == "" {
		return result(NotChecked, "no apiserver was seen")
	}
	return result(matchedIf(newest-int(own.Minor()) == want.Behind), "the kubelet is %s, and the newest apiserver %s", kubelet.Version, name)
}
