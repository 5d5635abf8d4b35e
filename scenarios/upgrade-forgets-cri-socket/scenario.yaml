apiVersion: relapse/v1
kind: Scenario
name: upgrade-forgets-cri-socket
summary: An upgrade to v1.34 that stops late has lost the node's CRI socket, and cannot be run again.
fidelity: real-cause
# Only the upgrade from v1.33 to v1.34 moves the socket from the Node to a file.
needs: {releaseLines: [v1.33]}
cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3, leaderElection: false}
timeouts: {fileCheckFrequency: 1s, syncFrequency: 2s, apiRequest: 3s, crashBackOff: 2s}

fault:
  - when: {moment: {step: upgrade, node: cp-0, name: write /etc/kubernetes/tmp/kubeadm-kubelet-config*/config.yaml}}
    killKubeadm: {}
trigger:
  - id: upgrade
    kubeadmUpgrade: {}
    retries: 1
signature:
  - step: {id: upgrade, fails: true, output: "doesn't have kubeadm.alpha.kubernetes.io/cri-socket annotation, or kubelet instance config"}
  - file: {node: cp-0, path: /var/lib/kubelet/instance-config.yaml, exists: false}
remedy:
  - command: {node: cp-0, run: 'kubectl annotate node "$HOSTNAME" kubeadm.alpha.kubernetes.io/cri-socket=unix:///run/containerd/containerd.sock'}
  - kubeadmUpgrade: {}

diagnosis:
  likely:
    - doesn't have kubeadm.alpha.kubernetes.io/cri-socket annotation, or kubelet instance config
  possible:
    - doesn't have kubeadm.alpha.kubernetes.io/cri-socket annotation
    - does not have a kubelet instance configuration
    - '/var/lib/kubelet/instance-config.yaml: no such file or directory'
    - failed to get node registration ... annotation
  otherCauses:
    - A Node that was deleted and has registered again, or that an old kubeadm has joined.
    - An instance-config.yaml that was removed or damaged, or a phase of kubeadm's that was skipped.
  confirm: ls /var/lib/kubelet/instance-config.yaml; kubectl describe node "$HOSTNAME" | grep cri-socket
  confirmedIf: The file does not exist, and grep prints nothing.
  remedy: Run kubectl annotate node NODE kubeadm.alpha.kubernetes.io/cri-socket=SOCKET, and upgrade again. SOCKET is the value of --container-runtime-endpoint in /var/lib/kubelet/kubeadm-flags.env.
