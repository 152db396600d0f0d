#!/bin/sh
# Make a machine look as if it had one NVIDIA GPU and its driver. Its programs are not installed here.
set -eu
version=580.95.05

mount -t tmpfs gpu /sys/bus/pci/devices
card=/sys/bus/pci/devices/0000:01:00.0
mkdir $card
echo 0x10de >$card/vendor
echo 0x2684 >$card/device
echo 0x030000 >$card/class
ln -s ../../drivers/nvidia $card/driver

mount -t tmpfs gpu /proc/driver
mkdir /proc/driver/nvidia
echo "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  $version  Release Build" >/proc/driver/nvidia/version

# ldconfig indexes a library by the name inside it, so a real one is given NVML's, of the same length.
libraries=/usr/lib/x86_64-linux-gnu
sed 's/libthread_db\.so\.1/libnvidia-ml.so.1/' $libraries/libthread_db.so.1 >$libraries/libnvidia-ml.so.$version
ldconfig
