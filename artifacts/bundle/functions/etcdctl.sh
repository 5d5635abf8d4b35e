etcdctl() {
  local pki=/etc/kubernetes/pki/etcd
  crictl exec "$(crictl ps -q --name '^etcd$')" etcdctl --cacert $pki/ca.crt --cert $pki/peer.crt --key $pki/peer.key "$@"
}
