apiVersion: relapse/v1
kind: Rehearsal
name: removed-flag
summary: The apiserver of 1.33 no longer has --cloud-provider, which this cluster's configuration still gives it.
cluster: {kubernetes: v1.32.3, upgradeTo: v1.33.4, kubeadmConfig: kubeadm-config.yaml}
# kubeadm would wait five minutes for the apiserver before it rolls back.
timeouts: {upgradeManifests: 2m}
