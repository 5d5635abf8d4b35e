package setup

import (
	"testing"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/release"
)

func TestAKubeadmThatLooksInAnotherRegistryIsRefused(t *testing.T) {
	for _, test := range []struct {
		from, to, kubeadm string
		refused           bool
	}{
		{"v1.23.6", "v1.24.3", "", false},
		{"v1.24.3", "v1.25.3", "", false},
		{"v1.23.17", "v1.24.9", "", false},
		{"v1.23.17", "v1.24.3", "", true},
		{"v1.24.3", "v1.25.3", "v1.25.3", true},
		{"v1.33.4", "v1.34.3", "v1.34.3", false},
	} {
		from, fromErr := release.Parse(test.from)
		to, toErr := release.Parse(test.to)
		if fromErr != nil || toErr != nil {
			t.Fatal(fromErr, toErr)
		}
		spec := clusters.Spec{Shape: clusters.Shape{Kubernetes: from}, Targets: []release.Version{to}, Versions: map[string]string{"kubeadm": test.kubeadm}}
		if err := checkRegistries(spec); (err != nil) != test.refused {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
