apiVersion: relapse/v1
kind: Scenario
name: sandbox-changed
summary: With containerd and the kubelet on different cgroup drivers, the kubelet kills a healthy etcd.
references:
  - https://github.com/kubernetes/kubernetes/issues/110177
fidelity: stand-in
# Recent kubelets take the driver from a runtime that reports it, so this stays on the report's release line.
needs: {releaseLines: [v1.24]}
cluster: {kubernetes: v1.24.3, leaderElection: false}
timeouts: {syncFrequency: 5s, apiRequest: 5s}

arrange:
  # The API is down when the Event is sent, so it is read from the kubelet's log.
  - setServiceFlag: {node: cp-0, service: kubelet, flag: v, value: '3'}
  - waitSettled: {}
fault:
  - id: mismatch
    editFile: {node: cp-0, path: /etc/containerd/config.toml, replace: SystemdCgroup = true, with: SystemdCgroup = false}
  # The restart changes every sandbox too. That has to be over before the trigger begins.
  - restartNode: {node: cp-0}
  # On cgroup v2 the control plane never settles with the mismatch.
  - waitFor: {etcd: {members: 1}}
trigger:
  - pruneCgroup: {node: cp-0, pod: etcd}
  - observe: {for: 45s}
signature:
  - log: {node: cp-0, service: kubelet, matches: '"Event occurred" object="kube-system/etcd-\S+" .*reason="SandboxChanged"'}
  - exit: {node: cp-0, container: etcd, code: 0, newSandbox: true}
remedy:
  - heal: {step: mismatch}
  - restartNode: {node: cp-0}
  - waitSettled: {}
  - pruneCgroup: {node: cp-0, pod: etcd}
  - observe: {for: 45s}

diagnosis:
  likely:
    - - &changed Pod sandbox changed, it will be killed and re-created ... etcd
      # containerd also prints an older setting of this name, which is always false.
      - Options:map[SystemdCgroup:false]
      - &kubelet 'cgroupDriver: systemd'
    - - *changed
      - 'ShimCgroup: SystemdCgroup:false'
      - *kubelet
    - - *changed
      - '"options": {"SystemdCgroup": false}'
      - *kubelet
  possible:
    - - 'ShimCgroup: SystemdCgroup:false'
      - *kubelet
    - - Options:map[SystemdCgroup:false]
      - *kubelet
    # kube-proxy outlives any failure of the control plane, so something stops them both.
    - - &proxy restarting failed container=kube-proxy
      - restarting failed container=etcd
    - - *proxy
      - restarting failed container=kube-apiserver
    - - *proxy
      - restarting failed container=kube-scheduler
    # In kubectl describe, an etcd that backs off though it has exited with 0.
    - - 'Reason: CrashLoopBackOff Last State: Terminated Reason: Completed'
      - component=etcd tier=control-plane
    # A runtime on cgroupfs takes the kubelet's name for a systemd scope as that of a directory.
    - 'system.slice/kubepods- ... .slice:cri-containerd:'
    - 'containerd.service/kubepods- ... .slice:cri-containerd:'
    # The mismatch the other way round.
    - expected cgroupsPath to be of format "slice:prefix:name"
  faint:
    - Pod sandbox changed, it will be killed and re-created
    - received signal; shutting down ... terminated
    - 'osutil: received terminated signal, shutting down'
    - skipped leadership transfer for single voting member cluster
    - SandboxChanged
    - restarting failed container=etcd
    - The cgroup has some missing controllers
    - restarting failed container=kube-controller-manager
    - restarting failed container=kube-scheduler
    - restarting failed container=kube-proxy
  otherCauses:
    - A restart of the node or of the runtime, after which each sandbox changes once.
    - An upgrade, or a liveness probe that fails. Those stop etcd with the same signal.
    - A pod whose pause container was killed, or whose network was lost.
    - A kubelet that takes its driver from the runtime, whatever its own configuration says.
  confirm: containerd config dump | grep SystemdCgroup; grep cgroupDriver /var/lib/kubelet/config.yaml
  confirmedIf: Only one of the two uses systemd.
  remedy: "Give both the same driver, with SystemdCgroup = true for containerd and cgroupDriver: systemd for the kubelet, and restart the node."

cases:
  - name: default
  - name: real-cause
    summary: On cgroup v2 the mismatch is enough. From kubeadm init on, the kubelet kills etcd.
    fidelity: real-cause
    needs: {releaseLines: [v1.24], features: [cgroup-v2]}
    fault:
      - id: mismatch
        editFile: {node: cp-0, path: /etc/containerd/config.toml, replace: SystemdCgroup = true, with: SystemdCgroup = false}
      - restartService: {node: cp-0, service: containerd}
    trigger:
      - kubeadmInit: {}
      - observe: {for: 150s}
    remedy:
      - heal: {step: mismatch}
      - restartNode: {node: cp-0}
      - waitSettled: {}
      - observe: {for: 150s}
