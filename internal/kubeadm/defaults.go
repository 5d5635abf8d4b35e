package kubeadm

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// defaultFlags are those that kubeadm gives each program of its own accord, in any release from 1.23 on.
// One without a value has a value that depends on the cluster.
var defaultFlags = map[string]string{
	APIServer: `advertise-address secure-port service-cluster-ip-range service-account-issuer service-account-key-file service-account-signing-key-file
		client-ca-file tls-cert-file tls-private-key-file kubelet-client-certificate kubelet-client-key proxy-client-cert-file proxy-client-key-file
		etcd-servers etcd-cafile etcd-certfile etcd-keyfile requestheader-client-ca-file requestheader-allowed-names=front-proxy-client
		requestheader-username-headers=X-Remote-User requestheader-group-headers=X-Remote-Group requestheader-extra-headers-prefix=X-Remote-Extra-
		allow-privileged=true authorization-mode=Node,RBAC enable-admission-plugins=NodeRestriction enable-bootstrap-token-auth=true
		kubelet-preferred-address-types=InternalIP,ExternalIP,Hostname`,
	ControllerManager: `kubeconfig authentication-kubeconfig authorization-kubeconfig client-ca-file requestheader-client-ca-file root-ca-file
		service-account-private-key-file cluster-signing-cert-file cluster-signing-key-file cluster-cidr service-cluster-ip-range cluster-name
		bind-address=127.0.0.1 leader-elect=true use-service-account-credentials=true controllers=*,bootstrapsigner,tokencleaner allocate-node-cidrs=true`,
	Scheduler: `kubeconfig authentication-kubeconfig authorization-kubeconfig bind-address=127.0.0.1 leader-elect=true`,
	Etcd: `name data-dir listen-client-urls advertise-client-urls listen-peer-urls initial-advertise-peer-urls initial-cluster initial-cluster-state
		cert-file key-file trusted-ca-file peer-cert-file peer-key-file peer-trusted-ca-file client-cert-auth=true peer-client-cert-auth=true
		snapshot-count=10000 listen-metrics-urls=http://127.0.0.1:2381 listen-metrics-urls=http://[::1]:2381
		experimental-initial-corrupt-check=true feature-gates=InitialCorruptCheck=true
		experimental-watch-progress-notify-interval=5s watch-progress-notify-interval=5s`,
	KubeletProgram: `container-runtime container-runtime-endpoint pod-infra-container-image network-plugin hostname-override register-with-taints node-ip node-labels`,
}

// IsKubeadms reports whether kubeadm gives a program this flag unasked, which it does not if the configuration has another value.
func (f Flag) IsKubeadms(configured []Flag) bool {
	defaults := strings.Fields(defaultFlags[f.Program])
	return !slices.ContainsFunc(configured, func(other Flag) bool { return other.Name == f.Name }) &&
		(slices.Contains(defaults, f.Name) || slices.Contains(defaults, f.Name+"="+f.Value))
}

var defaultVolume = regexp.MustCompile(`^(k8s-certs|kubeconfig|flexvolume-dir|etcd-data|etcd-certs|etc-pki(-ca-trust|-tls-certs)?|ca-certs|(etc|usr-(local-)?share)-ca-certificates)$`)

// IsKubeadms reports whether kubeadm gives a pod this mount unasked.
func (m Mount) IsKubeadms() bool { return defaultVolume.MatchString(m.Name) }

var defaultCPU = map[string]int64{APIServer: 250, ControllerManager: 200, Scheduler: 100, Etcd: 100}

// HasDefaultRequests reports whether a static pod asks for the CPU that kubeadm gives it, and but for etcd for nothing else.
func HasDefaultRequests(pod corev1.Pod) bool {
	requests := pod.Spec.Containers[0].Resources.Requests
	return requests.Cpu().MilliValue() == defaultCPU[pod.Name] && (len(requests) == 1 || pod.Name == Etcd)
}

// Variables names the extra ones of a static pod.
func (c *Config) Variables(program string) (names []string) {
	at := flagPaths[program]
	variables, _, _ := unstructured.NestedSlice(c.documents[Cluster], append(slices.Clone(at[:len(at)-1]), "extraEnvs")...)
	for _, item := range variables {
		variable, _ := item.(tree)
		names = append(names, textAt(variable, "name"))
	}
	return names
}

// LoosenMounts lets each extra volume be made where a node lacks it.
func (c *Config) LoosenMounts() {
	for _, at := range flagPaths {
		found, _, _ := unstructured.NestedFieldNoCopy(c.documents[Cluster], at[0], "extraVolumes")
		volumes, _ := found.([]any)
		for _, item := range volumes {
			volume, _ := item.(tree)
			if kind := textAt(volume, "pathType"); kind == "File" || kind == "Directory" {
				volume["pathType"] = kind + "OrCreate"
			}
		}
	}
}
