apiVersion: relapse/v1
kind: Scenario
name: etcd-rollback-restores-nothing
summary: kubeadm's rollback copies its backup into etcd's data directory, not over it, so the old etcd cannot start.
references:
  - https://github.com/kubernetes/kubernetes/issues/65580
fidelity: stand-in
# Only the upgrade from v1.33 to v1.34 takes etcd from 3.5 to 3.6, whose data the old etcd refuses.
needs: {releaseLines: [v1.33]}
cluster: {kubernetes: v1.33.4, upgradeTo: v1.34.3, leaderElection: false}
timeouts: {upgradeManifests: 90s, etcdAPICall: 3s, fileCheckFrequency: 1s, syncFrequency: 5s, apiRequest: 5s}

fault:
  # The new etcd starts and converts its data, but nothing can reach it, so kubeadm takes it for dead.
  - id: cut
    when: {output: {step: upgrade, matches: Waiting for the kubelet to restart the component}}
    rejectTraffic: {node: cp-0, port: 2379}
  # From here on nothing is in the way, and a rollback that worked would bring the old etcd back.
  - when: {output: {step: upgrade, matches: Rolling back etcd data}}
    heal: {step: cut}
trigger:
  - id: upgrade
    kubeadmUpgrade: {}
signature:
  - step: {id: upgrade, fails: true, output: Etcd data rollback successful}
  - step: {id: upgrade, output: fatal error rolling back local etcd cluster manifest}
  - file: {node: cp-0, path: /var/lib/etcd, matches: ^kubeadm-backup-etcd-}
  - log: {node: cp-0, container: etcd, matches: invalid downgrade; server version is lower than determined cluster version}
remedy:
  # Going forward keeps the writes that came after the backup.
  - command: {node: cp-0, run: rm -r /var/lib/etcd/kubeadm-backup-etcd-*}
  - command:
      node: cp-0
      run: |
        image=$(kubeadm config images list --kubernetes-version "$(kubeadm version -o short)" | grep /etcd:)
        manifest=$(sed "s|image: .*|image: $image|" /etc/kubernetes/manifests/etcd.yaml)
        echo "$manifest" >/etc/kubernetes/manifests/etcd.yaml
        systemctl restart kubelet # This ends the apiserver's back-off.
  - waitSettled: {}
  # kubeadm's preflight gives such a Job 15 s, and the controllers' watches take longer to come back.
  - timeout: 4m
    command:
      node: cp-0
      run: |
        kubectl create job awake --image="$(kubeadm config images list --kubernetes-version "$(kubeadm version -o short)" | grep /pause:)" -- /pause -v
        kubectl wait job/awake --for=condition=Complete --timeout=3m
  - kubeadmUpgrade: {}

diagnosis:
  likely:
    - - Etcd data rollback successful
      - invalid downgrade; server version is lower than determined cluster version
    - - Etcd data rollback successful
      - cluster cannot be downgraded
    - - Etcd data rollback successful
      - &schema Failed to validate schema ... is not supported
    - - Etcd data rollback successful
      - /var/lib/etcd/kubeadm-backup-etcd-20
  possible:
    - fatal error rolling back local etcd cluster
    - Rolling back etcd data
    - Etcd data rollback successful
    - Failed to healthcheck previous etcd
    - invalid downgrade; server version is lower than determined cluster version
    - cluster cannot be downgraded
    - *schema
  otherCauses:
    - An older etcd that was started by hand on a newer one's data.
    - An etcd that kubeadm could not reach, before the rollback or after it.
  confirm: ls -d /var/lib/etcd/kubeadm-backup-etcd-*
  confirmedIf: There is such a directory.
  remedy: Remove that stray copy, give etcd's manifest the new image again, and repeat the upgrade. That keeps the writes since the backup.
