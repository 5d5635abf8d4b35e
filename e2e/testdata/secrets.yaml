cluster: {kubernetes: v1.33.4, leaderElection: false}
secrets: {GIVEN: {env: RELAPSE_E2E_SECRET}}
arrange:
  # This is printed before anything shows that it is a secret.
  - id: early
    command: {node: cp-0, run: 'head -c 15 /dev/urandom | base32 | tee /root/value; echo "given $GIVEN"'}
  - apply:
      objects:
        - {apiVersion: v1, kind: Secret, metadata: {name: given}, stringData: {login: '${GIVEN}'}}
        - apiVersion: apps/v1
          kind: Deployment
          metadata: {name: shop}
          spec:
            selector: {matchLabels: {app: shop}}
            template:
              metadata: {labels: {app: shop}}
              spec:
                containers: [{name: shop, image: 'registry.k8s.io/pause:3.10', env: [{name: OTHER, value: '${GIVEN}'}]}]
trigger:
  - id: late
    command:
      node: cp-0
      run: |
        kubectl create secret generic made --from-file=/root/value
        kubectl delete secret made
        logger "it is $(cat /root/value)"
        base64 /root/value
        test "$(kubectl get secret given -o jsonpath={.data.login} | base64 -d)" = "$GIVEN"
        echo "login $GIVEN works"
  - observe: {for: 8s}
signature:
  - step: {id: late, output: '^login ${GIVEN} works'}
  - field: {object: deployment/shop, path: '.spec.template.spec.containers[0].env[0].value', equals: '${GIVEN}', for: 6s}
  - step: {id: late, fails: true}
