package scenario

import "fmt"

// Kind implements Action.
func (WaitSettled) Kind() string { return "waitSettled" }

// String implements Action.
func (a WaitSettled) String() string {
	return fmt.Sprintf("wait until the control plane has been ready and unchanged for %s", short(a.Quiet))
}

// Kind implements Action.
func (WaitFor) Kind() string { return "waitFor" }

// String implements Action.
func (a WaitFor) String() string { return fmt.Sprintf("wait until %s", a.Condition) }

// Kind implements Action.
func (Observe) Kind() string { return "observe" }

// String implements Action.
func (a Observe) String() string { return "observe for " + short(a.For) }

// Kind implements Action.
func (Heal) Kind() string { return "heal" }

// String implements Action.
func (a Heal) String() string { return "heal the fault of step " + a.Step }

// Kind implements Action.
func (KubeadmUpgrade) Kind() string { return "kubeadmUpgrade" }

// String implements Action.
func (a KubeadmUpgrade) String() string { return fmt.Sprintf("upgrade to %s with kubeadm", a.To) }

// Kind implements Action.
func (Drain) Kind() string { return "drain" }

// String implements Action.
func (a Drain) String() string { return "drain " + a.Node }

// Kind implements Action.
func (Uncordon) Kind() string { return "uncordon" }

// String implements Action.
func (a Uncordon) String() string { return "uncordon " + a.Node }

// Kind implements Action.
func (Join) Kind() string { return "join" }

// String implements Action.
func (a Join) String() string {
	if a.Worker {
		return fmt.Sprintf("join %s as a worker", a.Node)
	}
	return fmt.Sprintf("join %s as a control plane", a.Node)
}

// Kind implements Action.
func (Reset) Kind() string { return "reset" }

// String implements Action.
func (a Reset) String() string { return fmt.Sprintf("reset %s with kubeadm", a.Node) }

// Kind implements Action.
func (ForgetNode) Kind() string { return "forgetNode" }

// String implements Action.
func (a ForgetNode) String() string { return "give " + a.Node + " up, and delete its Node" }

// Kind implements Action.
func (PortForward) Kind() string { return "portForward" }

// String implements Action.
func (a PortForward) String() string {
	return fmt.Sprintf("ask etcd on %s for its health through kubectl port-forward", a.Node)
}

// Kind implements Action.
func (StartPod) Kind() string { return "startPod" }

// String implements Action.
func (a StartPod) String() string {
	return fmt.Sprintf("start the pod %s on %s, which takes %s to stop", a.Name, a.Node, short(a.Shutdown))
}

// Kind implements Action.
func (StartElector) Kind() string { return "startElector" }

// String implements Action.
func (a StartElector) String() string {
	return fmt.Sprintf("start the elector %s on %s, connected to the apiserver on %s", a.Name, a.Node, a.Via)
}

// Kind implements Action.
func (PruneCgroup) Kind() string { return "pruneCgroup" }

// String implements Action.
func (a PruneCgroup) String() string {
	return fmt.Sprintf("remove the cpuset cgroup of %s on %s if it is empty", a.Pod, a.Node)
}

// Kind implements Action.
func (SnapshotEtcdData) Kind() string { return "snapshotEtcdData" }

// String implements Action.
func (a SnapshotEtcdData) String() string { return "take a snapshot of etcd's data on " + a.Node }
