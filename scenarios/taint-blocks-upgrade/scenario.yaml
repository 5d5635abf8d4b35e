apiVersion: relapse/v1
kind: Scenario
name: taint-blocks-upgrade
summary: Every node has a taint, so kubeadm's test Job cannot be scheduled and the upgrade never starts.
references:
  - https://github.com/kubernetes/kubeadm/issues/3050
  - https://github.com/kubernetes/kubeadm/issues/3282
fidelity: stand-in
# Older kubeadm drops the Job's error.
needs: {releaseLines: [v1.29+]}
cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3, leaderElection: false}
timeouts: {fileCheckFrequency: 1s, syncFrequency: 2s, apiRequest: 3s, crashBackOff: 2s}

fault:
  - id: taint
    taint: {node: cp-0, key: dedicated, value: database}
trigger:
  - id: upgrade
    kubeadmUpgrade: {}
signature:
  - step: {id: upgrade, fails: true, output: '\[ERROR CreateJob\]: Job "upgrade-health-check-.* did not complete in 15s'}
  - runningImage: {node: cp-0, container: etcd, unchanged: true}
remedy:
  - heal: {step: taint}
  - kubeadmUpgrade: {}

diagnosis:
  likely:
    - - &late 'Job "upgrade-health-check ... did not complete in'
      - untolerated taint ... upgrade-health-check
  possible:
    - *late
    - upgrade-health-check ... untolerated taint
    - upgrade-health-check ... that the pod didn't tolerate
  faint:
    - '[ERROR CreateJob]'
  otherCauses:
    - A node that is slow to start a pod, or that has to pull the pause image first.
    - A pod network that is down, or a quota or a webhook that refuses the Job's pod.
    - A node that is cordoned.
  confirm: kubectl get events --namespace kube-system | grep upgrade-health-check
  confirmedIf: The Job's pod could not be scheduled, because of a taint.
  remedy: Take the taint off one node for the upgrade, or give kubeadm --ignore-preflight-errors=CreateJob.
