"""Everything that a folder deploys."""

from __future__ import annotations

import itertools
import posixpath
from collections.abc import Collection, Iterable, Iterator, Sequence

from ...module_utils._base.errors import Failure, Uneditable
from ...module_utils._model.kinds import Kind
from .._sources.manifests import lookup_among
from .._sources.release import Layer
from .._sources.yaml_releases import type_of
from .files import Files
from .kustomize import KUSTOMIZATIONS, Build, Kustomize, Resource
from .readers import argo, flux, others
from .readers.charts import inflated_charts, unreferenced_charts
from .readers.scripts import script_targets
from .readers.workloads import workload_targets
from .target import Target

MOST_TARGETS = 50_000


def _deployed(files: Files, kustomize: Kustomize, sources: Sequence[argo.Source]) -> Iterator[Build]:
    """Yield what Flux and Argo CD build. Their own patches come on top of the folder's."""
    specs = [place.below("spec") for place in files.objects if type_of(place.data) == flux.KUSTOMIZATION]
    paths = {files.folder.from_top(spec.text("path")) for spec in specs}
    for spec in specs:
        build = kustomize.deployed(files.folder.from_top(spec.text("path")), spec, paths)
        build.rename("", "", spec.text("targetNamespace"))
        yield build
    for source in sources:
        folder = argo.folder_of(files, source)
        if folder is not None and kustomize.file_in(folder):
            yield kustomize.deployed(folder, source.place.below("kustomize"))


def _builds(files: Files, kustomize: Kustomize, sources: Sequence[argo.Source]) -> list[Build]:
    builds = list(_deployed(files, kustomize, sources))
    folders = [posixpath.dirname(name) for name in files.folder.names if posixpath.basename(name) in KUSTOMIZATIONS]
    built = {folder: kustomize.build(folder) for folder in folders}
    # A base counts only as its overlays leave it.
    builds += [build for folder, build in built.items() if folder not in kustomize.included]
    loose: dict[str, Build] = {}
    for place in files.objects:
        if place.file not in kustomize.used_files:
            loose.setdefault(posixpath.dirname(place.file), Build()).resources.append(Resource.at(place))
    return [*builds, *loose.values()]


def layers_of(target: Target) -> list[Layer]:
    """Return none where they cannot be read. Whoever asks what the target needs is told why."""
    try:
        return target.release.layers()
    except Uneditable:
        return []


def _up_to_the_limit(files: Files, *groups: Iterable[Target]) -> list[Target]:
    targets = list(itertools.islice(itertools.chain(*groups), MOST_TARGETS + 1))
    if len(targets) > MOST_TARGETS:
        raise Failure(
            f"{files.folder.root} has more than the limit of {MOST_TARGETS:,} releases and GPU workloads. "
            "Name a folder within it."
        )
    return targets


def survey(files: Files, table: Sequence[Kind], names: Collection[str]) -> list[Target]:
    sources = list(argo.sources_in(files))
    builds = _builds(files, Kustomize(files), sources)
    everything, lookup = flux.Scope(builds), lookup_among(files.objects)
    releases = _up_to_the_limit(
        files,
        (target for build in builds for target in flux.flux_targets(files, build, everything)),
        (target for build in builds for target in inflated_charts(files, build)),
        filter(None, (argo.argo_target(files, source) for source in sources)),
        others.helmfile_targets(files),
        others.helm_chart_targets(files),
        others.fleet_targets(files),
        others.terraform_targets(files, table),
        script_targets(files),
    )
    used_files = {layer.place.file for target in releases for layer in layers_of(target) if layer.place}
    charts, workloads = unreferenced_charts(files, releases, used_files), workload_targets(builds, table, lookup, names)
    return _up_to_the_limit(files, releases, charts, workloads)
