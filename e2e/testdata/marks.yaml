cluster: {kubernetes: v1.33.4}
trigger:
  # It fails on a cluster that has another arm's marks, and leaves its own everywhere that a restore reads from.
  - command:
      node: cp-0
      run: |
        set -eu
        for dir in /root /etc/kubernetes /var/lib/etcd /var/lib/kubelet /var/lib/containerd; do mkdir $dir/mark; done
        kubectl create configmap mark
        ctr --namespace=k8s.io images tag registry.k8s.io/pause:3.10 relapse.test/mark:1
        if touch /kind/relapse/stock/mark || touch /kind/relapse/agent/mark; then exit 1; fi
