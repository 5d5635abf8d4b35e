# Prints the ID of a node's member. One that has never started has no name yet.
etcd_member() {
  etcdctl member list | awk -F ', ' -v name="$1" '$3 == name { named = $1 } $3 == "" { unnamed = $1 } END { print named ? named : unnamed }'
}
