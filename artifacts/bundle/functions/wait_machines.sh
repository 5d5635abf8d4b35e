# Waits until all Machines, or those of the owner $2, are current and ready. Fails once none has changed for $1 seconds.
wait_machines() {
  local last='' now since=$SECONDS
  until name_machines; kubectl get "${2:-kubeadmcontrolplanes,machinedeployments}" -o json | jq -en 'input | all(.items // [.] | .[];
      .status.observedGeneration == .metadata.generation and
      ([.status | .replicas // 0, .readyReplicas // 0, .upToDateReplicas // .updatedReplicas // 0] | unique) == [.spec.replicas])' >/dev/null; do
    now=$(kubectl get machines -o json | jq -nr 'input.items[] |
      "\(.metadata.name) \(.spec.version) \(if .metadata.deletionTimestamp then "Deleting" else .status.phase end)"') || now=$last
    [ "$now" = "$last" ] || { echo "$now"; last=$now since=$SECONDS; }
    ((SECONDS - since < $1)) || { echo "the Machines have stood still for $1 seconds" >&2; return 1; }
    sleep 1
  done
}
