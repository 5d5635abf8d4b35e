apiVersion: relapse/v1
kind: Scenario
name: webhook-starves-leases
summary: An admission webhook that may be ignored, but hangs, costs the controller manager and the scheduler their leases.
references:
  - https://github.com/kubernetes/kubernetes/issues/90217
fidelity: real-cause
cluster: {kubernetes: v1.33.4}

arrange:
  # Nothing listens there, so each call fails at once and is ignored.
  - id: webhook
    apply:
      objects:
        - apiVersion: admissionregistration.k8s.io/v1
          kind: ValidatingWebhookConfiguration
          metadata: {name: policy}
          webhooks:
            - name: policy.example.com
              clientConfig: {url: 'https://127.0.0.1:9443/'}
              rules: [{apiGroups: ['*'], apiVersions: ['*'], operations: [CREATE, UPDATE], resources: ['*']}]
              failurePolicy: Ignore
              sideEffects: None
              admissionReviewVersions: [v1]
fault:
  - dropTraffic: {node: cp-0, port: 9443}
trigger:
  - observe: {for: 45s}
signature:
  - log: {node: cp-0, container: kube-apiserver, matches: 'Failed calling webhook, failing open policy.example.com.*(deadline exceeded|canceled|timeout)'}
  - log: {node: cp-0, container: kube-controller-manager, matches: leaderelection lost}
  - lease: {name: kube-controller-manager, renewed: false, for: 30s}
  - lease: {name: kube-scheduler, renewed: false, for: 30s}
  # Nothing else looks wrong.
  - apiServer: {node: cp-0, ready: true, for: 30s}
remedy:
  - delete: {object: validatingwebhookconfiguration/policy}

diagnosis:
  likely:
    - - &hangs Failed calling webhook, failing open ... context
      - Failed to update lock ... timeout=5s
      - &lost leaderelection lost
    - - *hangs
      - Failed to update lease ... timeout=5s
      - *lost
  possible:
    - - &open Failed calling webhook, failing open
      - *lost
    - - *open
      - Failed to renew lease
    - - *open
      - Failed to update lock
    - Failed to update lock ... failed calling webhook
    - Failed to update lease ... failed calling webhook
  faint:
    - *open
    - Failed to update lock ... timeout=5s
    - Failed to update lock ... timeout=10s
    - Failed to update lease ... timeout=5s
    - Failed to renew lease
    - *lost
    - Failed to update lock
    - Failed to update lease
    - failed calling webhook ... context deadline exceeded
    - failed calling webhook ... Client.Timeout exceeded
  otherCauses:
    - An etcd or apiserver that is slow or away, which fails webhooks and leases alike.
  confirm: kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations -o custom-columns='NAME:.metadata.name,TIMEOUT:..timeoutSeconds,RESOURCES:..resources'
  confirmedIf: A webhook whose server does not answer covers leases, with a timeout of 5 s or more.
  remedy: Delete the webhook's configuration. Then keep it off leases, or give it a timeout well below 5 s.
