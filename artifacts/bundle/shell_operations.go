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
	drain    = ` --ignore-daemonsets --delete-emptydir-data --force`
	patchDir = "/etc/kubernetes/patches"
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
	case scenario.ForgetNode:
		return on("a control plane that is left", `kubectl delete node `+nameOf(a.Node))
	case scenario.PortForward:
		return on(firstNode, `kubectl -n kube-system port-forward --address 127.0.0.1 pod/etcd-`+nameOf(a.Node)+` 12379:2379 &
until ss -Hltn 'sport = 12379' | grep -q . || ! kill -0 $!; do sleep 1; done
(cd /etc/kubernetes/pki/etcd && curl -sS --cacert ca.crt --cert peer.crt --key peer.key https://127.0.0.1:12379/health)
kill $!`)
	case scenario.StartPod:
		return on(firstNode, `kubectl -n kube-system run %s --image busybox --overrides '{"spec": {"nodeName": "'`+nameOf(a.Node)+
			`'", "terminationGracePeriodSeconds": %s}}' -- sleep infinity`, a.Name, wholeSeconds(a.Shutdown))
	case scenario.MaintainEtcd:
		return on(a.Node, map[scenario.Maintenance]string{
			scenario.Compact:    `etcdctl compact --physical "$(etcdctl endpoint status -w fields | awk '/"Revision"/ { print $3 }')"`,
			scenario.Defragment: `etcdctl defrag`, scenario.Disarm: `etcdctl alarm disarm`,
		}[a.Maintenance])
	case scenario.PruneCgroup:
		return on(a.Node, `uid=$(crictl inspect -o go-template --template '{{index .status.labels "io.kubernetes.pod.uid"}}' "$(crictl ps -q --name %s)")
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then systemctl daemon-reload
else rmdir -v "$(find /sys/fs/cgroup/cpuset/ -type d -name "*pod${uid//-/[-_]}*" -print -quit)" || true; fi`, "^"+a.Pod+"$")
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

// upgrade stops at its first failure even when it is pasted, so that no new kubelet meets an old control plane.
func (r recipe) upgrade(to string) []block {
	begin := fmt.Sprintf("(\nset -e\ninstall \"${RELEASES:?}/%s/kubeadm\" /usr/bin/\n", to)
	flags, config := " --ignore-preflight-errors=SystemVerification", ""
	if len(r.plan.Cluster.Patches) > 0 {
		config = fmt.Sprintf("apply: {patches: {directory: %s}}\nnode: {patches: {directory: %[1]s}}\n", patchDir)
	}
	if timeout := r.plan.Timeouts.ForKubeadm(); timeout != "" {
		begin += fmt.Sprintf("cat >~/upgrade.yaml <<EOF\napiVersion: kubeadm.k8s.io/v1beta4\nkind: UpgradeConfiguration\ntimeouts: %s\n%sEOF\n", timeout, config)
		flags += " --config ~/upgrade.yaml"
	} else if config != "" {
		flags += " --patches " + patchDir
	}
	apply := "kubeadm upgrade apply " + to + " --yes" + flags
	if r.plan.Cluster.Versions["etcd"] != "" {
		apply = "kubectl -n kube-system get configmap kubeadm-config -o yaml | sed '/ imageTag: /d' | kubectl replace -f -\n" + apply
	}
	kubelet := fmt.Sprintf("install \"$RELEASES/%s/\"{kubelet,kubectl} /usr/bin/\nsystemctl daemon-reload\nsystemctl restart kubelet\n", to)
	if r.plan.Cluster.ControlPlanes+r.plan.Cluster.Workers == 1 {
		return []block{{firstNode, begin + apply + "\n" + kubelet + ")"}}
	}
	rest := "\nkubectl drain \"$(hostname)\"" + drain + "\n" + kubelet + "kubectl uncordon \"$(hostname)\"\n)"
	return []block{{firstNode, begin + apply + rest}, {"each other node in turn, with cp-0's admin.conf", begin + "kubeadm upgrade node" + flags + rest}}
}
