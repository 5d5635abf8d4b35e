apiVersion: relapse/v1
kind: Scenario
name: removed-feature-gate
summary: A feature gate that the new release no longer has lets kubeadm succeed, and then keeps the kubelet from starting.
references:
  - https://github.com/kubermatic/kubermatic/issues/13936
  - https://github.com/kubernetes/kubernetes/issues/100988
fidelity: real-cause
# The gate is gone from v1.34 on.
needs: {releaseLines: [v1.33]}
cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3, leaderElection: false}
timeouts: {fileCheckFrequency: 1s, syncFrequency: 2s, apiRequest: 3s, crashBackOff: 2s}

fault:
  - id: gate
    editKubelet: {node: cp-0, flags: [--feature-gates=DevicePluginCDIDevices=true]}
trigger:
  - waitSettled: {quiet: 5s}
  - id: upgrade
    kubeadmUpgrade: {}
signature:
  - step: {id: upgrade, fails: false, output: SUCCESS! .* was upgraded}
  - log: {node: cp-0, service: kubelet, matches: 'unrecognized feature gate: DevicePluginCDIDevices'}
  - crashLoop: {node: cp-0, service: kubelet}
remedy:
  - heal: {step: gate}

diagnosis:
  likely:
    - 'unrecognized feature gate:'
  possible:
    - is not a valid feature name
    - invalid argument ... for "--feature-gates" flag
    - failed to set feature gates from initial flags-based config
    - 'unrecognized feature-gate key:'
  faint:
    - Setting GA feature gate ... It will be removed in a future release
  otherCauses:
    - A gate that is misspelt, or that the release still has but has locked to the other value.
    - A component's gate that was given to kubeadm's own --feature-gates.
  confirm: grep -rE 'feature-?[gG]ates' -A3 /etc/kubernetes/manifests /var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env /etc/default/kubelet
  confirmedIf: One of the files sets the gate that the error names.
  remedy: Take the gate out of the program's flags and configuration, and out of the ConfigMaps kubeadm-config and kubelet-config. Then restart the program.
