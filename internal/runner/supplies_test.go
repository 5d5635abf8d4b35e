package runner

import (
	"fmt"
	"testing"

	"github.com/relapse/relapse/internal/scenario"
)

func TestAKubeadmThatLooksInAnotherRegistryIsRefused(t *testing.T) {
	for cluster, refused := range map[string]bool{
		"kubernetes: v1.23.6, upgradeTo: v1.24.3":                               false,
		"kubernetes: v1.24.3, upgradeTo: v1.25.3":                               false,
		"kubernetes: v1.23.17, upgradeTo: v1.24.9":                              false,
		"kubernetes: v1.23.17, upgradeTo: v1.24.3":                              true,
		"kubernetes: v1.24.3, upgradeTo: v1.25.3, versions: {kubeadm: v1.25.3}": true,
		"kubernetes: v1.33.4, upgradeTo: v1.34.3, versions: {kubeadm: v1.34.3}": false,
	} {
		s, err := scenario.Parse("test", fmt.Appendf(nil, `{apiVersion: relapse/v1, kind: Scenario, name: test, summary: test, fidelity: aftermath,
 cluster: {%s}, fault: [{stopService: {node: cp-0, service: kubelet}}], trigger: [{id: up, kubeadmUpgrade: {}}],
 signature: [{step: {id: up, fails: true, output: never}}]}`, cluster))
		if err != nil {
			t.Fatal(err)
		}
		if err := checkRegistries(s.Plans[0]); (err != nil) != refused {
			t.Errorf("%s: got %v", cluster, err)
		}
	}
}
