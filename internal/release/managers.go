package release

// Cluster API's managers, by the names that scenarios use. Each one's container is called the same.
const (
	CoreManager      = "core"
	BootstrapManager = "bootstrap"
	KCPManager       = "kcp"
	CAPDManager      = "capd"
)

// Management is the name of the node that the managers run on, unless the cluster manages itself.
const Management = "management"

// Managers returns the name of every manager.
func Managers() []string { return []string{CoreManager, BootstrapManager, KCPManager, CAPDManager} }

// CoreMovedMinor is the first release line that has the core manager in a directory, and the API in a module.
const CoreMovedMinor = 14

// ManagerDir is where a manager's main package and its config directory are in Cluster API's repository.
func ManagerDir(manager string, version Version) string {
	if manager == CoreManager && !version.AtLeast(CoreMovedMinor) {
		return "."
	}
	return map[string]string{
		CoreManager: "core", BootstrapManager: "bootstrap/kubeadm", KCPManager: "controlplane/kubeadm", CAPDManager: "test/infrastructure/docker",
	}[manager]
}

// ManagerLease returns the namespace and the name of the lease for which a manager's pods compete.
func ManagerLease(manager string) (namespace, name string) {
	lease := map[string][2]string{
		CoreManager:      {"capi-system", "controller-leader-election-capi"},
		BootstrapManager: {"capi-kubeadm-bootstrap-system", "kubeadm-bootstrap-manager-leader-election-capi"},
		KCPManager:       {"capi-kubeadm-control-plane-system", "kubeadm-control-plane-manager-leader-election-capi"},
		CAPDManager:      {"capd-system", "controller-leader-election-capd"},
	}[manager]
	return lease[0], lease[1]
}
