"""Argo CD's Applications, and those that an ApplicationSet generates."""

from __future__ import annotations

import fnmatch
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ....module_utils._base.errors import Failure
from ....module_utils._base.tree import MISSING, Json, children, dig, walk, with_value
from ....module_utils._helm.chart import ChartSource
from ..._sources.place import Place
from ..._sources.release import Layer
from ..._sources.yaml_releases import APPLICATION, argo_release, argo_sources, text_at, type_of
from ..files import Files
from ..folder import joined
from ..target import Target
from .charts import with_local_chart

APPLICATION_SET = ("argoproj.io", "ApplicationSet")
MOST_APPLICATIONS = 10_000
_PARAMETER = re.compile(r"\{\{-?\s*\.?([\w.\[\]-]*[\w\]])\s*-?\}\}")
Parameters = dict[str, str]


@dataclass(frozen=True)
class Source:
    """One source of one Application."""

    application: str
    namespace: str
    place: Place
    # What is at the place, with the generator's parameters filled in.
    data: Json


def _filled(value: Any, parameters: Parameters) -> Any:
    if isinstance(value, dict):
        return {key: _filled(child, parameters) for key, child in value.items()}
    if isinstance(value, list):
        return [_filled(child, parameters) for child in value]
    return _PARAMETER.sub(lambda found: parameters.get(found[1], found[0]), value) if isinstance(value, str) else value


def _flat(tree: Any) -> Parameters:
    return {".".join(map(str, path)): str(value) for path, value in walk(tree) if not isinstance(value, dict | list)}


def _of_folder(folder: str) -> Parameters:
    name = posixpath.basename(folder)
    normalized = re.sub(r"[^a-z0-9.-]", "-", name.lower())
    parts = {f"path[{index}]": part for index, part in enumerate(folder.split("/"))}
    return {"path": folder, "path.path": folder, "path.basename": name, "path.basenameNormalized": normalized, **parts}


def _from_git(files: Files, generator: Any) -> Iterator[Parameters]:
    folder = files.folder

    def candidates(pattern: str) -> list[str]:
        fixed = re.split(r"[*?\[]", pattern)[0].rpartition("/")[0]
        return [folder.in_repository(name) for name in folder.below(folder.from_top(fixed) if fixed else "")]

    chosen: dict[str, bool] = {}
    for _, entry in children(dig(generator, "directories")):
        pattern = text_at(entry, "path")
        depth = pattern.count("/") + 1
        names = ("/".join(name.split("/")[:depth]) for name in candidates(pattern) if name.count("/") >= depth)
        for name in fnmatch.filter(dict.fromkeys(names), pattern):
            chosen[name] = chosen.get(name, True) and not dig(entry, "exclude")
    yield from (_of_folder(name) for name, is_in in chosen.items() if is_in)
    for _, entry in children(dig(generator, "files")):
        for name in fnmatch.filter(candidates(text_at(entry, "path")), text_at(entry, "path")):
            if place := files.top(folder.from_top(name)):
                own = {"path.filename": posixpath.basename(name), **_of_folder(posixpath.dirname(name))}
                yield {**own, **_flat(place.data)}


def _generated(files: Files, generator: Any) -> list[Parameters]:
    """A generator that asks a cluster or a server gives one Application, whose parameters stay unknown."""
    if dig(generator, "list"):
        return [_flat(each) for _, each in children(dig(generator, "list", "elements"))]
    if dig(generator, "git"):
        return list(_from_git(files, generator["git"]))
    product: list[Parameters] = [{}]
    for _, factor in children(dig(generator, "matrix", "generators")):
        earlier, product = product, []
        for known in earlier:
            product += [{**known, **more} for more in _generated(files, _filled(factor, known))]
            if len(product) > MOST_APPLICATIONS:
                raise Failure(f"An ApplicationSet generates more than the limit of {MOST_APPLICATIONS:,} Applications.")
    return product


def _without_values(source: Json) -> Json:
    """They are most of its size, and are read from its place."""
    for key in ("values", "valuesObject", "parameters") if isinstance(source.get("helm"), dict) else ():
        source = with_value(source, ("helm", key), MISSING)
    return source


def sources_in(files: Files) -> Iterator[Source]:
    for place in files.objects:
        if type_of(place.data) == APPLICATION:
            application, variants = place, [Parameters()]
        elif type_of(place.data) == APPLICATION_SET:
            generators = children(dig(place.data, "spec", "generators"))
            application = place.below("spec", "template")
            variants = [each for _, generator in generators for each in _generated(files, generator)]
        else:
            continue
        for parameters in variants:
            name = _filled(application.text("metadata", "name"), parameters)
            namespace = _filled(application.text("spec", "destination", "namespace"), parameters)
            for source in argo_sources(application):
                if isinstance(source.data, dict):
                    yield Source(name, namespace, source, _filled(_without_values(source.data), parameters))


def folder_of(files: Files, source: Source) -> str | None:
    path = text_at(source.data, "path")
    return files.folder.from_top(path) if path and not dig(source.data, "chart") else None


def _value_files(files: Files, source: Source) -> Iterator[Layer]:
    folder, helm = folder_of(files, source), dig(source.data, "helm")
    for index, reference in children(dig(helm, "valueFiles")):
        if str(reference).startswith(("$", "/")):
            name: str | None = files.folder.from_top(reference.partition("/")[2])
        else:
            # Beside a remote chart, it lies in that chart.
            name = joined(folder, str(reference)) if folder in files.charts else None
        is_optional = dig(helm, "ignoreMissingValueFiles") and "{{" not in str(reference)
        if name in files.folder or not is_optional:
            yield files.values(name or "", source.place.line("helm", "valueFiles", index))


def argo_target(files: Files, source: Source) -> Target | None:
    folder = folder_of(files, source)
    if not (dig(source.data, "chart") or "helm" in source.data or folder in files.charts):
        return None
    release = argo_release(source.application, source.place, source.data, lambda: list(_value_files(files, source)))
    if folder is not None:
        in_git = ChartSource.in_git(text_at(source.data, "repoURL"), text_at(source.data, "path"))
        release = replace(release, chart=in_git, version="")
    return with_local_chart(files, Target("Application", source.place.file, release, source.namespace), folder)
