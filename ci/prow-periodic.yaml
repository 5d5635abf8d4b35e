# Prow's jobs cannot wait for each other, so this is one shard, which merges itself. Prow uploads $ARTIFACTS whatever
# the outcome, and Spyglass shows the JUnit file.
periodics:
  - name: periodic-relapse-nightly
    cron: "17 2 * * *"
    decorate: true
    decoration_config:
      timeout: 4h
    extra_refs:
      - {org: relapse, repo: relapse, base_ref: main}
    spec:
      containers:
        # It runs as root and has apt, so relapse starts an engine of its own.
        - image: golang:1.26-bookworm
          command:
            - sh
            - -c
            - |
              # On cgroup v2, a cgroup that has processes can hand no controller down to the nodes.
              if [ -e /sys/fs/cgroup/cgroup.type ]; then
                mkdir -p /sys/fs/cgroup/init && xargs -n1 </sys/fs/cgroup/cgroup.procs >/sys/fs/cgroup/init/cgroup.procs
              fi
              export NIGHT=build-$BUILD_ID
              # Prow's own signal would stop at make. After this one, relapse collects the evidence and deletes its clusters.
              timeout 220m make nightly
              ran=$?
              make nightly-report && exit $ran
          env:
            - {name: MATRIX, value: 'own,v1.36.3:v1.37.2'}
            - {name: RELAPSE_CACHE, value: /cache}
          securityContext: {privileged: true}
          resources:
            requests: {cpu: "8", memory: 20Gi}
            limits: {cpu: "8", memory: 20Gi}
          # The engine's data cannot lie on the container's own overlay.
          volumeMounts:
            - {name: cache, mountPath: /cache}
      volumes:
        - {name: cache, emptyDir: {}}
