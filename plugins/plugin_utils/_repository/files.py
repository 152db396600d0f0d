"""The files of a folder, each parsed once. Edits change them in memory."""

from __future__ import annotations

import functools
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from ...module_utils._base.errors import Failure, Uneditable
from ...module_utils._base.lines import BOM
from ...module_utils._base.memory import packed, unpacked
from ...module_utils._yaml.document import Document
from .._sources.formats import plain_documents
from .._sources.manifests import objects_in
from .._sources.place import Place
from .._sources.release import Layer, ReadValues
from .._sources.terraform import Terraform
from .._sources.terraform_workloads import WORKLOAD_TYPES
from .folder import YAML, Folder, beside

Parsed = TypeVar("Parsed")
MOST_DOCUMENTS = 200_000
# A parsed text takes up to a hundred times its size. The files past this many characters are kept packed.
_MOST_UNPACKED = 1_500_000


@dataclass(frozen=True)
class Unread:
    file: str
    line: int
    reason: str


class Files:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        # Why a file, or a part of it, could not be read.
        self.errors: dict[str, Uneditable] = {}
        self.documents: dict[str, list[Place]] = {}
        self._terraform: dict[str, Terraform | None] = {}
        self._texts: dict[str, bytes] = {}
        self._parsed_characters = 0

    def text(self, name: str) -> str:
        """Return a file as it is on disk, without a byte order mark. One that cannot be read is empty."""
        if name not in self._texts:
            try:
                self._texts[name] = packed(self.folder.read(name))
            except Failure as error:
                reason = str(error).replace(self.folder.path_of(name), "it").rstrip(".")
                self._texts[name], self.errors[name] = packed(""), Uneditable(1, reason)
        text: str = unpacked(self._texts[name])
        return text.removeprefix(BOM)

    @property
    def unread(self) -> list[Unread]:
        return [Unread(name, error.line, error.reason) for name, error in sorted(self.errors.items())]

    def _parsed(self, name: str, parse: Callable[[str], Parsed]) -> Parsed | None:
        try:
            text = self.text(name)
            self._parsed_characters += len(text)
            return None if name in self.errors else parse(text)
        except Uneditable as error:
            self.errors[name] = error
            return None

    @functools.cached_property
    def charts(self) -> set[str]:
        """Return the folders that hold a chart."""
        return {posixpath.dirname(name) for name in self.folder.names if posixpath.basename(name) == "Chart.yaml"}

    def is_template(self, name: str) -> bool:
        """Say whether a file means something only once Helm has rendered it."""
        chart, found, _ = f"/{name}".partition("/templates/")
        return bool(found) and chart[1:] in self.charts and "{{" in self.text(name)

    def places(self, name: str) -> list[Place]:
        """Return the documents of a YAML file. There are none if it is missing or cannot be read."""
        if name not in self.documents and name in self.folder and not self.is_template(name):
            documents = self._parsed(name, plain_documents)
            self.documents[name] = [Place(each, file=name) for each in documents or ()]
            if self._parsed_characters > _MOST_UNPACKED:
                for document in documents or ():
                    document.pack()
        return self.documents.get(name, [])

    def top(self, name: str) -> Place | None:
        """Return the mapping that a file holds, or the place for one if it is empty."""
        places = self.places(name)
        filled = [place for place in places if place.data is not None] or places[:1]
        return filled[0] if len(filled) == 1 and isinstance(filled[0].data, dict | None) else None

    def values(self, name: str, line: int) -> Layer:
        """`line` is where the file is named."""
        place = self.top(name)
        return Layer.of_mapping(place) if place else Layer(line, None)

    def values_beside(self, file: str) -> ReadValues:
        return lambda name, line: self.values(beside(file, name), line)

    def terraform(self, name: str) -> Terraform | None:
        if name not in self._terraform:
            parse = functools.partial(Terraform, read=self.values_beside(name), other_types=WORKLOAD_TYPES)
            terraform = self._terraform[name] = self._parsed(name, parse)
            if terraform and self._parsed_characters > _MOST_UNPACKED:
                terraform.pack()
        return self._terraform[name]

    @functools.cached_property
    def yaml_names(self) -> list[str]:
        """Most JSON in a repository is no manifest, and some is not even YAML."""

        def is_manifest(name: str) -> bool:
            return name.endswith(".json") and '"apiVersion"' in self.quiet_text(name)

        return [name for name in self.folder.names if name.endswith(YAML) or is_manifest(name)]

    def quiet_text(self, name: str) -> str:
        """As text, for a file that is unlikely to matter, so that nobody is told if it cannot be read."""
        try:
            return self.folder.read(name).removeprefix(BOM)
        except Failure:
            return ""

    @functools.cached_property
    def objects(self) -> list[Place]:
        texts = map(self.quiet_text, self.yaml_names)
        if sum(max(text.count("\n---") + 1, text.count("apiVersion")) for text in texts) > MOST_DOCUMENTS:
            raise Failure(
                f"{self.folder.root} has more than the limit of {MOST_DOCUMENTS:,} YAML documents and objects. "
                "Name a folder within it."
            )
        return list(objects_in(place for name in self.yaml_names for place in self.places(name)))

    def _edited(self) -> Iterator[tuple[str, str]]:
        for name, places in self.documents.items():
            if places:
                yield name, "".join(place.document.text for place in places)
        for name, terraform in self._terraform.items():
            if terraform:
                yield name, terraform.text

    def _require_as_intended(self, name: str, text: str) -> None:
        """Each document has checked its own edit. This checks that they still part where they did."""
        intended: list[Document] = [place.document for place in self.documents.get(name, ())]
        if intended[1:] and [each.data for each in plain_documents(text)] != [each.data for each in intended]:
            raise Failure(f"The edited {name} would not read as intended. Nothing was changed.")

    def changes(self) -> dict[str, tuple[str, str]]:
        """Return each edited file's text, before and after."""
        changes = {}
        for name, text in sorted(self._edited()):
            if text != self.text(name):
                self._require_as_intended(name, text)
                old = unpacked(self._texts[name])
                changes[name] = old, BOM + text if old.startswith(BOM) else text
        return changes
