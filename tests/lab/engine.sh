#!/bin/sh
# Process 1 of the private Docker engine. It has mount, network and process namespaces of its own,
# and a throw-away root, so it writes nothing on the machine but its data folder.
set -eu
system=$1 docker=$2 data=$3 scratch=$4 cgroup=$5

root=$scratch/root
mkdir "$root" "$scratch/upper" "$scratch/work"
mount -t overlay overlay -o "lowerdir=$system,upperdir=$scratch/upper,workdir=$scratch/work" "$root"
cd "$root"
mkdir -p var/lib/docker usr/lib/modules socket old-root
cp "$docker/usr/sbin/dockerd" "$docker/usr/sbin/docker-proxy" usr/local/bin/
cp "$docker/usr/bin/tini-static" usr/local/bin/docker-init
mount --bind "$data" var/lib/docker
mount --bind "$scratch/socket" socket
mount -t proc proc proc
mount -t sysfs sysfs sys
mount --rbind /sys/fs/cgroup sys/fs/cgroup
mount --rbind /dev dev
mount -t tmpfs tmpfs run
: >etc/resolv.conf
pivot_root . old-root
export PATH=/usr/local/bin:/usr/sbin:/usr/bin
hash -r
umount -l /old-root
mount --make-rshared /
ip link set lo up
exec docker-init -- dockerd --host=unix:///socket/docker.sock --cgroup-parent="$cgroup" \
  --exec-opt=native.cgroupdriver=cgroupfs
