kubelet_reported() {
  [ "$(kubelet --version)" = "Kubernetes $(kubectl --kubeconfig /etc/kubernetes/kubelet.conf get node "$(hostname)" -o jsonpath='{.status.nodeInfo.kubeletVersion}')" ]
}
