apiVersion: v2
name: rke2-runtimeclasses
version: 0.1.0
description: A stand-in that renders the three classes of RKE2's chart.
