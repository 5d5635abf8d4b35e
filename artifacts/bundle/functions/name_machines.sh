# Exports the Machines' names as CP_0, CP_1, WORKER_0 and so on, in the order in which they were made.
name_machines() {
  kubectl get machines --sort-by .metadata.creationTimestamp -o name --request-timeout 3s 2>/dev/null | cut -d/ -f2 >>machines.txt || true
  eval "$(awk 'seen[$0]++ == 0 { role = /-md-/ ? "WORKER" : "CP"; print "export " role "_" count[role]++ "=" $0 }' machines.txt)"
}
