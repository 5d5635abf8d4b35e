package ginkgo_test

import (
	"context"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/relapse/relapse/framework"
	relapse "github.com/relapse/relapse/framework/ginkgo"
)

func ExampleDescribeScenarios() {
	relapse.DescribeScenarios("etcd-nospace", relapse.Options{
		Examine: func(ctx context.Context, cluster *framework.Cluster) {
			config, err := cluster.RESTConfig(ctx)
			Expect(err).NotTo(HaveOccurred())
			configMaps := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("default")
			Expect(configMaps.Get(ctx, "canary", metav1.GetOptions{})).To(HaveField("Name", "canary"))
		},
	})
}
