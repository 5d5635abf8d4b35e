package verdict

import (
	"io/fs"
	"slices"
	"time"

	"github.com/relapse/relapse/internal/evidence"
	"github.com/relapse/relapse/internal/kubeadm"
	"github.com/relapse/relapse/internal/manifests"
	"github.com/relapse/relapse/internal/scenario"
)

// Wreck is a program of a node that does not run as an arm ends.
type Wreck struct {
	scenario.Log
	// Words are its last. They are empty if it is a static pod that no manifest asks for.
	Words string
}

// lately is how long before the last look a program has to have crashed, for it to count as down though it runs.
const lately = 20 * time.Second

// WreckOf returns the program that the others fail for want of, or nil if none is known to be down.
// halfway names a node whose join or reset has failed, and which therefore need have neither manifests nor a kubelet.
func WreckOf(plan scenario.Plan, files fs.FS, arm, halfway string) *Wreck {
	s, err := load(plan, files, arm)
	if err != nil || s.after == nil || s.loadTimelines(evidence.FromCRI) != nil {
		return nil
	}
	trigger, _ := sinceTrigger(s)
	for _, program := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		for _, node := range s.after.ControlPlanes() {
			log := scenario.Log{Node: node.Name, Container: program}
			switch {
			case node.Manifests.Error+node.Containers.Error != "", program == "etcd" && plan.Cluster.ExternalEtcd:
			case !slices.ContainsFunc(node.Manifests.Value.Pods, func(pod manifests.Pod) bool { return pod.Name == program }):
				if node.Name != halfway {
					return &Wreck{Log: log}
				}
			case len(node.Running(program)) == 0, quickExits(node.Name, program, lastOf(lately, s.after.Time), s) > 0:
				if said := lastLine(log, lastWords, trigger, s); said != nil {
					return &Wreck{log, said.words}
				}
			}
		}
	}
	for _, node := range s.after.Nodes {
		log := scenario.Log{Node: node.Name, Service: kubeadm.KubeletProgram}
		if said := lastLine(log, lastWords, lastOf(lately, s.after.Time), s); said != nil && node.Name != halfway {
			return &Wreck{log, said.words}
		}
	}
	return nil
}
