apiVersion: relapse/v1
kind: Scenario
name: kubelet-ahead-of-apiserver
summary: A kubelet that is upgraded to v1.31 before the apiserver stays Ready, and starts no new pod.
references:
  - https://github.com/kubernetes/kubernetes/issues/127316
  - https://github.com/kubernetes/kubernetes/issues/126746
fidelity: real-cause
needs: {releaseLines: [v1.30]}
cluster: {kubernetes: v1.30.3, upgradeTo: v1.31.4, leaderElection: false}
timeouts: {fileCheckFrequency: 1s, syncFrequency: 5s, apiRequest: 5s}

fault:
  - id: ahead
    upgradeKubelet: {node: cp-0}
  - waitSettled: {}
trigger:
  - id: pod
    timeout: 25s
    startPod: {node: cp-0, name: workload}
signature:
  - step: {id: pod, fails: true}
  - log: {node: cp-0, service: kubelet, matches: 'failed to list \*v1\.Service: .*spec\.clusterIP'}
  - log: {node: cp-0, service: kubelet, matches: 'services have not yet been read at least once.*workload'}
  - field: {node: cp-0, path: '.status.conditions[?(@.type=="Ready")].status', equals: 'True'}
remedy:
  - heal: {step: ahead}
  - waitFor: {field: {object: pod/workload, namespace: kube-system, path: .status.phase, equals: Running}}

diagnosis:
  # Nothing is likely, since a sound rollout to v1.31 logs all of this for a while.
  possible:
    - '"spec.clusterIP" is not a known field selector'
    - 'field label not supported: spec.clusterIP'
    - services have not yet been read at least once ... CreateContainerConfigError
  faint:
    - services have not yet been read at least once
  otherCauses:
    - A kubelet that has only just started, or that cannot reach an apiserver.
    - A rollout to v1.31 that is going well. A new node logs this until the last old apiserver has gone.
  confirm: kubelet --version; kubectl version
  confirmedIf: The kubelet's minor version is newer than the server's.
  remedy: Put the old kubelet back. Upgrade every apiserver first, and the kubelets after that.
