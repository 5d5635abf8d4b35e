apiVersion: relapse/v1
kind: Scenario
name: upgrade-drops-encryption
summary: kubeadm upgrade drops an apiserver flag that was added by hand, and encrypted Secrets can no longer be read.
references:
  - https://github.com/kubernetes/kubeadm/issues/2867
fidelity: real-cause
cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3, leaderElection: false}
timeouts: {fileCheckFrequency: 1s, syncFrequency: 5s, apiRequest: 5s}

arrange:
  # The apiserver's pod already mounts this directory.
  - command:
      node: cp-0
      run: |
        cat >/etc/kubernetes/pki/encryption.yaml <<EOF
        apiVersion: apiserver.config.k8s.io/v1
        kind: EncryptionConfiguration
        resources:
          - resources: [secrets]
            providers:
              - aescbc: {keys: [{name: first, secret: "$(head -c 32 /dev/urandom | base64)"}]}
              - identity: {}
        EOF
fault:
  - setPodFlag: {node: cp-0, pod: kube-apiserver, flag: encryption-provider-config, value: /etc/kubernetes/pki/encryption.yaml}
  # kubeadm's preflight gives a Job 15 s, and the controllers' watches take longer to come back.
  - waitSettled: {quiet: 40s}
trigger:
  - command: {node: cp-0, run: kubectl create secret generic canary --from-literal=bird=yellow && kubectl get secret canary}
  - id: upgrade
    kubeadmUpgrade: {}
  - id: read
    timeout: 4m
    command:
      node: cp-0
      # The new kubelet restarts the apiserver, so only an answer counts.
      run: |
        until answer=$(kubectl get secret canary 2>&1) || [[ $answer == *InternalError* ]]; do sleep 1; done
        echo "$answer"
        [[ $answer != *InternalError* ]]
signature:
  - step: {id: upgrade, fails: false}
  - file: {node: cp-0, path: /etc/kubernetes/manifests/kube-apiserver.yaml, matches: encryption-provider-config, never: true}
  - step: {id: read, exitCode: 1, output: identity transformer tried to read encrypted data}
remedy:
  - setPodFlag: {node: cp-0, pod: kube-apiserver, flag: encryption-provider-config, value: /etc/kubernetes/pki/encryption.yaml}
  - waitSettled: {}
  - command: {node: cp-0, run: 'test "$(kubectl get secret canary -o jsonpath={.data.bird} | base64 -d)" = yellow'}

diagnosis:
  likely:
    - - &identity identity transformer tried to read encrypted data
      - Component "kube-apiserver" upgraded successfully
  possible:
    - *identity
    - unable to transform key ... /registry/
    - no matching prefix found
    - data from the storage is not transformable
    - 'Error from server: illegal base64 data at input byte 3'
    - failed to decrypt ... /registry/secrets
    - 'unable to decode ... k8s:enc:'
  faint:
    - 'informers not started yet: [*v1.Secret]'
    - failed to list *core.Secret
  otherCauses:
    - A provider or a key that was taken out of the encryption configuration before the Secrets were rewritten.
    - One apiserver of several that has another configuration.
    - A key that has changed under its name, or a KMS plugin that is away.
  confirm: grep encryption-provider-config /etc/kubernetes/manifests/kube-apiserver.yaml /etc/kubernetes/tmp/kubeadm-backup-manifests-*/kube-apiserver.yaml
  confirmedIf: Only a backup has the flag.
  remedy: Copy the flag from the backup into the apiserver's manifest, with any volume and mount of its file. Add them to apiServer.extraArgs and extraVolumes in the ConfigMap kubeadm-config before you upgrade another control plane.
