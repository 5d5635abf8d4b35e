apiVersion: relapse/v1
kind: Scenario
name: cni-directory-recreated
summary: containerd never sees the network's configuration again once its directory has been removed and made anew.
references:
  - https://github.com/containerd/containerd/issues/11209
  - https://github.com/containerd/containerd/issues/6490
fidelity: real-cause
# From v2.0 on, containerd exits when the directory goes, and systemd starts it again.
cluster: {kubernetes: v1.33.4, leaderElection: false, versions: {containerd: v1.7.25}}

arrange:
  - command: {node: cp-0, run: cp -r /etc/cni/net.d /root/network}
fault:
  - command: {node: cp-0, run: rm -r /etc/cni/net.d, confirm: test ! -e /etc/cni/net.d}
trigger:
  # The old network plugin goes and a new one comes, as after kubeadm reset.
  - command: {node: cp-0, run: rm -f /etc/cni/net.d/*}
  - waitFor: {field: {node: cp-0, path: '.status.conditions[?(@.type=="Ready")].status', equals: 'False'}}
  - command: {node: cp-0, run: 'mkdir -p /etc/cni/net.d && cp /root/network/* /etc/cni/net.d'}
  - id: ready
    timeout: 40s
    waitFor: &ready {field: {node: cp-0, path: '.status.conditions[?(@.type=="Ready")].status', equals: 'True'}}
signature:
  - step: {id: ready, fails: true}
  - file: {node: cp-0, path: /etc/cni/net.d, matches: '\.conflist$'}
  - log: {node: cp-0, service: kubelet, matches: 'Container runtime network not ready.*cni plugin not initialized'}
remedy:
  - restartService: {node: cp-0, service: containerd}
  - waitFor: *ready

diagnosis:
  likely:
    - - 'failed to reload cni configuration after receiving fs change event(REMOVE "/etc/cni/net.d") error'
      - &uninitialized cni plugin not initialized ... NetworkPluginNotReady
  possible:
    - cni conf dir is removed, stop watching
    - lastCNILoadStatus ... no network config found
    - after receiving fs change event(REMOVE "/etc/cni/net.d") error
    - 'after receiving fs change event("/etc/cni/net.d": REMOVE)'
  faint:
    - *uninitialized
    # Without the word after it, this may be a file in the directory.
    - after receiving fs change event(REMOVE "/etc/cni/net.d
  otherCauses:
    - A network plugin that is not installed yet, or whose pod has not written its configuration.
    - A containerd 2 that has exited because the directory went, and that systemd has started again.
    - A directory that was removed and is still missing.
  confirm: ls /etc/cni/net.d; crictl info | grep lastCNILoadStatus
  confirmedIf: The directory has a configuration, and containerd still says that it found none.
  remedy: Restart containerd. In future remove the files in /etc/cni/net.d, and leave the directory.
