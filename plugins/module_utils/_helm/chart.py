"""Getting a chart onto disk, and reading what is in it."""

from __future__ import annotations

import base64
import codecs
import contextlib
import io
import os
import re
import tarfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from .._base.errors import Failure
from .._base.tree import Json, merged, to_json
from .._yaml.as_helm import load_documents

if TYPE_CHECKING:
    from .cli import Helm

# A relative one counts too, since it starts at the schema's $id.
_REMOTE_REFERENCE = re.compile(rb'"\$ref"\s*:\s*"[^#"]')


@dataclass(frozen=True)
class ChartSource:
    reference: str
    repository: str | None = None

    @classmethod
    def in_repository(cls, name: str, url: str) -> ChartSource:
        return cls(f"{url.rstrip('/')}/{name}") if url.startswith("oci://") else cls(name, url)

    @classmethod
    def in_git(cls, url: str, path: str) -> ChartSource:
        return cls(f"git+{url.rstrip('/')}/{path.removeprefix('./')}")

    @property
    def is_path(self) -> bool:
        """Say whether it names a folder, which anyone may have called anything, and not a published chart."""
        return not self.repository and self.reference.startswith((".", "/", "~", "$", "git+"))

    @property
    def name(self) -> str:
        """Return the chart's likely name, without its place, version or tag."""
        return re.sub(r"(-v?\d[\w.+-]*)?\.tgz$|[:@].*", "", self.reference.rstrip("/").rpartition("/")[2])

    @property
    def address(self) -> str:
        return self.repository or self.reference

    def fetch(self, helm: Helm, version: str) -> Path:
        local = Path(os.path.expanduser(self.reference))
        if not self.repository and (local.is_file() or (local / "Chart.yaml").is_file()):
            return local.resolve()
        return helm.pull(self.reference, self.repository, version)


@dataclass(frozen=True)
class Chart:
    metadata: Json
    templates: dict[str, bytes]
    own_values: Json
    # By the key that holds their values: the alias, or else the name.
    subcharts: dict[str, Chart]
    has_remote_schema: bool

    @property
    def defaults(self) -> Json:
        values: Json = merged({key: chart.defaults for key, chart in self.subcharts.items()}, self.own_values)
        return values


def stored_files(stored: Json, group: str) -> dict[str, bytes]:
    return {entry["name"]: base64.b64decode(entry.get("data") or "") for entry in stored.get(group) or []}


def rebuild(stored: Json, folder: Path) -> Path:
    """Write out the chart in a release record. Helm does not store subcharts."""
    files = {**stored_files(stored, "templates"), **stored_files(stored, "files")}
    if stored.get("lock") and stored["metadata"].get("apiVersion") == "v2":
        files["Chart.lock"] = to_json(stored["lock"]).encode()
    files.pop(".helmignore", None)
    files["Chart.yaml"] = to_json(stored["metadata"]).encode()
    files["values.yaml"] = to_json(stored.get("values") or {}).encode()
    if stored.get("schema"):
        files["values.schema.json"] = base64.b64decode(stored["schema"])
    for name, content in files.items():
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise Failure(f"The stored chart has a file outside its own folder ({name}). Give chart_ref.")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def _unpack(archive: bytes) -> dict[str, bytes]:
    try:
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            members = ((member.name, tar.extractfile(member)) for member in tar if member.isfile())
            return {name.partition("/")[2]: file.read() for name, file in members if file}
    except (tarfile.TarError, EOFError, OSError):
        raise Failure("The chart is neither a folder with Chart.yaml nor a .tgz archive.") from None


def _mapping(files: dict[str, bytes], name: str) -> Json:
    documents = load_documents(files.get(name, b"").decode(errors="replace"), f"The chart's {name}")
    return next((document for document in documents if isinstance(document, dict)), {})


def _from_files(files: dict[str, bytes]) -> Chart:
    nested: dict[str, dict[str, bytes]] = {}
    for name, content in files.items():
        top, _, rest = name.partition("/")
        child, _, inner = rest.partition("/")
        if top == "charts" and inner:
            nested.setdefault(child, {})[inner] = content
        elif top == "charts" and child.endswith(".tgz"):
            nested[child] = _unpack(content)
    metadata = _mapping(files, "Chart.yaml")
    dependencies = metadata.get("dependencies") or _mapping(files, "requirements.yaml").get("dependencies") or []
    subcharts = {}
    for chart in map(_from_files, nested.values()):
        name = chart.metadata.get("name", "")
        for key in [each.get("alias") or name for each in dependencies if each.get("name") == name] or [name]:
            subcharts[key] = chart
    # Helm drops a byte order mark as it loads a chart.
    templates = {
        name: each.removeprefix(codecs.BOM_UTF8) for name, each in files.items() if name.startswith("templates/")
    }
    remote = bool(_REMOTE_REFERENCE.search(files.get("values.schema.json", b"")))
    remote = remote or any(chart.has_remote_schema for chart in subcharts.values())
    return Chart(metadata, templates, _mapping(files, "values.yaml"), subcharts, remote)


def read_chart(path: Path) -> Chart:
    if path.is_file():
        return _from_files(_unpack(path.read_bytes()))
    wanted = [*path.glob("*.yaml"), *path.glob("*.json"), *path.glob("templates/**/*"), *path.glob("charts/**/*")]
    return _from_files({file.relative_to(path).as_posix(): file.read_bytes() for file in wanted if file.is_file()})


def template_texts(path: Path) -> list[str]:
    """Return the templates of a chart and of its subcharts, or none if it cannot be read."""
    charts = []
    with contextlib.suppress(Failure):
        charts.append(read_chart(path))
    for chart in charts:
        charts += chart.subcharts.values()
    return [text.decode(errors="replace") for chart in charts for text in chart.templates.values()]


def identity_of(archive: Path) -> tuple[str, str] | None:
    """Return a packed chart's name and version, without reading the rest of it."""
    try:
        with tarfile.open(archive) as tar:
            member = next((each for each in tar if each.name.partition("/")[2] == "Chart.yaml"), None)
            file = member and tar.extractfile(member)
            metadata = _mapping({"Chart.yaml": file.read()}, "Chart.yaml") if file else {}
    except (tarfile.TarError, EOFError, OSError, Failure):
        return None
    return str(metadata.get("name")), str(metadata.get("version"))
