apiVersion: relapse/v1
kind: Scenario
name: kcp-dies-between-writes
summary: KCP dies after it has removed an etcd member and before it deletes the Machine, and then waits for that member for good.
references:
  - https://github.com/kubernetes-sigs/cluster-api/issues/3978
  - https://github.com/kubernetes-sigs/cluster-api/issues/4365
  - https://github.com/kubernetes-sigs/cluster-api/issues/8877
fidelity: stand-in
needs: {memory: 8Gi}
cluster:
  provider: capd
  clusterAPI: v1.7.4
  kubernetes: v1.29.4
  controlPlanes: 3
  # An apiserver that has lost its etcd is killed outright after 15 s, where upstream takes 80 s.
  patches:
    - target: kube-apiserver
      patch: {spec: {containers: [{name: kube-apiserver, livenessProbe: {periodSeconds: 5, failureThreshold: 3, terminationGracePeriodSeconds: 1}}]}}
timeouts: {apiRequest: 10s, startupProbe: 1s}

fault:
  # The gap between the two writes lasts milliseconds. This holds it open.
  - id: gap
    command:
      node: management
      run: |
        kubectl apply --filename=- <<'END'
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingWebhookConfiguration
        metadata: {name: gap}
        webhooks:
          - name: gap.relapse.invalid
            clientConfig: {service: {namespace: default, name: nobody}}
            rules: [{apiGroups: [cluster.x-k8s.io], apiVersions: ['*'], resources: [machines], operations: [DELETE]}]
            admissionReviewVersions: [v1]
            sideEffects: None
        END
      confirm: kubectl get validatingwebhookconfiguration gap
      undo: kubectl delete validatingwebhookconfiguration gap
  - when:
      log: {manager: kcp, matches: Failed to delete control plane machine}
    killManager: {manager: kcp}
  # A KCP that starts again chooses again. Where failure domains tie, it does so at random.
  - command:
      node: management
      run: kubectl annotate machine "$CP_1" --namespace="${CP_1%-*}" cluster.x-k8s.io/delete-machine=true
  - heal: {step: gap}
trigger:
  - id: scale
    scale: {replicas: 1, patience: 75s}
signature:
  - step: {id: scale, fails: true}
  - log: {node: cp-0, container: etcd, matches: the member has been permanently removed from the cluster}
  - log: {manager: kcp, matches: Waiting for control plane to pass preflight checks.*EtcdMemberHealthy}
  - machines: {count: 3, for: 45s}
remedy:
  - deleteMachine: {node: cp-0}

diagnosis:
  possible:
    - - &missing Waiting for control plane to pass preflight checks ... Missing etcd member
      - Failed to delete control plane machine
    - - *missing
      - the member has been permanently removed from the cluster
    - Waiting for control plane to pass preflight checks ... Missing etcd member ... CrashLoopBackOff
  faint:
    - Missing etcd member
    - Etcd doesn't have an etcd member for Node
    - control plane nodes, but ... etcd members
  otherCauses:
    - A member that somebody has removed by hand.
    - A Machine that is being deleted in good order, or one that has not joined etcd yet.
  confirm: kubectl get machines --all-namespaces -o yaml | grep 'Missing etcd member'
  confirmedIf: It prints that message, and no Machine is being deleted.
  remedy: Delete the Machine that has no member. Cluster API v1.8.2 and later delete the Machine first, and so leave no such gap.
