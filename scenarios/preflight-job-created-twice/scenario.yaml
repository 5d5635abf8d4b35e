apiVersion: relapse/v1
kind: Scenario
name: preflight-job-created-twice
summary: The reply to the creation of kubeadm's preflight Job is lost, and kubeadm fails on the Job that it has made itself.
fidelity: real-cause
cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3, leaderElection: false}
timeouts: {fileCheckFrequency: 1s, syncFrequency: 2s, apiRequest: 3s, crashBackOff: 2s}

fault:
  - when: {moment: {step: upgrade, node: cp-0, name: create jobs/upgrade-health-check-*}}
    loseReply: {}
trigger:
  - id: upgrade
    kubeadmUpgrade: {}
signature:
  - step: {id: upgrade, fails: true, output: '\[ERROR CreateJob\]: could not create Job .* already exists'}
remedy:
  - kubeadmUpgrade: {}

diagnosis:
  likely:
    - could not create Job "upgrade-health-check ... already exists
  possible:
    - jobs.batch "upgrade-health-check ... already exists
  otherCauses:
    - Two upgrades at once, with an older kubeadm that gives each Job the same name.
  confirm: kubectl get events --namespace kube-system | grep upgrade-health-check
  confirmedIf: The Events show that the Job was made, and that its pod ran.
  remedy: Run the upgrade again. It has changed nothing yet.
