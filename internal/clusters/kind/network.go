package kind

import (
	"context"
	"strings"
	"time"

	"github.com/relapse/relapse/internal/clusters"
	"github.com/relapse/relapse/internal/wait"
)

const podSubnet = "10.244.0.0/16"

// podNetwork uses plugins that pulled and built images both have. kindnetd is only in the former.
const podNetwork = `{"cniVersion": "0.3.1", "name": "relapse", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "dataDir": "/run/cni-ipam", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}},
  {"type": "portmap", "capabilities": {"portMappings": true}}
]}
`

// addPodNetwork holds pods back until Services work. A CoreDNS that starts sooner dials the API into the void of
// the sealed network, and waits 30 s before it tries again.
func addPodNetwork(ctx context.Context, node clusters.Node) error {
	err := wait.For(ctx, "kube-proxy", 500*time.Millisecond, 3*time.Minute, func(ctx context.Context) error {
		_, err := clusters.Output(ctx, node, "curl", "--silent", "--show-error", "--max-time", "1", "--cacert", "/etc/kubernetes/pki/ca.crt", "https://10.96.0.1/livez")
		return err
	})
	if err != nil {
		return err
	}
	return clusters.WriteFile(ctx, node, "/etc/cni/net.d/10-relapse.conflist", "0644", strings.NewReader(podNetwork))
}
