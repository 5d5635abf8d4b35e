version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, misspell, unconvert, unparam]
  settings:
    misspell:
      ignore-rules: [judgement]
    # These keep data flowing one way: scenario, cluster, evidence, verdict.
    depguard:
      rules:
        verdict:
          files: ["**/internal/verdict/**", "**/internal/evidence/**", "**/internal/scenario/**"]
          deny:
            - {pkg: github.com/relapse/relapse/internal/clusters, desc: plans and verdicts know no cluster}
        offline:
          files: ["**/internal/runs/**", "**/internal/report/**", "**/internal/bundle/**", "**/internal/search/**", "**/internal/nightly/**", "**/internal/artifacts/**"]
          deny:
            - {pkg: github.com/relapse/relapse/internal/clusters, desc: reports are made from saved evidence alone}
            - {pkg: github.com/relapse/relapse/internal/runner, desc: reports are made from saved evidence alone}
        clusters:
          files: ["**/internal/clusters/**"]
          deny:
            - {pkg: github.com/relapse/relapse/internal/scenario, desc: clusters know nothing of scenarios}
        cluster-api:
          files: ["!**/internal/clusters/capd/driver/**"]
          deny:
            - {pkg: sigs.k8s.io/cluster-api, desc: only the driver imports Cluster API}
            - {pkg: sigs.k8s.io/controller-runtime, desc: it defines a flag in every program that links it}
    forbidigo:
      forbid:
        - {pattern: ^time\.Sleep$, msg: wait for a condition}
        - {pattern: ^time\.(Now|Since)$, msg: a verdict never reads a clock}
  exclusions:
    rules:
      - {linters: [forbidigo], text: never reads a clock, path-except: internal/verdict/}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
