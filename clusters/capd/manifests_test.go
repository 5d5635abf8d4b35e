package capd

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/relapse/relapse/clusters"
	"github.com/relapse/relapse/internal/release"
)

type kubeadmConfigSpec struct {
	ClusterConfiguration struct{ FeatureGates map[string]bool }
	PostKubeadmCommands  []string
}

func controlPlaneConfig(t *testing.T, c *Cluster) kubeadmConfigSpec {
	t.Helper()
	text, err := c.manifests()
	if err != nil {
		t.Fatal(err)
	}
	for document := range bytes.SplitSeq(text, []byte(separator)) {
		var o struct {
			Kind string
			Spec struct{ KubeadmConfigSpec kubeadmConfigSpec }
		}
		if err := yaml.Unmarshal(document, &o); err != nil {
			t.Fatalf("%v in %s", err, document)
		}
		if o.Kind == "KubeadmControlPlane" {
			return o.Spec.KubeadmConfigSpec
		}
	}
	t.Fatalf("there is no KubeadmControlPlane in %s", text)
	return kubeadmConfigSpec{}
}

func TestKCPGetsAWaitAndAnotherKindOfKeyOnlyIfTheyAreAskedFor(t *testing.T) {
	c := newBench(t, 7).cluster
	if got := controlPlaneConfig(t, c); got.PostKubeadmCommands != nil || got.ClusterConfiguration.FeatureGates != nil {
		t.Errorf("by default, got %+v", got)
	}
	c.ECDSA, c.PodsReady = true, 20*time.Second
	if got := controlPlaneConfig(t, c); !slices.Equal(got.PostKubeadmCommands, []string{c.PostKubeadmCommand()}) || !got.ClusterConfiguration.FeatureGates["PublicKeysECDSA"] {
		t.Errorf("got %+v", got)
	}
}

func TestReleasesThatOneConfigurationCannotServeAreRefused(t *testing.T) {
	v1 := func(minor int) release.Version { return release.Version{Major: 1, Minor: minor, Patch: 3} }
	for _, test := range []struct {
		from  int
		ecdsa bool
		want  string
	}{{24, false, "one registry"}, {35, true, ""}, {36, false, ""}, {36, true, "v1.37.3 lacks the feature gate"}} {
		err := checkReleases(clusters.Spec{Shape: clusters.Shape{Kubernetes: v1(test.from)}, Targets: []release.Version{v1(test.from + 1)}, ECDSA: test.ecdsa})
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
