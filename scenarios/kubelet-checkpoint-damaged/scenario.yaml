apiVersion: relapse/v1
kind: Scenario
name: kubelet-checkpoint-damaged
summary: Stray bytes at the end of a checkpoint file keep the kubelet from starting.
references:
  - https://github.com/kubernetes/kubernetes/issues/135711
fidelity: aftermath
needs: {releaseLines: [v1.33, v1.34]}
cluster: {kubernetes: v1.33.4}

fault:
  - editFile: {node: cp-0, path: /var/lib/kubelet/allocated_pods_state, replace: '\}\z', with: '}"}'}
trigger:
  # The running kubelet does not read the file again.
  - command: {node: cp-0, run: systemctl restart kubelet}
  - observe: {for: 20s}
signature:
  - log: {node: cp-0, service: kubelet, matches: 'could not restore state from checkpoint: invalid character .* after top-level value'}
  - crashLoop: {node: cp-0, service: kubelet}
remedy:
  - removeFile: {node: cp-0, path: /var/lib/kubelet/allocated_pods_state}
  - waitFor: {log: {node: cp-0, service: kubelet, matches: Starting kubelet main sync loop}}

diagnosis:
  likely:
    - could not restore state from checkpoint ... invalid character
    - could not restore state from checkpoint ... unexpected end of JSON input
  possible:
    - could not restore state from checkpoint
    - please drain this node and delete ... checkpoint file
    - please drain node and remove ... state file
    - Failed to initialize allocation checkpoint manager
    - 'state file: unable to restore state from disk'
    - checkpoint is corrupted
    - Could not initialize checkpoint manager
    - failed to read data from checkpoint ... invalid character
  otherCauses:
    - A policy of the CPU or memory manager that has changed since the checkpoint was written.
    - A checkpoint in the format of another release, whose checksum does not match.
  confirm: tail -c 200 /var/lib/kubelet/*_state
  confirmedIf: The file that the kubelet names is empty, is cut short, or has bytes after its JSON.
  remedy: Drain the node if you can, and delete the checkpoint file that the message names. The kubelet then starts.
