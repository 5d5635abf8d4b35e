apiVersion: relapse/v1
kind: Scenario
name: canaries
summary: Somebody ran migrate --db-password @summary@ here.
references: ['https://me:@reference@@tracker.example/1', '@anchored@']
fidelity: stand-in
needs: {cpus: 1000}
secrets: {FROM_ENV: {env: RELAPSE_TEST_SECRET}}
cluster:
  kubernetes: v1.33.4
  patches:
    - {target: etcd, patch: {spec: {containers: [{name: etcd, env: [{name: ETCD_PASSWORD, value: '@patch@'}]}]}}}
    - {target: kube-apiserver, type: json, patch: '[{op: add, path: /spec/containers/0/command/-, value: --oidc-client-secret=@patchText@}]'}
arrange:
  - command: {node: cp-0, run: kubeadm token create @token@}
  - command: {node: cp-0, run: 'true; true; true; true; true; true; true; true; true; true; migrate --db-password @flag@ "$FROM_ENV"'}
  - command:
      node: cp-0
      run: |
        DB_PASS=@variable@ curl -u me:@user@ -H 'Authorization: Bearer @header@' https://db.example
        kubectl create secret generic db --from-literal=login=@literal@
        kubectl apply -f - <<EOF
        apiVersion: v1
        kind: Secret
        metadata: {name: piped}
        stringData:
          login: @hereDoc@
        EOF
fault:
  - apply:
      objects:
        - apiVersion: v1
          kind: Secret
          metadata: {name: db, annotations: {copy: '@stringData@'}}
          data: {login: '@data/b64@', file: '@anchored/b64@'}
          stringData:
            login: '@stringData@'
            alias: '@anchored@'
            given: ${FROM_ENV}
            app.conf: |
              user: app
              login: @severalLines@
        - apiVersion: v1
          kind: ConfigMap
          metadata: {name: app}
          data: {app.json: '{"db": {"password": "@configMap@"}}', url: 'postgres://app:@url@@db/app'}
        - apiVersion: v1
          kind: Pod
          metadata: {name: app}
          spec:
            containers:
              - {name: app, image: 'app:1', args: [--api-key, '@argument@'], env: [{name: DB_PASSWORD, value: '@env@'}, {name: OTHER, value: '@stringData@'}]}
  - writeFile:
      node: cp-0
      path: /etc/kubernetes/enc.yaml
      content: |
        kind: EncryptionConfiguration
        resources: [{resources: [secrets], providers: [{aescbc: {keys: [{name: one, secret: @encryption@}]}}]}]
  - editFile: {node: cp-0, path: /etc/app.ini, replace: 'password = @replace@', with: 'password = @with@'}
  - setPodFlag: {node: cp-0, pod: kube-apiserver, flag: oidc-client-secret, value: '@podFlag@'}
  - setServiceFlag: {node: cp-0, service: kubelet, flag: registry-password, value: '@serviceFlag@'}
  - id: script
    command: {node: cp-0, run: 'PASSWORD=@run@ break', confirm: 'check --token @confirm@', undo: 'mend --password=@undo@'}
  - waitFor: {field: {object: pod/app, path: '.spec.containers[0].env[?(@.name=="DB_PASSWORD")].value', equals: '@equals@'}}
  - when: {output: {step: look, matches: 'PASSWORD=@when@'}}
    stopService: {node: cp-0, service: kubelet}
trigger:
  - id: look
    command: {node: cp-0, run: kubectl get nodes}
signature:
  - step: {id: look, output: 'kubeadm join .* --token [a-z]{6}\.\w{16} --discovery'}
  - step: {id: look, output: '^login @stringData@ refused'}
  - step: {id: look, output: '--password @pattern@$'}
  - step: {id: look, output: 'saw ${FROM_ENV}'}
fixes:
  - summary: It no longer takes --password @fix@
    checks: [{log: {node: cp-0, service: kubelet, matches: 'TOKEN=@fixPattern@'}}]
remedy:
  - heal: {step: script}
waive: {dns-resolves: 'The resolver wants password=@waiver@'}
cases:
  - name: first
  - name: second
    remedy:
      - command: {node: cp-0, run: mysql -u me -p@inCase@ app}
