#!/bin/sh
# Make a node look as if it had one NVIDIA GPU, with its driver and the container toolkit.
set -eu
here=$(dirname "$0")
install "$here/nvidia-container-runtime" /usr/bin/
