package capd_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	capi "sigs.k8s.io/cluster-api/test/framework"

	"github.com/relapse/relapse/framework"
	"github.com/relapse/relapse/framework/capd"
	relapse "github.com/relapse/relapse/framework/ginkgo"
)

func ExampleClusterProxy() {
	relapse.DescribeScenarios("machine-stuck-deleting", relapse.Options{
		Examine: func(ctx context.Context, cluster *framework.Cluster) {
			proxy, err := capd.ClusterProxy(ctx, cluster.Management)
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(proxy.Dispose)
			Expect(capi.GetControllerDeployments(ctx, capi.GetControllerDeploymentsInput{Lister: proxy.GetClient()})).NotTo(BeEmpty())
		},
	})
}
