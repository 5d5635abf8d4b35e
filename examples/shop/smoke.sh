#!/bin/bash
set -euo pipefail

# The shop answers through its Service.
[ "$(curl -fsS --max-time 5 "http://$(kubectl -n shop get service shop -o jsonpath='{.spec.clusterIP}')")" = open ]

# Its Secret can be read, is encrypted in etcd, and the audit log has the read.
grep -aq 'k8s:enc:aescbc:v1:first' /var/lib/etcd/member/snap/db
kubectl --server "https://$(hostname):6443" -n shop get secret shop -o name
grep -q '"resource":"secrets"' /var/log/audit/audit.log
