# The least that a CNI does, for one node: a DaemonSet that configures plugins which the node has.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: shop-net, namespace: kube-system}
spec:
  selector: {matchLabels: {app: shop-net}}
  template:
    metadata: {labels: {app: shop-net}}
    spec:
      hostNetwork: true
      tolerations: [{operator: Exists}]
      volumes: [{name: config, hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}}]
      containers:
        - name: install
          image: example.com/shop/app:1
          volumeMounts: [{name: config, mountPath: /net.d}]
          args:
            - install
            - /net.d/10-shop.conflist
            - |
              {"cniVersion": "0.3.1", "name": "shop", "plugins": [{"type": "ptp",
                "ipam": {"type": "host-local", "subnet": "${POD_SUBNET}", "routes": [{"dst": "0.0.0.0/0"}]}}]}
