apiVersion: relapse/v1
kind: Scenario
name: stored-version-blocks-crd
summary: A CRD cannot be upgraded to a release that drops an old API version, because its objects were once stored in that version.
references:
  - https://github.com/kubernetes-sigs/cluster-api-provider-openstack/issues/2863
  - https://github.com/kubernetes-sigs/cluster-api/issues/6691
fidelity: real-cause
cluster: {kubernetes: v1.33.4, leaderElection: false}

fault:
  # An old release of the provider, which only long-lived clusters have had.
  - apply:
      objects:
        - apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata: {name: widgets.example.com}
          spec: &widgets
            group: example.com
            scope: Cluster
            names: {plural: widgets, kind: Widget}
            versions:
              - &alpha {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
  - apply: {objects: [{apiVersion: example.com/v1alpha1, kind: Widget, metadata: {name: old}}], ready: false}
trigger:
  # The next release stores v1, and the one after it has only that.
  - apply:
      objects:
        - apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata: {name: widgets.example.com}
          spec: {<<: *widgets, versions: [{<<: *alpha, storage: false}, &v1 {<<: *alpha, name: v1}]}
  - id: upgrade
    timeout: 15s
    apply: &latest
      objects:
        - apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata: {name: widgets.example.com}
          spec: {<<: *widgets, versions: [*v1]}
signature:
  - step: {id: upgrade, fails: true, output: 'status\.storedVersions\[0\]: Invalid value: "v1alpha1": .*must (appear|remain) in spec\.versions'}
remedy:
  - command: {node: cp-0, run: 'kubectl get widgets --output=json | kubectl replace --filename=-'}
  - command: {node: cp-0, run: 'kubectl patch crd widgets.example.com --subresource=status --type=merge --patch=''{"status":{"storedVersions":["v1"]}}'''}
  - apply: *latest
  - command: {node: cp-0, run: kubectl get widgets.v1.example.com old}

diagnosis:
  likely:
    - status.storedVersions ... must appear in spec.versions
    - status.storedVersions ... missing from spec.versions
  possible:
    - is invalid status.storedVersions
    - risk of data loss updating ... new CRD removes version
    - request to convert CR from an invalid group/version
  otherCauses:
    - A CRD that marks no version, or two, as the one to store.
    - A version that was forced out of the CRD while objects were still stored in it.
  confirm: kubectl get crds -o custom-columns=NAME:.metadata.name,STORED:.status.storedVersions
  confirmedIf: The CRD has a stored version that its new definition lacks.
  remedy: Write each object of that kind again, so that it is stored in the new version. Only then take the old version out of the CRD's status.storedVersions.
