apiVersion: relapse/v1
kind: Scenario
name: starved
summary: The node loses its CPU in the middle of a trigger whose signature matches.
fidelity: aftermath
cluster: {kubernetes: v1.33.4}
fault:
  - when:
      output: {step: cordon, matches: cordoned}
    writeFile: {node: cp-0, path: QUOTA_FILE, content: "QUOTA\n"}
    timeout: 2m
trigger:
  - {id: cordon, uncordon: {node: cp-0}}
  - observe: {for: 30s}
signature:
  - log: {node: cp-0, container: etcd, matches: no such line, never: true}
  - step: {id: cordon, fails: false}
