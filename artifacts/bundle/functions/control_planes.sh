# Prints the control planes that run and have joined.
control_planes() {
  local name
<%- if .Plan.Cluster.Managed %>
  name_machines
<%- end %>
  for name in "${!CP_@}"<% if .Plan.Cluster.Spares %> "${!SPARE_@}"<% end %>; do
    if [ "$(docker inspect -f '{{.State.Status}}' "${!name}")" = running ] && docker cp "${!name}:/etc/kubernetes/admin.conf" - >/dev/null; then
      echo "${!name}"
    fi 2>/dev/null
  done
}
