"""Running the helm program, version 3 or 4. Values travel on its input, and credentials in private files."""

from __future__ import annotations

import contextlib
import functools
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from .._base.errors import Failure
from .._base.scratch import private_folder
from .._base.tree import Json, to_json, walk
from .._kube.connection import Connection
from .._kube.transport import Unreachable
from .._model.owners import ReleaseName
from . import post_renderer
from .chart import template_texts
from .manifest import Rendered, hooks_in, parse_hooks, parse_manifest
from .process import run_program
from .redaction import redacted, texts_in

OLDEST_VERSION = (3, 13)  # --dry-run=server


class HelmFailure(Failure):
    """Helm ran, and refused."""


class _Render(NamedTuple):
    release: ReleaseName
    chart: Path
    values: Json

    @property
    def public_text(self) -> str:
        """Return the chart's templates, and the names of the release and of its values."""
        keys = (str(path[-1]) for path, _ in walk(self.values) if path)
        return " ".join([*self.release, *keys, *template_texts(self.chart)])


class Helm:
    def __init__(self, binary: str | None, connection: Connection | None, folder: Path) -> None:
        self._binary = binary
        self._connection = connection
        self._folder = folder
        self._secrets: set[str] = set()

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder))

    def _file(self, name: str, text: str) -> str:
        (self._folder / name).write_text(text, encoding="utf-8")
        (self._folder / name).chmod(0o600)
        return str(self._folder / name)

    @functools.cached_property
    def _program(self) -> str:
        program = shutil.which(self._binary or "helm")
        if not program:
            where = f"at {self._binary}" if self._binary else "on the PATH"
            raise Failure(
                f"There is no helm program {where}. Install Helm 3 or 4 on the controller, or set binary_path."
            )
        return os.path.abspath(program)

    @functools.cached_property
    def _version(self) -> tuple[int, ...]:
        banner = self._run("read its version", ["version", "--short"])
        version = tuple(int(number) for number in re.findall(r"\d+", banner)[:2])
        if version < OLDEST_VERSION:
            raise Failure(f"{self._program} is Helm {banner.strip()[:40]}. Version 3.13 or later is needed.")
        return version

    @property
    def major(self) -> int:
        return self._version[0]

    @property
    def without_schema(self) -> list[str]:
        return ["--skip-schema-validation"] if self._version >= (3, 16) else []

    def keep_secret(self, texts: Iterable[str]) -> None:
        self._secrets.update(texts)

    def _environment(self) -> dict[str, str]:
        # HELM_KUBE* would outrank the kubeconfig, and could lead to another cluster.
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("HELM_KUBE", "HELM_DEBUG"))
        }
        connection = self._connection
        environment["KUBECONFIG"] = self._file(
            "kubeconfig", json.dumps(connection.as_kubeconfig()) if connection else ""
        )
        if connection and not connection.proxy:
            # The API client goes straight to the server, so Helm must too, whatever HTTPS_PROXY says.
            listed = environment.get("NO_PROXY") or environment.get("no_proxy")
            environment["NO_PROXY"] = ",".join(filter(None, (listed, urlsplit(connection.server).hostname)))
        return environment

    def _run(
        self,
        purpose: str,
        arguments: Sequence[str],
        writes: bool = False,
        render: _Render | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> str:
        command, values = [self._program, *arguments], ""
        if render:
            release, values = render.release, to_json(render.values)
            command += [f"--namespace={release.namespace}", "--values=-", "--", release.name, str(render.chart)]
            self.keep_secret(text for text in texts_in(render.values) if text not in release)
        environment = {**self._environment(), **(variables or {})}
        try:
            # In this folder, no other can be mistaken for a chart of the same name.
            status, output, errors = run_program(command, environment, self._folder, writes, values)
        except subprocess.TimeoutExpired as error:
            raise Unreachable(f"Helm did not {purpose} within {error.timeout:.0f} s.") from None
        if status:
            said = redacted(
                errors.partition("Error: ")[2] or errors, self._secrets, render.public_text if render else ""
            )
            message = f"Helm could not {purpose}: {said}"
            raise Unreachable(message) if "cluster unreachable" in errors else HelmFailure(message)
        return output

    @functools.cached_property
    def _settings(self) -> dict[str, str]:
        return dict(re.findall(r'(?m)^(\w+)="(.*)"$', self._run("read its settings", ["env"])))

    def setting(self, name: str) -> str:
        return self._settings.get(name, "")

    def search(self, name: str, version: str) -> list[str]:
        """Return the references of a chart in the user's repositories. Only their saved indexes are read."""
        try:
            found = json.loads(
                self._run("search", ["search", "repo", "--output=json", f"--version={version}", "--", name])
            )
        except HelmFailure:
            # There is no repository.
            return []
        return [each["name"] for each in found if each["name"].partition("/")[2] == name]

    def _pinning(self, pins: Sequence[Json]) -> tuple[list[str], dict[str, str]]:
        """Return the arguments and variables that make Helm keep these fields at these values."""
        if not pins:
            return [], {}
        script = self._file("post_renderer.py", inspect.getsource(post_renderer))
        literals = [{**pin, "literal": to_json(pin["value"])} for pin in pins]
        arguments = [script, self._file("pinned.json", json.dumps(literals))]
        if self.major == 3:
            return [f"--post-renderer={sys.executable}", *(f"--post-renderer-args={each}" for each in arguments)], {}
        plugin = {
            "apiVersion": "v1",
            "type": "postrenderer/v1",
            "name": "pin",
            "version": "1.0.0",
            "runtime": "subprocess",
            "runtimeConfig": {"platformCommand": [{"command": sys.executable, "args": arguments}]},
        }
        (self._folder / "plugins/pin").mkdir(parents=True, exist_ok=True)
        self._file("plugins/pin/plugin.yaml", json.dumps(plugin))
        return ["--post-renderer=pin"], {"HELM_PLUGINS": str(self._folder / "plugins")}

    def pull(self, reference: str, repository: str | None, version: str) -> Path:
        folder = self.new_folder()
        options = [f"--version={version}", f"--destination={folder}", *([f"--repo={repository}"] if repository else [])]
        self._run(
            f"fetch version {version} of the chart" if version else "fetch the chart",
            ["pull", *options, "--", reference],
        )
        return next(folder.iterdir())

    def template(
        self, release: ReleaseName, chart: Path, values: Json, *options: str, on_cluster: bool = False
    ) -> Rendered:
        """Render without a release. On the cluster, lookups and capabilities are those of an upgrade."""
        if on_cluster:
            options += ("--is-upgrade", "--dry-run=server", *(["--validate"] if self.major == 3 else []))
        output = self._run(f"render {release}", ["template", *options], render=_Render(release, chart, values))
        return Rendered(parse_manifest(output, release.namespace), hooks_in(output))

    def upgrade(
        self, release: ReleaseName, chart: Path, values: Json, *options: str, dry_run: bool, pins: Sequence[Json] = ()
    ) -> Rendered:
        pinning, variables = self._pinning(pins)
        # Hooks are left out because they may run migrations or recreate objects; no history is pruned.
        fixed = ["--reset-values", "--no-hooks", "--history-max=0", "--output=json"]
        fixed += ["--dry-run=server"] if dry_run else []
        arguments = ["upgrade", *fixed, *pinning, *options]
        purpose = f"{'render' if dry_run else 'upgrade'} {release}"
        record = json.loads(self._run(purpose, arguments, not dry_run, _Render(release, chart, values), variables))
        return Rendered(parse_manifest(record.get("manifest") or "", release.namespace), parse_hooks(record))

    def install(self, release: ReleaseName, chart: Path, values: Json, *options: str) -> None:
        arguments = ["install", "--create-namespace", *options]
        self._run(f"install {release}", arguments, writes=True, render=_Render(release, chart, values))

    def rollback(self, release: ReleaseName, revision: int, *options: str) -> None:
        fixed = ["--no-hooks", "--history-max=0", f"--namespace={release.namespace}"]
        self._run(
            f"roll back {release}", ["rollback", *fixed, *options, "--", release.name, str(revision)], writes=True
        )

    def uninstall(self, release: ReleaseName) -> None:
        self._run(
            f"uninstall {release}", ["uninstall", f"--namespace={release.namespace}", "--", release.name], writes=True
        )


@contextlib.contextmanager
def helm_program(binary: str | None, connection: Connection | None = None) -> Iterator[Helm]:
    """Without a connection, Helm can fetch and render but reaches no cluster."""
    with private_folder("gpuops-helm-") as folder:
        yield Helm(binary, connection, Path(folder))
