package kubeadm

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/relapse/relapse/internal/release"
)

const (
	older = "apiVersion: kubeadm.k8s.io/v1beta3\nkind: ClusterConfiguration\n"
	newer = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
)

func parsed(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func written(t *testing.T, c *Config) string {
	t.Helper()
	text, err := c.YAML()
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestEachWayOfKeepingAConfigurationGivesTheSame(t *testing.T) {
	plain := newer + "apiServer:\n  extraArgs:\n  - name: a\n    value: \"1\"\n"
	configMap := fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "data": {"ClusterConfiguration": %q}}`, plain)
	want := written(t, parsed(t, plain))
	for _, text := range []string{"# ours\n---\n" + plain + "---\n# the end\n", configMap, `{"apiVersion": "v1", "kind": "List", "items": [` + configMap + "]}"} {
		if got := written(t, parsed(t, text)); got != want || !strings.Contains(got, "name: a") {
			t.Errorf("%s\ngives\n%s", text, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "has none of",
		"a: b":                  "no kind",
		"kind: Deployment":      "has none of",
		older + "---\n" + older: "document 2: there is a second ClusterConfiguration",
		"apiVersion: kubeadm.k8s.io/v1beta2\nkind: InitConfiguration": "kubeadm config migrate",
		older + "scheduler: {extraArgs: a}":                           "neither a list nor a mapping",
		newer + "scheduler: {extraArgs: [{value: a}]}":                "has no name",
		older + "dns: {}\ndns: {}":                                    "already set",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestMergeAcrossVersions(t *testing.T) {
	base := older + "apiServer: {timeoutForControlPlane: 9m, extraArgs: {a: base, b: base}}\netcd: {local: {imageTag: x}}\n---\napiVersion: kubeadm.k8s.io/v1beta3\nkind: InitConfiguration\n"
	own := newer + "apiServer: {extraArgs: [{name: b, value: one}, {name: b, value: two}]}\netcd: {external: {endpoints: [e]}}\n"
	want := `apiServer:
  extraArgs:
  - name: a
    value: base
  - name: b
    value: one
  - name: b
    value: two
apiVersion: kubeadm.k8s.io/v1beta4
etcd:
  external:
    endpoints:
    - e
kind: ClusterConfiguration
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
timeouts:
  controlPlaneComponentHealthCheck: 9m
`
	if got := written(t, Merge(parsed(t, base), nil, parsed(t, own))); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := written(t, Merge(parsed(t, base), parsed(t, older+"apiServer: {extraArgs: {b: own}}"))); !strings.Contains(got, "    a: base\n    b: own\n") || strings.Contains(got, "v1beta4") {
		t.Errorf("two of v1beta3 give\n%s", got)
	}
}

func TestFitListsAllThatItTakesOut(t *testing.T) {
	c := parsed(t, older+`kubernetesVersion: v1.32.3
controlPlaneEndpoint: api.example.com
certificatesDir: /etc/kubernetes/pki
networking: {podSubnet: 10.244.0.0/16, dnsDomain: shop.internal}
apiServer: {extraArgs: {cloud-provider: aws, audit-log-maxage: 30, request-timeout: 2m}}
scheduler: {extraArgs: {bind-address: 0.0.0.0}}
---
apiVersion: kubeadm.k8s.io/v1beta3
kind: InitConfiguration
bootstrapTokens: [{token: abcdef.0123456789abcdef}]
---
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 65536, min: null}
---
kind: ResetConfiguration
`)
	var settings []string
	for _, replaced := range c.Fit(Facts{Kubernetes: release.Version{Major: 1, Minor: 32, Patch: 3}, Declared: []Setting{{Cluster, "apiServer.extraArgs.request-timeout"}}}) {
		settings = append(settings, replaced.Setting+"="+replaced.Yours)
	}
	slices.Sort(settings)
	want := []string{
		"ClusterConfiguration.apiServer.extraArgs.cloud-provider=aws", "ClusterConfiguration.apiServer.extraArgs.request-timeout=2m",
		"ClusterConfiguration.controlPlaneEndpoint=api.example.com", "ClusterConfiguration.networking.podSubnet=10.244.0.0/16",
		"InitConfiguration.bootstrapTokens=", "KubeProxyConfiguration.conntrack.maxPerCore=65536", "ResetConfiguration=",
	}
	if !slices.Equal(settings, want) {
		t.Errorf("got %q", settings)
	}
	// The flag stays, since 1.33 refuses its name.
	if got := c.Flags(APIServer); !slices.Equal(got, []Flag{{APIServer, "audit-log-maxage", "30"}, {APIServer, "cloud-provider", "external"}}) || c.DNSDomain() != "shop.internal" {
		t.Errorf("left %v and %q", got, c.DNSDomain())
	}
	if text := written(t, c); strings.Contains(text, "abcdef") || strings.Contains(text, "maxPerCore") || !strings.Contains(text, "0.0.0.0") {
		t.Errorf("left\n%s", text)
	}
}

func TestWhichFileAFlagNeeds(t *testing.T) {
	mounts := []Mount{{"all", "/srv", "/etc"}, {"policy", "/srv/policy.yaml", "/etc/audit/p.yaml"}}
	for word, want := range map[string]string{
		"--audit-policy-file=/etc/audit/p.yaml": "/srv/policy.yaml", "--encryption-provider-config=/etc/e.yaml": "/srv/e.yaml", "--config=/etcetera": "/etcetera",
		"--audit-log-path=/var/log/a": "", "--runtime-config=api/all=true": "", "--log-file=/var/log/a": "",
	} {
		if got := Flags(APIServer, []string{word})[0].File(mounts); got != want {
			t.Errorf("%s: got %q", word, got)
		}
	}
	if got := (Flag{APIServer, "client-ca-file", "/etc/kubernetes/pki/ca.crt"}).File(nil); got != "" {
		t.Errorf("kubeadm's own certificate is asked for as %s", got)
	}
}

func TestKubeletFlags(t *testing.T) {
	got := fmt.Sprint(KubeletFlags("# KUBELET_EXTRA_ARGS=--old\nKUBELET_EXTRA_ARGS=\"--a=b=c \\\n --d e --f\"\n"))
	if want := "[--a=b=c --d=e --f=true]"; got != want {
		t.Errorf("got %s", got)
	}
}
