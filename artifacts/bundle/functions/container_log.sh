container_log() { for id in $(crictl ps -aq --name "^$1$"); do crictl logs --since "$2" "$id" 2>&1 || true; done; }
