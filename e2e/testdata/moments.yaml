apiVersion: relapse/v1
kind: Scenario
name: moments
summary: Each fault that strikes a held kubeadm, in the attempts of one join.
fidelity: aftermath
expect: not-reproduced
cluster: {kubernetes: v1.33.4, spares: 1}
fault:
  - when: {moment: {step: join, node: spare-0, name: write /var/lib/kubelet/config.yaml}}
    failWrite: {}
  - when: {moment: {step: join, node: spare-0, name: write /var/lib/kubelet/config.yaml, times: 2}}
    killKubeadm: {}
  - when: {moment: {step: join, node: spare-0, name: patch nodes/spare-0}}
    failRequest: {}
  - when: {moment: {step: join, node: spare-0, name: patch nodes/spare-0, times: 2}}
    loseReply: {}
trigger:
  - id: join
    join: {node: spare-0, as: worker}
    retries: 4
signature:
  - endState: {item: spare-0 kubelet version, equals: ''}
