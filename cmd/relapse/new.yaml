# yaml-language-server: $schema=relapse.schema.json
apiVersion: relapse/v1
kind: Scenario
name: "NAME"
summary: A mistake in the kubelet's configuration keeps it from starting again.
references: []
# real-cause, stand-in (another cause, the same mechanism) or aftermath (only the resulting state)
fidelity: real-cause
cluster: {kubernetes: v1.33.4, controlPlanes: 1}

# What the control arm leaves out. relapse steps lists all that can stand in these sections.
fault:
  - id: mistake
    editFile: {node: cp-0, path: /var/lib/kubelet/config.yaml, replace: '^kind: KubeletConfiguration$', with: 'kind: Mistake'}
# What goes well without the fault.
trigger:
  - command: {node: cp-0, run: systemctl restart kubelet}
  - observe: {for: 15s}
# What tells this failure from every other. All of it has to match.
signature:
  - log: {node: cp-0, service: kubelet, matches: 'failed to load [Kk]ubelet config file'}
  - crashLoop: {node: cp-0, service: kubelet}
# What makes the broken cluster healthy again.
remedy:
  - heal: {step: mistake}
  - waitFor: {log: {node: cp-0, service: kubelet, matches: Starting kubelet main sync loop}}
