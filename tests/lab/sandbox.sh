# Sourced by scripts that run in mount, network and process namespaces of their own.

# Mount a throw-away copy of a root file system, and go there.
prepare_root() {
  mkdir "$2/root" "$2/upper" "$2/work"
  mount -t overlay overlay -o "lowerdir=$1,upperdir=$2/upper,workdir=$2/work" "$2/root"
  cd "$2/root"
  mount -t proc proc proc
  mount -t sysfs sysfs sys
  mount -t tmpfs tmpfs run
  : >etc/resolv.conf
}

# Make it the root, so that nothing of the machine can be written any more.
enter_root() {
  mkdir old-root
  pivot_root . old-root
  export PATH=/usr/local/bin:/usr/sbin:/usr/bin
  hash -r
  umount -l /old-root
  mount --make-rshared /
  ip link set lo up
}
