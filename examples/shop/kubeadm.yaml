# As the team's repository has it. relapse lists what it has to replace.
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
clusterName: shop-prod
kubernetesVersion: v1.32.3
controlPlaneEndpoint: api.shop.example.com:6443
networking:
  podSubnet: 10.244.0.0/16
  serviceSubnet: 10.100.0.0/16
apiServer:
  certSANs: [api.shop.example.com]
  extraArgs:
    - {name: encryption-provider-config, value: /etc/kubernetes/policies/encryption.yaml}
    - {name: audit-policy-file, value: /etc/kubernetes/policies/audit-policy.yaml}
    - {name: audit-log-path, value: /var/log/audit/audit.log}
    - {name: audit-log-maxsize, value: '20'}
  extraVolumes:
    - {name: policies, hostPath: /etc/kubernetes/policies, mountPath: /etc/kubernetes/policies, readOnly: true, pathType: Directory}
    - {name: audit, hostPath: /var/log/audit, mountPath: /var/log/audit, pathType: DirectoryOrCreate}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 192.0.2.11}
nodeRegistration: {name: shop-cp-1}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
maxPods: 60
systemReserved: {cpu: 500m, memory: 1Gi}
