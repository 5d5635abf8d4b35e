apiVersion: relapse/v1
kind: Scenario
name: manifest-backup
summary: A copy of etcd.yaml left beside it makes kubeadm upgrade hang on etcd.
references:
  - https://github.com/kubernetes/kubeadm/issues/2718
fidelity: real-cause
cluster: {provider: kind, kubernetes: v1.33.4, upgradeTo: v1.34.3, controlPlanes: 1, leaderElection: false}
timeouts: {upgradeManifests: 90s, fileCheckFrequency: 1s, syncFrequency: 5s, apiRequest: 5s}

fault:
  - copyFile: {node: cp-0, from: /etc/kubernetes/manifests/etcd.yaml, to: /etc/kubernetes/manifests/etcd.yaml.bak}
trigger:
  # The copy alone restarts etcd. An upgrade started before that is over fails for another reason.
  - waitSettled: {}
  - id: upgrade
    kubeadmUpgrade: {}
signature:
  - step: {id: upgrade, fails: true, output: 'static Pod hash for component etcd on Node \S+ did not change'}
  - runningImage: {node: cp-0, container: etcd, unchanged: true}
fixes:
  - summary: kubeadm refuses to upgrade, and names the copy.
    checks:
      - step: {id: upgrade, fails: true, output: '(?i)error.*etcd\.yaml\.bak'}
      - runningImage: {node: cp-0, container: etcd, unchanged: true}
    waive: {static-pods-current: The copy is left for the operator to remove.}
remedy:
  - removeFile: {node: cp-0, path: /etc/kubernetes/manifests/etcd.yaml.bak}
  - waitSettled: {}
  - kubeadmUpgrade: {}

diagnosis:
  likely:
    - - static Pod hash for component etcd ... did not change
      - &copy /manifests/etcd.yaml.bak
    - - &timedOut 'Failed to upgrade etcd ... timed out waiting for the condition'
      - *copy
    - - static Pod hash for component etcd ... did not change
      - &backup /manifests/etcd.yaml.backup
    - - *timedOut
      - *backup
  possible:
    - static Pod hash for component ... did not change
    - *timedOut
    - timed out waiting for the condition ... couldn't upgrade control plane
    - Etcd was rolled back and is now available
    - fatal error when trying to upgrade the etcd cluster
    - *copy
    - /kubernetes/manifests ... .yaml.bak
    - /kubernetes/manifests ... .yaml.backup
    - /kubernetes/manifests ... .yaml.old
    - /kubernetes/manifests ... .yaml.orig
    - /kubernetes/manifests ... .yaml.save
  faint:
    # An older kubeadm prints this twice a second for as long as it waits.
    - 'Static pod: etcd- ... hash:'
  otherCauses:
    - A new manifest that gives the same pod as the old one, since it differs only in defaults.
    - A kubelet that is stopped, or a new pod whose image, flags or mounts keep it from starting.
    - A node whose name is not the one that kubeadm looks for.
    - A copy that lies in another directory, or whose name begins with a dot. Those do no harm.
  confirm: relapse preflight /etc/kubernetes/manifests
  confirmedIf: It names a second file that defines the same pod.
  remedy: Move every copy out of /etc/kubernetes/manifests, wait for the control plane, and upgrade again.

cases:
  - name: recent
    # The README says what each of these saves.
    timeouts: {upgradeManifests: 40s, fileCheckFrequency: 1s, syncFrequency: 2s, apiRequest: 3s, crashBackOff: 1s}
    cluster:
      patches:
        - {target: etcd, patch: {spec: {terminationGracePeriodSeconds: 2}}}
        - {target: kube-apiserver, type: json, patch: [{op: add, path: /spec/containers/0/command/-, value: --watch-cache=false}]}
    trigger:
      - waitSettled: {quiet: 5s}
      - id: upgrade
        kubeadmUpgrade: {}
  - name: as-reported
    summary: The same on the release line of the report, whose kubeadm waits a fixed five minutes.
    needs: {releaseLines: [v1.23]}
    cluster: {kubernetes: v1.23.6, upgradeTo: v1.24.3}
    timeouts: {fileCheckFrequency: 1s, syncFrequency: 5s, apiRequest: 5s}
  - name: silent-rollback
    summary: kubeadm reports success, and the old etcd comes back at the kubelet's next listing.
    needs: {releaseLines: [v1.23]}
    cluster: {kubernetes: v1.23.6, upgradeTo: v1.24.3}
    # kubeadm has to win its race with the listing. Here the next one comes when the upgrade restarts the kubelet.
    timeouts: {fileCheckFrequency: 1h, syncFrequency: 5s, apiRequest: 5s}
    signature:
      - step: {id: upgrade, fails: false, output: 'Component "etcd" upgraded successfully'}
      - runningImage: {node: cp-0, container: etcd, unchanged: true}
    remedy:
      - copyFile: {node: cp-0, from: /etc/kubernetes/manifests/etcd.yaml, to: /root/etcd.yaml}
      - removeFile: {node: cp-0, path: /etc/kubernetes/manifests/etcd.yaml.bak}
      # Removing the copy stops etcd until the next listing. Writing the manifest again makes the kubelet read it now.
      - copyFile: {node: cp-0, from: /root/etcd.yaml, to: /etc/kubernetes/manifests/etcd.yaml}
  - name: ha
    summary: The hang on three control planes behind a balancer, as in the report.
    cluster: {controlPlanes: 3, leaderElection: true}
  - name: patch
    summary: The same in an upgrade within one release line, which changes etcd too.
    needs: {releaseLines: [v1.34]}
    cluster: {kubernetes: v1.34.0, upgradeTo: v1.34.3}
