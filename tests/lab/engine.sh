#!/bin/sh
# Process 1 of the private Docker engine. It writes nothing on the machine but its data folder.
set -eu
system=$1 docker=$2 data=$3 scratch=$4 cgroup=$5
. "$(dirname "$0")/sandbox.sh"

prepare_root "$system" "$scratch"
mkdir -p var/lib/docker usr/lib/modules socket
cp "$docker/usr/sbin/dockerd" "$docker/usr/sbin/docker-proxy" usr/local/bin/
cp "$docker/usr/bin/tini-static" usr/local/bin/docker-init
mount --bind "$data" var/lib/docker
mount --bind "$scratch/socket" socket
mount --rbind /sys/fs/cgroup sys/fs/cgroup
mount --rbind /dev dev
enter_root
exec docker-init -- dockerd --host=unix:///socket/docker.sock --cgroup-parent="$cgroup" \
  --exec-opt=native.cgroupdriver=cgroupfs
