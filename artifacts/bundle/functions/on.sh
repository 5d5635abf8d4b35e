# Runs its input as root on each of the given nodes, and stops at the first command that fails.
on() {
  local node script
  script=$(<% with .NodeFunctions %>declare -f <% join . " " %>; <% end %>cat)
<%- if .Plan.Cluster.Managed %>
  name_machines
<%- end %>
  for node in "${@:?there is no such node}"; do
    docker exec -e KUBECONFIG=/etc/kubernetes/admin.conf<% range .Variables %> -e <% . %><% end %> "$node" bash -euo pipefail -c "$script" || return
  done
}
