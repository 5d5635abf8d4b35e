package steps

import (
	"fmt"
	"time"
)

func init() {
	registerFault(kind{Name: "wipeEtcdData", Fields: "node", Deadline: 3 * time.Minute,
		Doc: "Restarts a control plane's member with no data.",
	}, func(a fields) WipeEtcdData { return WipeEtcdData{a.ControlPlane()} })
}

type WipeEtcdData struct{ Node string }

func (a WipeEtcdData) String() string {
	return fmt.Sprintf("restart etcd on %s without its data", a.Node)
}

func (a WipeEtcdData) fault(e env) Fault {
	return &replaceData{etcd: newPod(e.Cluster, a.Node, "etcd")}
}
