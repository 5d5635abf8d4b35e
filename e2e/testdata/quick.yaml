apiVersion: relapse/v1
kind: Scenario
name: quick
summary: The shortest run that has a fault.
fidelity: aftermath
cluster: {kubernetes: v1.33.4}
fault:
  - stopService: {node: cp-0, service: kubelet}
trigger:
  - {id: ask, command: {node: cp-0, run: systemctl is-active kubelet}}
signature:
  - step: {id: ask, fails: true, output: inactive}
