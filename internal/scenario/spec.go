package scenario

import (
	"fmt"

	"github.com/relapse/relapse/clusters"
)

// Spec is the plan's cluster as a provider takes it, but for the user's own files and the options of a run.
func (p Plan) Spec() clusters.Spec {
	layout, timeouts := p.Cluster, p.TimeoutsInForce()
	spec := clusters.Spec{
		Shape: clusters.Shape{
			Kubernetes: layout.Kubernetes, ControlPlanes: layout.ControlPlanes, Workers: layout.Workers, Spares: layout.Spares,
			DualStack: layout.DualStack, NoLeaderElection: layout.NoLeaderElection, Patches: map[string]string{}, Disks: layout.Disks,
			FileCheckFrequency: timeouts.FileCheckFrequency, SyncFrequency: timeouts.SyncFrequency, RequestTimeout: timeouts.APIRequest,
			CrashBackOff: timeouts.CrashBackOff, StartupProbe: timeouts.StartupProbe,
		},
		ClusterAPI: layout.ClusterAPI, Targets: p.Targets(), Versions: layout.Versions, Binaries: p.Binaries,
		Later: layout.Later, LaterWorkers: layout.LaterWorkers, SelfHosted: layout.SelfHosted, Resync: timeouts.Resync, EtcdDial: timeouts.EtcdDial,
		PodsReady: timeouts.PodsReady, ECDSA: layout.ECDSA, Containerds: p.Containerds(), Balancer: layout.CanGrow(),
	}
	for i, patch := range layout.Patches {
		// kubeadm applies them in the order of their names.
		spec.Patches[fmt.Sprintf("%s%04d+%s.yaml", patch.Target, i, patch.Type)] = patch.YAML
	}
	return spec
}
