apiVersion: relapse/v1
kind: Scenario
name: dual-stack-loopback
summary: A port-forward to etcd fails, or does not, when one of a dual-stack node's two loopbacks is broken.
references:
  - https://github.com/kubernetes-sigs/cluster-api/issues/4253
fidelity: stand-in
needs: {features: [ipv6]}
cluster: {kubernetes: v1.33.4, ipFamily: dual}

trigger:
  - observe: {for: 10s}
  - id: forward
    portForward: {node: cp-0}
remedy:
  - heal: {step: break}
  - waitSettled: {}
  - portForward: {node: cp-0}

diagnosis:
  likely:
    # The same words for tcp6 only say that localhost has no IPv6 address, which is common and does no harm.
    - 'failed to connect to localhost:2379 inside namespace ... dial tcp4: address localhost: no suitable address found'
    - 'failed to connect to localhost:2379 inside namespace ... 127.0.0.1:2379: connect: connection timed out'
  possible:
    - failed to connect to localhost:2379 inside namespace
    - Failed to connect to the etcd pod on the
    - could not establish a connection to any etcd node
    - error forwarding port 2379 to pod ... connection refused
    - - 'serving client traffic securely ... "address":"[::1]:2379"'
      - 'dial tcp 127.0.0.1:2379: connect: connection refused'
  faint:
    - error forwarding port 2379 to pod
    - could not establish a connection to etcd members hosted on
    - 'dial tcp [::1]:2379: connect: connection refused'
    - failed to connect to localhost ... inside namespace
    - failed to execute portforward in network namespace
  otherCauses:
    - An etcd that is not running. That is the usual cause, and it is refused on both loopbacks too.
  confirm: ss -ltn 'sport = 2379'; getent ahosts localhost; iptables -S | grep 2379
  confirmedIf: etcd runs, but does not listen on 127.0.0.1, or localhost does not resolve to that, or a rule blocks the port.
  remedy: If etcd runs, let it listen on 127.0.0.1, let localhost resolve to that, and remove any rule that blocks it.

cases:
  - name: refused
    summary: IPv4 loopback refuses port 2379, and containerd reports both loopbacks while etcd is alive.
    fault:
      # The apiserver's open connections are spared, since the port-forward goes through it.
      - id: break
        rejectTraffic: {node: cp-0, address: 127.0.0.1, port: 2379, newOnly: true}
    signature:
      - step: {id: forward, fails: true}
      - log:
          node: cp-0
          service: containerd
          matches: 'failed to connect to localhost:2379 inside namespace .* IPv4: dial tcp4 127\.0\.0\.1:2379: connect: connection refused IPv6 dial tcp6 \[::1\]:2379: connect: connection refused'
      - etcd: {node: cp-0, for: 9s}

  - name: ipv6-only-listener
    summary: etcd listens on ::1 in place of 127.0.0.1. The port-forward works, and the node's apiserver does not.
    # The port-forward needs an apiserver that still works.
    cluster: {controlPlanes: 3}
    timeouts: {apiRequest: 5s}
    fault:
      - id: break
        editFile:
          node: cp-2
          path: /etc/kubernetes/manifests/etcd.yaml
          replace: --listen-client-urls=https://127\.0\.0\.1:2379
          with: --listen-client-urls=https://[::1]:2379
      - waitFor:
          log: {node: cp-2, container: etcd, matches: 'serving client traffic securely.*\[::1\]:2379'}
    trigger:
      - observe: {for: 20s}
      - id: forward
        portForward: {node: cp-2}
    signature:
      - step: {id: forward, fails: false, output: '"health":"true"'}
      - apiServer: {node: cp-2, ready: false, for: 10s}
      - log: {node: cp-2, container: kube-apiserver, matches: 'dial tcp 127\.0\.0\.1:2379: connect: connection refused'}
    remedy:
      - heal: {step: break}
      - waitSettled: {}
      - portForward: {node: cp-2}

  - name: ipv6-only-localhost
    summary: localhost resolves to ::1 alone, so the port-forward fails on a healthy cluster.
    fault:
      - id: break
        resolveName: {node: cp-0, name: localhost, to: '::1'}
    signature:
      - step: {id: forward, fails: true}
      - log:
          node: cp-0
          service: containerd
          matches: 'failed to connect to localhost:2379 inside namespace .* IPv4: dial tcp4: address localhost: no suitable address found IPv6 dial tcp6 \[::1\]:2379: connect: connection refused'
      - etcd: {node: cp-0, for: 9s}
      - apiServer: {node: cp-0, ready: true, for: 9s}

  - name: dropped
    summary: IPv4 loopback drops port 2379, and the port-forward hangs for about two minutes.
    fault:
      - id: break
        dropTraffic: {node: cp-0, address: 127.0.0.1, port: 2379, newOnly: true}
    signature:
      - step: {id: forward, fails: true, takesAtLeast: 100s}
      - log:
          node: cp-0
          service: containerd
          matches: 'failed to connect to localhost:2379 inside namespace .* IPv4: dial tcp4 127\.0\.0\.1:2379: connect: connection timed out'
      - etcd: {node: cp-0, for: 100s}
