# Waits until the API and the static pods have been up and unchanged for $1 seconds<% if not .Plan.Cluster.NoLeaderElection %>, and the controllers lead again<% end %>.
settle() {
  local last='' now since=$SECONDS
  while ((SECONDS - since < $1)); do
    now=$(kubectl get --raw=/readyz --request-timeout=3s 2>/dev/null &&
      uids=$(kubectl -n kube-system get pods -l tier=control-plane --field-selector="spec.nodeName=$(hostname)" \
        -o jsonpath='{..annotations.kubernetes\.io/config\.hash}') &&
      for uid in $uids; do crictl ps -q --label "io.kubernetes.pod.uid=$uid" | grep . || exit; done) || now=$SECONDS
    [ "$now" = "$last" ] || last=$now since=$SECONDS
    sleep 1
  done
<%- if not .Plan.Cluster.NoLeaderElection %>
  for lease in kube-controller-manager kube-scheduler; do
    renewed() { kubectl -n kube-system get lease $lease --ignore-not-found -o jsonpath='{.spec.renewTime}' || true; }
    last=$(renewed)
    while [ -n "$last" ] && [ "$(renewed)" = "$last" ]; do sleep 1; done
  done
<%- end %>
}
