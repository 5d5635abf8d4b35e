package capd

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/relapse/relapse/clusters/internal/images"
	"github.com/relapse/relapse/internal/release"
)

const sampleManifests = `kind: Deployment
spec:
  template:
    spec:
      containers:
      - args: [--leader-elect, '--a=${A:=:8443}', '--b=B=${B:=true},C=${C:=false}']
        env: [{name: DOCKER_HOST, value: '${D:=""}'}]
        livenessProbe: {}
        securityContext: {privileged: true}
        volumeMounts: [{name: engine, mountPath: /var/run/docker.sock}]
      volumes: [{name: engine, hostPath: {path: /var/run/docker.sock}}]
---
kind: Certificate
metadata: {namespace: system}
spec: {dnsNames: [hook.system.svc, hook.system.svc.cluster.local], secretName: hook}
---
kind: ValidatingWebhookConfiguration
webhooks: [{name: a}, {name: b}]
`

var sampleManagers = []images.Manager{{Name: release.CAPDManager, Image: &images.Addition{}, Manifests: []byte(sampleManifests)}}

func sampleDeployment(t *testing.T, with settings) (deployment appsv1.Deployment) {
	t.Helper()
	text, err := deploymentsOf(sampleManagers, with)
	if err := errors.Join(err, yaml.Unmarshal(bytes.TrimPrefix(text, []byte(separator)), &deployment)); err != nil {
		t.Fatal(err)
	}
	return deployment
}

func TestTheManagersOfASelfHostedClusterKeepTheirLeasesAndProbes(t *testing.T) {
	spec := sampleDeployment(t, settings{asShipped: true, resync: 3 * time.Second}).Spec
	c := spec.Template.Spec.Containers[0]
	if *spec.Replicas != 2 || c.LivenessProbe == nil || c.SecurityContext != nil || !slices.Contains(c.Args, "--leader-elect") || !slices.Contains(c.Args, "--sync-period=3s") {
		t.Errorf("got %s", spec.String())
	}
}

func TestOnlyKCPGetsTheTimeoutForDialingEtcd(t *testing.T) {
	for _, name := range release.Managers() {
		manager := sampleManagers[0]
		manager.Name = name
		deployments, err := deploymentsOf([]images.Manager{manager}, settings{etcdDial: 3 * time.Second})
		if got := bytes.Contains(deployments, []byte("--etcd-dial-timeout-duration=3s")); err != nil || got != (name == release.KCPManager) {
			t.Errorf("%s has the flag: %t, %v", name, got, err)
		}
	}
}

func TestInstallationStandsInForClusterctlAndCertManager(t *testing.T) {
	objects, err := objectsOf(sampleManagers)
	if err != nil {
		t.Fatal(err)
	}
	pod := sampleDeployment(t, settings{}).Spec.Template.Spec
	c := pod.Containers[0]
	if want := []string{"--a=:8443", "--b=B=true,C=false", "--profiler-address=:6060"}; !slices.Equal(c.Args, want) {
		t.Errorf("got %q, want %q", c.Args, want)
	}
	if text := pod.String(); c.SecurityContext != nil || c.LivenessProbe != nil || strings.Contains(text, "/var/run/docker.sock") || c.Env[0].Value != "unix://"+gateSocket {
		t.Errorf("got %s", text)
	}

	var hooks admissionv1.ValidatingWebhookConfiguration
	var secret corev1.Secret
	documents := bytes.Split(objects, []byte(separator))
	if len(documents) != 3 || yaml.Unmarshal(documents[1], &hooks) != nil || yaml.Unmarshal(documents[2], &secret) != nil {
		t.Fatalf("got %d documents, want the webhooks and a Secret after a separator", len(documents))
	}
	pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(hooks.Webhooks[1].ClientConfig.CABundle)
	if _, err := pair.Leaf.Verify(x509.VerifyOptions{DNSName: "hook.system.svc", Roots: roots}); err != nil || secret.Namespace+"/"+secret.Name != "system/hook" {
		t.Errorf("the Secret %s/%s: %v", secret.Namespace, secret.Name, err)
	}
}

func TestEachDialectRefersToObjectsThatItDefines(t *testing.T) {
	type ref struct{ APIVersion, APIGroup, Kind, Name string }
	for minor, version := range map[int]string{8: "v1beta1", 14: "v1beta2"} {
		text, err := newBench(t, minor).cluster.manifests()
		if err != nil {
			t.Fatal(err)
		}
		var defined, used []ref
		for document := range bytes.SplitSeq(text, []byte(separator)) {
			var o struct {
				APIVersion, Kind string
				Metadata         struct{ Name string }
				Spec             struct {
					ControlPlaneRef, InfrastructureRef ref
					MachineTemplate                    struct {
						InfrastructureRef ref
						Spec              struct{ InfrastructureRef ref }
					}
				}
			}
			if err := yaml.Unmarshal(document, &o); err != nil {
				t.Fatalf("%v in %s", err, document)
			}
			own, template := ref{APIVersion: o.APIVersion, Kind: o.Kind, Name: o.Metadata.Name}, o.Spec.MachineTemplate.InfrastructureRef
			if version == "v1beta2" {
				own.APIVersion, own.APIGroup, template = "", strings.TrimSuffix(o.APIVersion, "/v1beta2"), o.Spec.MachineTemplate.Spec.InfrastructureRef
			}
			defined, used = append(defined, own), append(used, o.Spec.ControlPlaneRef, o.Spec.InfrastructureRef, template)
		}
		used = slices.DeleteFunc(used, func(r ref) bool { return r == ref{} })
		if len(used) != 3 || slices.ContainsFunc(used, func(r ref) bool { return !slices.Contains(defined, r) }) {
			t.Errorf("%s uses %v, and defines %v", version, used, defined)
		}
	}
}

func TestAnOldCAPDsKubeletsIgnoreTheHostsDisk(t *testing.T) {
	for minor, want := range map[int]bool{3: true, 13: false} {
		c := &Cluster{prepared: &prepared{}}
		c.ClusterAPI, c.Kubernetes = release.Version{Major: 1, Minor: minor}, release.Version{Major: 1, Minor: 30}
		if flags := strings.Join(c.kubeletFlags(c.Kubernetes, nil), " "); strings.Contains(flags, "--eviction-hard=") != want {
			t.Errorf("v1.%d gets %q", minor, flags)
		}
	}
}

func TestAKubeletHasTheCgroupDriverOfItsNodesImage(t *testing.T) {
	for minor, want := range map[int]bool{23: true, 24: false} {
		c := &Cluster{prepared: &prepared{}}
		c.Kubernetes = release.Version{Major: 1, Minor: 23}
		if flags := c.kubeletFlags(release.Version{Major: 1, Minor: minor}, nil); slices.Contains(flags, "--cgroup-driver=cgroupfs") != want {
			t.Errorf("v1.%d gets %q", minor, flags)
		}
	}
}
