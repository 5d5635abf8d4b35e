apiVersion: relapse/v1
kind: Scenario
name: kubelet-rbac-stalls-kcp
summary: After a patch upgrade the new apiserver may not reach the kubelets, so KCP cannot check etcd and its rollout stalls.
references:
  - https://github.com/kubernetes-sigs/cluster-api/issues/13770
  - https://github.com/kubernetes/kubernetes/pull/138957
fidelity: real-cause
needs: {memory: 6Gi}
cluster: {provider: capd, clusterAPI: v1.13.3, kubernetes: v1.33.4, upgradeTo: v1.33.13}
timeouts: {resync: 3s, startupProbe: 1s}

# kubeadm upgrade would make this binding, and a rollout does not. The control has it, so that it is all that differs.
arrange:
  - apply:
      objects:
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: ClusterRoleBinding
          metadata: {name: 'kubeadm:apiserver-kubelet-client'}
          roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:kubelet-api-admin'}
          subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: kube-apiserver-kubelet-client}]
fault:
  - id: binding
    delete: {object: 'clusterrolebinding/kubeadm:apiserver-kubelet-client'}
trigger:
  - id: rollout
    rollout: {patience: 75s}
signature:
  - step: {id: rollout, fails: true}
  - log:
      manager: kcp
      matches: 'unable to upgrade connection: Forbidden \(user=kube-apiserver-kubelet-client, verb=\w+, resource=nodes, subresource\S*=\[?proxy'
remedy:
  - heal: {step: binding}
  - waitMachines: {}

diagnosis:
  likely:
    - - Forbidden (user=kube-apiserver-kubelet-client ... resource=nodes ... proxy
      - retrying of unary invoker failed ... etcd-endpoints
  possible:
    - Forbidden (user=kube-apiserver-kubelet-client ... resource=nodes ... proxy
    - 'unable to upgrade connection: Forbidden ... resource=nodes'
  faint:
    - Failed to get etcd members
    - could not establish a connection to etcd members hosted on
  otherCauses:
    - A client certificate for the apiserver that was made by hand, without kubeadm's group.
    - An etcd that is down, or a kubelet that cannot be reached, if no line says Forbidden.
  confirm: 'curl -sk --cert /etc/kubernetes/pki/apiserver-kubelet-client.crt --key /etc/kubernetes/pki/apiserver-kubelet-client.key https://localhost:10250/healthz  # on the newest control plane'
  confirmedIf: The answer is Forbidden, where a sound node says ok.
  remedy: Bind the user kube-apiserver-kubelet-client to the ClusterRole system:kubelet-api-admin. KCP does that itself from v1.13.2 on.

cases:
  - name: unbound
    summary: KCP does not make the binding that the new kubeadm's certificate needs, and its rollout stalls.
    cluster:
      versions: {kcp: v1.13.1}

  - name: fixed
    summary: KCP makes the binding before it rolls the control plane.
    cluster:
      versions: {kcp: v1.13.2}
    expect: not-reproduced
