cluster: {kubernetes: v1.33.4, leaderElection: false}
timeouts: {apiRequest: 5s}
# These put the cluster's own keys and tokens into what is collected, in the ways that people do.
trigger:
  - copyFile: {node: cp-0, from: /etc/kubernetes/admin.conf, to: /etc/kubernetes/manifests/.admin.conf}
  - copyFile: {node: cp-0, from: /etc/kubernetes/pki/sa.key, to: /etc/kubernetes/manifests/.sa.key}
  - writeFile:
      node: cp-0
      path: /root/leak.sh
      content: |
        export KUBECONFIG=/etc/kubernetes/admin.conf
        head -c 18 /dev/urandom | base32 | tr -d '=\n' >/root/value
        kubectl create secret generic canary --from-file=/root/value
        kubeadm init phase upload-certs --upload-certs --config /kind/kubeadm.conf | tee /root/upload
        kubectl create token default | tee /root/token; echo
        kubeadm token create --print-join-command
        kubeadm token list
        kubectl get secrets -A -o yaml
        kubectl get secrets -A -o json
        kubectl get --raw /api/v1/namespaces/default/secrets/canary
        kubectl config view --raw
        cat /etc/kubernetes/pki/ca.key
        base64 /etc/kubernetes/pki/etcd/ca.key
        base64 /etc/kubernetes/admin.conf
        base64 -w0 /etc/kubernetes/super-admin.conf; echo
        echo all is out
        sleep infinity
  - writeFile: {node: cp-0, path: /etc/systemd/system/leak.service, content: "[Service]\nExecStart=bash /root/leak.sh\n"}
  - restartService: {node: cp-0, service: leak}
  - waitFor: {log: {node: cp-0, service: leak, matches: all is out}}
