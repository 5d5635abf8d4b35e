package access

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"

	"github.com/relapse/relapse/clusters"
)

// AdminConfig lets client-go on the host reach a control plane's apiserver through that node's agent. The keys are
// in the transport, so printing the config shows none.
func AdminConfig(ctx context.Context, node clusters.Node) (*rest.Config, error) {
	var c Cluster
	if err := c.readKeys(ctx, node); err != nil {
		return nil, fmt.Errorf("reading the client certificates on %s: %w", node.Name(), err)
	}
	return &rest.Config{Host: "https://kubernetes", Transport: c.NewAPI(node, true).Transport()}, nil
}
