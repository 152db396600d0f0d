#!/bin/sh
# Process 1 of a host for the host modules: real systemd, sshd and containerd, and no network.
set -eu
if [ "$1" != --inside ]; then
  echo $$ >"$1/cgroup.procs"
  shift
  exec unshare --cgroup --uts --ipc sh "$0" --inside "$@"
fi
system=$2 scratch=$3 containerd=$4 python=$5
lab=$(dirname "$0")
. "$lab/sandbox.sh"

prepare_root "$system" "$scratch"
cp -a "$scratch/files/." .
for program in containerd containerd-shim-runc-v2 ctr; do
  mount --bind -o ro "$containerd/$program" "usr/bin/$program"
done
mkdir -p opt/python run/sshd
mount --bind -o ro "$python" opt/python
mount -o remount,bind,ro sys
mount --bind -o ro proc/sys proc/sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs dev
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty dev/
hostname GPU-Host
echo GPU-Host >etc/hostname
echo "127.0.0.1 localhost GPU-Host" >etc/hosts
enter_root
exec env -i container=lab /sbin/init
