# Stops the runtime, and writes links.tar into its root, which nodes will mount at $1. That archive is a copy of the
# root and of the staged programs in which all that is large, and never changes, is a link into the mount.
set -euo pipefail
shopt -s nullglob
mount=$1 links=/tmp/links

pkill -x containerd
flock /run/runtime.lock true

cd /var/lib/containerd
mkdir -p $links/var/lib $links/kind/relapse
large=(io.containerd.snapshotter.v1.*/snapshots/*/fs io.containerd.content.v1.content/blobs/*/*)
mkdir $links/var/lib/containerd
printf './%s\n' "${large[@]}" | tar -c --exclude-from=- . | tar -C $links/var/lib/containerd -x
for path in "${large[@]}"; do
	ln -s "$mount/$path" "$links/var/lib/containerd/$path"
done

mkdir programs
for release in /kind/relapse/v*; do
	mv "$release" programs
	mkdir "$links$release"
	for program in programs/"${release##*/}"/*; do
		ln -s "$mount/$program" "$links$release"
	done
done

cd $links
tar -cf /var/lib/containerd/links.tar var/lib/containerd kind/relapse
