"""Workloads in manifests, of known kinds and of others that hold a pod template."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from ....module_utils._base.tree import Json, KeyPath, dig, show_path, walk
from ....module_utils._model.gpu_use import GPU_VARIABLE, Lookup, names_devices
from ....module_utils._model.kinds import Kind, kind_of
from ....module_utils._model.objects import group_of
from ..._sources.doubts import IMAGE_HINT
from ..._sources.manifests import editable_kind
from ..._sources.release import Layer, Release
from ..kustomize import Build, Resource
from ..target import Target, nowhere

# Their objects describe pods, and make none.
_NO_PODS = ("apiextensions.k8s.io", "kyverno.io", "gatekeeper.sh", "admissionregistration.k8s.io")
_NO_PODS_KINDS = ("ServingRuntime", "ClusterServingRuntime", "ResourceQuota", "LimitRange")

_HINT = re.compile(f"(?i)gpu|dcgm|runtimeClassName|{IMAGE_HINT}")


def makes_no_pods(data: Json) -> bool:
    return group_of(data["apiVersion"]).endswith(_NO_PODS) or data["kind"] in _NO_PODS_KINDS


def gives_gpu_variable(data: Json) -> bool:
    return data["kind"] == "ConfigMap" and names_devices(dig(data, "data", GPU_VARIABLE))


def _is_pod_spec(path: KeyPath, value: object) -> bool:
    """By Kubernetes's conventions, these names hold a whole PodSpec."""
    names = [str(key).lower() for key in path[-2:]]
    is_named = names[-1:] == ["podspec"] or (names[1:] == ["spec"] and names[0].endswith("template"))
    return is_named and isinstance(value, dict) and isinstance(value.get("containers"), list)


def kind_in_file(data: Json, table: Sequence[Kind]) -> Kind | None:
    if kind_of(data, table):
        return editable_kind(data, table)
    # Values only look like a pod: their chart decides what they mean.
    if makes_no_pods(data) or "helm" in data["apiVersion"] or data["kind"].startswith("Application"):
        return None
    if "nvidia" not in str(data.get("spec")).lower():
        return None
    paths = [show_path(path) for path, value in walk(data) if _is_pod_spec(path, value)]
    return Kind(group_of(data["apiVersion"]), data["kind"], paths) if paths else None


def _workload(resource: Resource, kind: Kind, lookup: Lookup, gpu_configs: set[str]) -> Target:
    place = resource.place

    def layers() -> list[Layer]:
        return [Layer.of_mapping(place), *resource.patch_layers(())]

    add = nowhere(place.line(), "no manifest or patch is its alone")
    release = Release(list(dict.fromkeys(resource.names)), place.line(), layers, add, outcome=lambda: resource.data)
    return Target(kind.name, place.file, release, resource.namespace, kind, lookup, gpu_configs)


def _may_use_gpu(resource: Resource, gpu_configs: set[str]) -> bool:
    data = resource.data
    is_built_in = "." not in group_of(data["apiVersion"])
    return not is_built_in or bool(gpu_configs) or bool(_HINT.search(str(data)))


def workload_targets(
    builds: Sequence[Build], table: Sequence[Kind], lookup: Lookup, names: Collection[str]
) -> Iterator[Target]:
    """Most workloads have nothing to do with GPUs. One counts all the same if it shares a base with a patched one."""
    patched = {each.place.identity for build in builds for each in build.resources if each.patches}
    for build in builds:
        resources = [each for each in build.resources if each.data]
        gpu_configs = build.gpu_configs | {each.names[-1] for each in resources if gives_gpu_variable(each.data)}
        for resource in resources:
            kind = kind_in_file(resource.data, table)
            is_meant = resource.place.identity in patched or any(name in names for name in resource.names)
            if kind and (is_meant or _may_use_gpu(resource, gpu_configs)):
                yield _workload(resource, kind, lookup, gpu_configs)
