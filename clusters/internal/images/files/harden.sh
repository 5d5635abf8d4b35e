#!/bin/bash
# Runs before kind's entrypoint. The node is not privileged, so Docker has made /proc/sys and the cgroups read-only.
# Open up only what belongs to this node.
set -euo pipefail

for mountpoint in $(findmnt -Rlno TARGET /sys/fs/cgroup); do
	mount -o remount,bind,rw "$mountpoint"
done
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net

# The kubelet sets these for the whole host unless they already have the values it wants.
mkdir -p /kind/relapse/sysctl
for setting in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1 vm/panic_on_oom=0 \
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	name=${setting%=*}
	echo "${setting#*=}" >"/kind/relapse/sysctl/${name##*/}"
	mount --bind "/kind/relapse/sysctl/${name##*/}" "/proc/sys/$name"
done

# Lowering an OOM score takes CAP_SYS_RESOURCE, which nodes do not get.
sed -i 's/restrict_oom_score_adj = false/restrict_oom_score_adj = true/' /etc/containerd/config.toml

# Without this the journal is in memory, and goes when the node stops.
mkdir -p /var/log/journal

# At its first boot, a node that has a stock takes its images and its agent from that.
mkdir -p /kind/relapse/patches
if [ -d /kind/relapse/stock ] && [ ! -L /kind/relapse/relapse-agent ]; then
	rm -rf /var/lib/containerd /kind/relapse/images.tar
	tar -C / -xf /kind/relapse/stock/links.tar
	ln -s agent/relapse-agent /kind/relapse
elif [ -d /kind/relapse/containerd ] && [ ! -d /var/lib/containerd ]; then
	cp -a /kind/relapse/containerd /var/lib
fi

# kind and kubeadm find the node's address by its default route, which a sealed network may not supply.
ip route replace default via "$RELAPSE_GATEWAY"
if [ -n "${RELAPSE_IPV6:-}" ]; then
	echo 0 >/proc/sys/net/ipv6/conf/all/disable_ipv6
	echo 1 >/proc/sys/net/ipv6/conf/all/forwarding
	ip address replace "$RELAPSE_IPV6/64" dev eth0 nodad
	ip -6 route replace default dev eth0
fi
for route in $RELAPSE_ROUTES; do
	ip route replace "${route%=*}" via "${route#*=}"
done

exec /usr/local/bin/entrypoint /sbin/init
