package release

// Cluster API's managers, by the names that scenarios use. Each one's container is called the same.
const (
	CoreManager      = "core"
	BootstrapManager = "bootstrap"
	KCPManager       = "kcp"
	CAPDManager      = "capd"
)

// Management is the name of the node that the managers run on.
const Management = "management"

// Managers returns the name of every manager.
func Managers() []string { return []string{CoreManager, BootstrapManager, KCPManager, CAPDManager} }
