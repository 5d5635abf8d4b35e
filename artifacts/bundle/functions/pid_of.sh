pid_of() { crictl inspect -o go-template --template '{{.info.pid}}' "$(crictl ps -q --name "^$1$" "${@:2}")"; }
