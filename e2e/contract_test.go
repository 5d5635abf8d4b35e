package e2e

import (
	"context"
	"fmt"
	"io"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/cache"
	"github.com/relapse/relapse/internal/runner"
)

// describeContract checks what the runner and the steps take for granted of every provider.
func describeContract(ctx context.Context, arms *runner.Runner) {
	for _, provider := range clusters.Providers() {
		Describe("the provider "+provider.Name, Ordered, Label("contract"), func() {
			var cluster clusters.Instance
			var node clusters.Node
			newCluster := func() clusters.Instance {
				GinkgoHelper()
				layout := "provider: " + provider.Name
				if provider.Managed {
					layout += ", clusterAPI: v1.14.2"
				}
				plan := controlPlan("contract", fmt.Sprintf("cluster: {%s, kubernetes: v1.33.4, controlPlanes: 1}\ntrigger: [{waitSettled: {}}]\n", layout))
				made, err := arms.NewCluster(ctx, plan, fmt.Sprintf("relapse-%.8s", cache.Key(string(arms.Dir), provider.Name)))
				Expect(err).NotTo(HaveOccurred())
				return made
			}
			status := func(node clusters.Node) (clusters.Power, error) {
				power, _, err := node.Status(ctx)
				return power, err
			}
			BeforeAll(func(SpecContext) {
				cluster = newCluster()
				DeferCleanup(func() error { return cluster.Delete(context.WithoutCancel(ctx)) })
			})

			It("names its nodes and starts none until it is asked", func() {
				Expect(cluster.Nodes()).To(HaveExactElements(WithTransform(clusters.Node.Name, Equal("cp-0"))))
				Expect(status(cluster.Nodes()[0])).Error().To(HaveOccurred())
			})
			It("deletes a cluster that never started", func(SpecContext) {
				Expect(newCluster().Delete(ctx)).To(Succeed())
			})
			It("is what its capabilities say", func() {
				_, managed := cluster.(clusters.Managed)
				_, joiner := cluster.(clusters.Joiner)
				Expect([]bool{managed, joiner}).To(Equal([]bool{provider.Managed, !provider.Managed}))
			})
			It("starts from a snapshot, in phases, and ends with its owner's acceptance", func(SpecContext) {
				var calls []string
				ready := func(ctx context.Context) error { return runner.AwaitReady(ctx, cluster) }
				taken, err := cluster.Start(ctx, clusters.Hooks{
					Phase: func(what, logName string, work func(io.Writer) error) error {
						By(what)
						calls = append(calls, logName)
						return work(GinkgoWriter)
					},
					Tell:   func(line string) { GinkgoWriter.Println(line) },
					Settle: ready,
					Accept: func(ctx context.Context) error {
						calls = append(calls, "accept")
						return ready(ctx)
					},
					Leaving: func(context.Context, clusters.Node) {},
				})
				Expect(err).NotTo(HaveOccurred())
				Expect(taken).To(BeTemporally("~", time.Now(), 24*time.Hour))
				Expect(len(calls)).To(BeNumerically(">=", 2))
				Expect(calls[len(calls)-2:]).To(Equal([]string{"create", "accept"}))
				node = cluster.Nodes()[0]
			})
			It("runs the release on a control plane that the API knows by its hostname and address", func(SpecContext) {
				Expect(node.Role()).To(Equal(clusters.ControlPlane))
				Expect(cluster.Balancer() != nil).To(Equal(provider.Managed))
				get := clusters.Kubectl("get", "node", node.Hostname(), "--output=jsonpath={.status.nodeInfo.kubeletVersion} {.status.addresses[*].address}")
				Expect(clusters.Output(ctx, node, get...)).To(And(HavePrefix("v1.33.4"), ContainSubstring(node.Addresses()[0].String())))
			})
			It("has an agent on the node, which sees what a command writes", func(SpecContext) {
				Expect(clusters.WriteText(ctx, node, "/var/contract/file", "text")).To(Succeed())
				Expect(node.Agent().Files(ctx, "/var/contract")).To(HaveKeyWithValue("file", []byte("text")))
				Expect(clusters.Run(ctx, node, nil, []string{"false"})).NotTo(Succeed())
			})
			It("pauses and resumes the node", func(SpecContext) {
				for _, power := range []clusters.Power{clusters.Paused, clusters.Running} {
					Expect(node.SetPower(ctx, power)).To(Succeed())
					Expect(node.Power()).To(Equal(power))
					Expect(status(node)).To(Equal(power))
				}
			})
			It("deletes every node, and can be asked twice", func(SpecContext) {
				all := clusters.All(cluster)
				Expect(cluster.Delete(ctx)).To(Succeed())
				for _, node := range all {
					Expect(status(node)).Error().To(HaveOccurred(), node.Name())
				}
				Expect(cluster.Delete(ctx)).To(Succeed())
			})
		})
	}
}
