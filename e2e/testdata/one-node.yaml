cluster:
  kubernetes: v1.34.3
  ipFamily: dual
  leaderElection: false
  versions: {kubelet: v1.33.4, kube-scheduler: v1.33.4, kube-proxy: v1.33.4, etcd: 3.5.21, coredns: v1.12.0}
  disks:
    - {node: cp-0, path: /var/lib/etcd}
    - {node: cp-0, path: /mnt/small, size: 8Mi}
timeouts: {apiRequest: 5s, fileCheckFrequency: 1s, syncFrequency: 5s}
trigger:
  - {id: normal, observe: {for: 10s}}
  - {id: slow, slowDisk: {node: cp-0, path: /var/lib/etcd/member/wal, delay: 100ms}}
  - {id: at-100ms, observe: {for: 12s}}
  - heal: {step: slow}
  - {id: slower, slowDisk: {node: cp-0, path: /var/lib/etcd/member/wal, delay: 1.5s}}
  - {id: at-1500ms, observe: {for: 15s}}
  - heal: {step: slower}
  - {id: healed, observe: {for: 10s}}

  - {id: stall, stallDisk: {node: cp-0, path: /var/lib/etcd/member/wal}}
  - heal: {step: stall}
  - {id: errors, failDisk: {node: cp-0, path: /mnt/small}}
  - heal: {step: errors}
  - {id: full, fillDisk: {node: cp-0, path: /mnt/small}}
  - heal: {step: full}

  - {id: write, writeFile: {node: cp-0, path: "/root/a dir/$(x); 'y'", content: "one\ntwo\n"}}
  - {id: copy, copyFile: {node: cp-0, from: "/root/a dir/$(x); 'y'", to: /root/copy}}
  - {id: edit, editFile: {node: cp-0, path: /root/copy, replace: ^two$, with: $1}}
  - {id: flip, damageFile: {node: cp-0, path: /root/copy, offset: 1, length: 3}}
  - {id: cut, damageFile: {node: cp-0, path: /root/copy, offset: 2, truncate: true}}
  - {id: remove, removeFile: {node: cp-0, path: /root/copy}}
  - heal: {step: remove}
  - heal: {step: cut}
  - heal: {step: flip}
  - heal: {step: edit}
  - heal: {step: copy}
  - heal: {step: write}

  - {id: reject, rejectTraffic: {node: cp-0, port: 10250}}
  - heal: {step: reject}
  - {id: drop, dropTraffic: {node: cp-0, family: ipv6, port: 10250}}
  - heal: {step: drop}
  - {id: name, resolveName: {node: cp-0, name: example.test, to: [192.0.2.1, '2001:db8::1']}}
  - heal: {step: name}

  - {id: stop-service, stopService: {node: cp-0, service: kubelet}}
  - heal: {step: stop-service}
  - {id: pause-service, pauseService: {node: cp-0, service: containerd}}
  - heal: {step: pause-service}
  - {id: kill-service, killService: {node: cp-0, service: containerd}}
  - heal: {step: kill-service}
  - {id: restart-service, restartService: {node: cp-0, service: kubelet}}
  - heal: {step: restart-service}
  - {id: service-flag, setServiceFlag: {node: cp-0, service: kubelet, flag: v, value: '2'}}
  - heal: {step: service-flag}
  - waitSettled: {quiet: 3s}

  - {id: pause-pod, pausePod: {node: cp-0, pod: etcd}}
  - heal: {step: pause-pod}
  - {id: kill-pod, killPod: {node: cp-0, pod: kube-controller-manager}}
  - heal: {step: kill-pod}
  - {id: restart-pod, restartPod: {node: cp-0, pod: kube-scheduler}}
  - heal: {step: restart-pod}
  - {id: stop-pod, stopPod: {node: cp-0, pod: kube-scheduler}}
  - heal: {step: stop-pod}
  - {id: pod-flag, setPodFlag: {node: cp-0, pod: kube-scheduler, flag: v, value: '2'}}
  - heal: {step: pod-flag}

  - {id: restart-node, restartNode: {node: cp-0}}
  - heal: {step: restart-node}
