apiVersion: v2
name: nvidia-device-plugin
version: 0.20.0
description: A stand-in with the name, class value and node affinity of NVIDIA's chart.
