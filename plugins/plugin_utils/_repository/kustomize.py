"""What a kustomization builds, with each object's manifest and the patches to it."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

from ...module_utils._base.errors import Failure, Uneditable
from ...module_utils._base.tree import Json, KeyPath, dig
from ...module_utils._model.gpu_use import GPU_VARIABLE, names_devices
from .._sources.manifests import objects_in
from .._sources.place import Place
from .._sources.release import Layer
from .files import Files
from .folder import YAML, beside, joined
from .patches import Patch

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
# Overlays multiply their bases, so a small folder can build without end.
MOST_OBJECTS = 500_000
DEEPEST_OVERLAY = 50
_GENERATORS = {"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"}


@dataclass(frozen=True, slots=True)
class Resource:
    place: Place
    # Those that it has had, the present one first.
    names: tuple[str, ...]
    namespaces: tuple[str, ...]
    patches: tuple[Patch, ...] = ()

    @classmethod
    def at(cls, place: Place) -> Resource:
        name = place.text("metadata", "name") or place.text("metadata", "generateName")
        namespace = place.text("metadata", "namespace")
        return cls(place, (name,), (namespace,) if namespace else ())

    @property
    def namespace(self) -> str:
        return self.namespaces[0] if self.namespaces else ""

    @property
    def data(self) -> Json:
        """Return the object with its patches, as the files now are. It is empty if a patch deletes it."""
        data: Json = self.place.data
        for patch in self.patches:
            data = (data and patch.applied_to(data)) or {}
        return data

    def patch_layers(self, below: KeyPath) -> list[Layer]:
        def up_to(count: int) -> Layer:
            partly = replace(self, patches=self.patches[:count])
            return self.patches[count - 1].layer(below, lambda: partly.data)

        return [up_to(count) for count in range(1, len(self.patches) + 1)]


@dataclass
class Build:
    resources: list[Resource] = field(default_factory=list)
    # For each generated object's kind and name, the file behind each of its keys.
    generated: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)
    # The generated ConfigMaps that set NVIDIA_VISIBLE_DEVICES.
    gpu_configs: set[str] = field(default_factory=set)
    # The entries of helmCharts.
    charts: list[Place] = field(default_factory=list)
    # True where it also has objects that are not in the folder: those of a chart or of a remote base.
    is_partial: bool = False
    # The patches that may be meant for those.
    stray_patches: list[Patch] = field(default_factory=list)

    def include(self, other: Build) -> None:
        self.resources += other.resources
        self.generated.update(other.generated)
        self.gpu_configs |= other.gpu_configs
        self.charts += other.charts
        self.is_partial = self.is_partial or other.is_partial
        self.stray_patches += other.stray_patches

    def patch(self, patches: Iterable[Patch]) -> None:
        by_name: dict[str, list[int]] = {}
        for index, resource in enumerate(self.resources):
            for name in set(resource.names):
                by_name.setdefault(name, []).append(index)
        for patch in patches:
            candidates = by_name.get(patch.exact_name, []) if patch.exact_name else range(len(self.resources))
            hits = [(index, self.resources[index]) for index in candidates]
            hits = [
                (index, each) for index, each in hits if patch.applies_to(each.place.data, each.names, each.namespaces)
            ]
            for index, resource in hits:
                self.resources[index] = replace(resource, patches=(*resource.patches, patch))
            if not hits and self.is_partial:
                self.stray_patches.append(patch)
                # It is all that can be seen of its object.
                self.resources += map(Resource.at, objects_in([patch.place]))

    def rename(self, prefix: str, suffix: str, namespace: str) -> None:
        if prefix or suffix:
            self.resources = [
                replace(each, names=(prefix + each.names[0] + suffix, *each.names)) for each in self.resources
            ]
        if namespace:
            self.resources = [replace(each, namespaces=(namespace, *each.namespaces)) for each in self.resources]


class Kustomize:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._built: dict[str, Build] = {}
        self._under_way: list[str] = []
        self._count = 0
        # The folders that another kustomization includes, and the files that any has read.
        self.included: set[str] = set()
        self.used_files: set[str] = set()

    def file_in(self, folder: str) -> str | None:
        return next((name for each in KUSTOMIZATIONS if (name := joined(folder, each)) in self._files.folder), None)

    def _places(self, name: str) -> list[Place]:
        self.used_files.add(name)
        return self._files.places(name)

    def _of_file(self, name: str) -> Build:
        return Build(list(map(Resource.at, objects_in(self._places(name)))))

    def _patches(self, settings: Place) -> Iterator[Patch]:
        for key in ("patchesStrategicMerge", "patches", "patchesJson6902"):
            for entry in settings.items(key):
                is_text = isinstance(entry.data, str)
                name = entry.text() if is_text and "\n" not in entry.text() else entry.text("path")
                try:
                    inline = [] if name else [entry.embedded() if is_text else entry.embedded("patch")]
                except Uneditable as error:
                    self._files.errors[settings.file] = error
                    continue
                selector = dig(entry.data, "target")
                for place in inline or self._places(beside(settings.file, name)):
                    if isinstance(place.data, dict | list):
                        yield Patch(place, selector if isinstance(selector, dict) else {})

    def _generate(self, build: Build, settings: Place) -> None:
        for key, kind in _GENERATORS.items():
            for entry in settings.items(key):
                sources = (each.text().rpartition("=") for each in entry.items("files"))
                keys = {key or posixpath.basename(path): beside(settings.file, path) for key, _, path in sources}
                earlier = (
                    build.generated.get((kind, entry.text("name")), {}) if entry.text("behavior") == "merge" else {}
                )
                build.generated[kind, entry.text("name")] = {**earlier, **keys}
                variables = [each.text() for each in entry.items("literals")]
                for each in entry.items("envs"):
                    variables += self._files.quiet_text(beside(settings.file, each.text())).splitlines()
                settings_of_gpu = (each.partition("=") for each in variables)
                if any(
                    name == GPU_VARIABLE and names_devices(value.strip("\"'")) for name, _, value in settings_of_gpu
                ):
                    build.gpu_configs.add(entry.text("name"))

    def _include(self, build: Build, name: str) -> None:
        if name in self._files.folder:
            build.include(self._of_file(name))
        elif name in self._under_way:
            return
        elif self.file_in(name):
            self.included.add(name)
            build.include(self.build(name))
        else:
            build.is_partial = True

    def overlay(self, build: Build, settings: Place, folder: str) -> None:
        """Apply the components and patches of a kustomization, or of a deployer that has the same fields."""
        for entry in settings.items("components"):
            if (component := joined(folder, entry.text())) not in self._under_way:
                self.included.add(component)
                self._apply(build, component)
        build.patch(self._patches(settings))
        build.rename(settings.text("namePrefix"), settings.text("nameSuffix"), settings.text("namespace"))
        self._count += len(build.resources) + len(build.charts) + len(build.stray_patches) + 1
        if self._count > MOST_OBJECTS:
            raise Failure(f"The kustomizations build more than the limit of {MOST_OBJECTS:,} objects.")

    def _apply(self, build: Build, folder: str) -> None:
        name = self.file_in(folder)
        settings = self._files.top(name) if name else None
        if settings is None:
            return
        if len(self._under_way) >= DEEPEST_OVERLAY:
            raise Failure(f"{name} lies under more than the limit of {DEEPEST_OVERLAY} overlays.")
        self._under_way.append(folder)
        self.used_files.add(settings.file)
        for entry in (*settings.items("resources"), *settings.items("bases")):
            self._include(build, joined(folder, entry.text()))
        self._generate(build, settings)
        build.charts += settings.items("helmCharts")
        build.is_partial = build.is_partial or bool(build.charts)
        self.overlay(build, settings, folder)
        self._under_way.pop()

    def build(self, folder: str) -> Build:
        """The result is shared, so change only a copy."""
        if folder not in self._built:
            build = Build()
            self._apply(build, folder)
            self._built[folder] = build
        return self._built[folder]

    def deployed(self, folder: str, settings: Place, other_paths: Collection[str] = ()) -> Build:
        """Return what Flux or Argo CD builds from a folder, which needs no kustomization of its own."""
        build, names = Build(), self._files.folder.below(folder)
        for name in [folder] if self.file_in(folder) else dict.fromkeys(self._entry(folder, each) for each in names):
            if name is not None and (name == folder or name not in other_paths):
                self._include(build, name)
        self.overlay(build, settings, folder)
        return build

    def _entry(self, top: str, name: str) -> str | None:
        """Return the highest kustomization above a file, or else the file if it is YAML."""
        parts = name.split("/")
        for depth in range(top.count("/") + 1 if top else 0, len(parts)):
            if self.file_in("/".join(parts[:depth])):
                return "/".join(parts[:depth])
        return name if name.endswith(YAML) else None
