package capture

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/relapse/relapse/internal/input"
	"github.com/relapse/relapse/internal/redact"
	"github.com/relapse/relapse/internal/scenario"
	_ "github.com/relapse/relapse/internal/steps"
)

func manifest(name, more string, flags ...string) string {
	return fmt.Sprintf("metadata: {name: %[1]s}\nspec:\n  containers:\n  - name: %[1]s\n    image: r.example:5000/%[1]s:v1.33.4\n    command: [%[1]s, '%[2]s']\n%[3]s", name, strings.Join(flags, "', '"), more)
}

const (
	configured = `apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
etcd: {local: {extraArgs: {auth-token: simple}, extraEnvs: [{name: HEADERS, value: team=canary}]}}
apiServer: {extraArgs: {audit-log-maxage: '30', token-auth-file: /etc/kubernetes/pki/tokens.csv}}
---
apiVersion: kubeadm.k8s.io/v1beta3
kind: InitConfiguration
bootstrapTokens: [{token: canary.0123456789abcdef}]
---
`
	kubelet = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 110\n"
)

func write(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(root, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestHandEditsAreTakenAndSecretsAreNot(t *testing.T) {
	t.Cleanup(redact.Forget)
	root := write(t, map[string]string{
		"etc/kubernetes/manifests/kube-apiserver.yaml": manifest("kube-apiserver",
			"    env: [{name: DB_PASSWORD, value: /canary-env}, {name: HEADERS, value: team=canary}, {name: GOGC, value: '50'}]\n    volumeMounts: [{name: enc, mountPath: /enc}]\n  volumes: [{name: enc, hostPath: {path: /srv/enc}}]",
			"--advertise-address=192.0.2.1", "--allow-privileged=true", "--audit-log-maxage=30", "--token-auth-file=/etc/kubernetes/pki/tokens.csv",
			"--encryption-provider-config=/enc/config.yaml", "--enable-admission-plugins=NodeRestriction,PodNodeSelector", "--oidc-client-secret=/canary-flag",
			"--service-account-issuer=https://oidc.example", "--service-account-issuer=https://kubernetes.default.svc.cluster.local", "--admission-control-config-file=/enc/admission.yaml"),
		"srv/enc/admission.yaml": "kind: AdmissionConfiguration\nplugins: [{name: PodSecurity, path: pods.yaml}]", "srv/enc/pods.yaml": "kind: PodSecurityConfiguration",
		"etc/kubernetes/manifests/etcd.yaml": manifest("etcd", "    resources: {requests: {cpu: 100m}}", strings.Fields(`--name=prod-1 --snapshot-count=10000
			--cert-file=/p/server.crt --key-file=/p/server.key --trusted-ca-file=/p/ca.crt --peer-cert-file=/p/peer.crt --peer-key-file=/p/peer.key
			--peer-trusted-ca-file=/p/ca.crt --client-cert-auth=true --peer-client-cert-auth=true --listen-metrics-urls=http://127.0.0.1:2381 --auth-token=simple`)...),
		"etc/kubernetes/pki/tokens.csv": "canary-token,admin,1",
		"srv/enc/config.yaml": `kind: EncryptionConfiguration
# The old key was canary-comment.
resources:
  - providers:
      - kms: {name: vault, endpoint: canary-socket}
      - aescbc: {keys: [{name: a, secret: &key canary-key}, {name: b, secret: *key}]}
`,
		"var/lib/kubelet/config.yaml": strings.Replace(kubelet, "110", "250", 1) + "containerRuntimeEndpoint: unix:///var/run/containerd/containerd.sock\nkubeReserved: {cpu: '1'}\n" +
			"staticPodURL: https://bob:canary@pods.example\ntracing: {endpoint: 'https://bob:canary-too@traces.example'}\n",
		"var/lib/kubelet/kubeadm-flags.env": `KUBELET_KUBEADM_ARGS="--container-runtime-endpoint=unix:///run/crio.sock"`,
		"etc/default/kubelet":               "KUBELET_EXTRA_ARGS=--node-ip=192.0.2.1 --v=4\r\n",
	})
	taken, err := Take(t.Context(), Options{Root: root, KubeadmConfig: configured + kubelet})
	if err != nil {
		t.Fatal(err)
	}
	if all := fmt.Sprint(taken.Files, taken.Notes); strings.Contains(all, "canary") {
		t.Errorf("a secret is in %s", all)
	}
	s, err := scenario.Load(write(t, taken.Files))
	if err != nil {
		t.Fatal(err)
	}
	plan, err := input.Files(s.Plans[0])
	if err != nil {
		t.Fatal(err)
	}
	described := plan.Describe() + taken.Files[scenario.RehearsalFile] + taken.Files[configFile]
	for _, want := range []string{
		"issuer=https://oidc.example", "issuer=https://kubernetes", "file: /srv/enc/pods.yaml", "no --authorization-mode", `value: "50"`, "auth-token: simple",
		"captured: Your upgrade will undo", `"KubeletConfiguration.kubeReserved"`,
		"Kubernetes v1.33.4", "upgrade to v1.34.3", "--encryption-provider-config=/enc/config.yaml", "file: /srv/enc/config.yaml", "NodeRestriction,PodNodeSelector",
		"--oidc-client-secret=${STAND_IN_", "DB_PASSWORD", "mountPath: /enc", "maxPods: 250", "--v=4", "tokens.csv of kube-apiserver is left out", "no KMS here",
	} {
		if !strings.Contains(described, want) {
			t.Errorf("no %q in\n%s", want, described)
		}
	}
	for _, unwanted := range []string{"allow-privileged", "--audit-log-maxage", "static pod etcd", "external", "crio", "containerRuntimeEndpoint"} {
		if strings.Contains(described, unwanted) {
			t.Errorf("%q is in\n%s", unwanted, described)
		}
	}
}

func TestWithoutKubeadmsConfigurationItSaysSo(t *testing.T) {
	root := write(t, map[string]string{
		"etc/kubernetes/manifests/kube-apiserver.yaml": manifest("kube-apiserver", "", "--audit-log-maxage=30"), "var/lib/etcd/member/snap/db": "torn",
	})
	taken, err := Take(t.Context(), Options{Root: root, To: "1.34.0"})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"configuration was not found", "- --audit-log-maxage=30", "etcd: external", "1.34.0"} {
		if text := taken.Files[scenario.RehearsalFile]; !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
	if _, err := Take(t.Context(), Options{Root: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "not the root of a kubeadm control plane") {
		t.Errorf("an empty root gives %v", err)
	}
}
