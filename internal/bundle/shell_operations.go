package bundle

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/scenario"
)

func wholeSeconds(d time.Duration) string { return fmt.Sprint(int(math.Ceil(d.Seconds()))) }

const (
	drain = ` --ignore-daemonsets --delete-emptydir-data --force`
	// theControlPlane spares the reader a name, in a namespace that has one cluster.
	theControlPlane = `"$(kubectl get kubeadmcontrolplane -o name)"`
)

// operationCommands has none for a wait that its words describe better, or a step that takes a program of relapse's own.
func (r recipe) operationCommands(action scenario.Action) []block {
	switch a := action.(type) {
	case scenario.WaitSettled:
		return on(firstNode, `settle %s`, wholeSeconds(a.Quiet))
	case scenario.Observe:
		return on(firstNode, `sleep %s`, wholeSeconds(a.For))
	case scenario.KubeadmUpgrade:
		return r.upgrade(a.To.String())
	case scenario.Drain:
		return on(firstNode, `kubectl drain `+nameOf(a.Node)+drain)
	case scenario.Uncordon:
		return on(firstNode, `kubectl uncordon `+nameOf(a.Node))
	case scenario.Reset:
		return slices.Concat(on(a.Node, `kubeadm reset --force`), on("a control plane that is left", `kubectl delete node `+nameOf(a.Node)))
	case scenario.PortForward:
		return on(firstNode, `kubectl -n kube-system port-forward --address 127.0.0.1 pod/etcd-`+nameOf(a.Node)+` 12379:2379 &
until ss -Hltn 'sport = 12379' | grep -q .; do sleep 1; done
(cd /etc/kubernetes/pki/etcd && curl -sS --cacert ca.crt --cert peer.crt --key peer.key https://127.0.0.1:12379/health)
kill $!`)
	case scenario.StartPod:
		return on(firstNode, `kubectl -n kube-system run %s --image busybox --overrides '{"spec": {"nodeName": "'`+nameOf(a.Node)+
			`'", "terminationGracePeriodSeconds": %s}}' -- sleep infinity`, a.Name, wholeSeconds(a.Shutdown))
	case scenario.Rollout:
		return on(management, `kubectl edit `+theControlPlane+` # set spec.version to %s, and a machine template with that release's image`, a.To.String())
	case scenario.Scale:
		return on(management, `kubectl scale `+theControlPlane+` --replicas %s`, fmt.Sprint(a.Replicas))
	case scenario.WaitMachines:
		return on(management, `kubectl get machines --watch`)
	case scenario.SetPaused:
		if a.Node == "" {
			return on(management, `kubectl annotate `+theControlPlane+` %s`, "cluster.x-k8s.io/paused"+map[bool]string{true: "=true", false: "-"}[a.Paused])
		}
	}
	return nil
}

func (r recipe) upgrade(to string) []block {
	kubeadm := fmt.Sprintf(`install "$RELEASES/%s/kubeadm" /usr/bin/`+"\n", to)
	flags := " --ignore-preflight-errors=SystemVerification"
	if timeout := r.plan.Timeouts.Declared()["upgradeManifests"]; timeout != "" {
		kubeadm += fmt.Sprintf("cat >~/upgrade.yaml <<EOF\napiVersion: kubeadm.k8s.io/v1beta4\nkind: UpgradeConfiguration\ntimeouts: {upgradeManifests: %s}\nEOF\n", timeout)
		flags += " --config ~/upgrade.yaml"
	}
	kubelet := fmt.Sprintf(`install "$RELEASES/%s/"{kubelet,kubectl} /usr/bin/`+"\nsystemctl daemon-reload\nsystemctl restart kubelet", to)
	apply := kubeadm + "kubeadm upgrade apply " + to + " --yes" + flags + "\n"
	if r.plan.Cluster.ControlPlanes+r.plan.Cluster.Workers == 1 {
		return []block{{firstNode, apply + kubelet}}
	}
	kubelet = `kubectl drain "$(hostname)"` + drain + "\n" + kubelet + "\n" + `kubectl uncordon "$(hostname)"`
	return []block{{firstNode, apply + kubelet}, {"each other node in turn, with cp-0's admin.conf", kubeadm + "kubeadm upgrade node" + flags + "\n" + kubelet}}
}
