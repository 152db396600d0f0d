"""A namespace on a real API server, and the collection's modules run against it."""

import os
from pathlib import Path

import yaml

from lab import programs
from lab.kube import Kube, runtime_class

from .running import run_module

UPSTREAM_CRDS = os.environ.get("UPSTREAM_CRDS")
CRD_SOURCES = ["own", "upstream"] if UPSTREAM_CRDS else ["own"]


def upstream_crd(name):
    return yaml.load(Path(UPSTREAM_CRDS, f"{name}.yaml").read_text(), yaml.CSafeLoader)


def write_chart(folder, templates, values=None, **metadata):
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text(yaml.safe_dump({"apiVersion": "v2", "name": folder.name, "version": "1.0.0"} | metadata))
    (folder / "values.yaml").write_text(yaml.safe_dump(values or {}))
    for name, text in templates.items():
        (folder / "templates" / f"{name}.yaml").write_text(text)
    return folder


class Cluster:
    def __init__(self, server, namespace, helm_major=4):
        self.server = server
        self.namespace = namespace
        self.kube = Kube(server.kubeconfig, namespace, helm_major)
        self.kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}, runtime_class("nvidia"))
        path = f"{programs.helm(helm_major).parent}:{os.environ['PATH']}"
        self.environment = {**os.environ, "KUBECONFIG": server.kubeconfig, "PATH": path}

    def run(self, module, /, check=False, fails="", environment=None, **arguments):
        return run_module(module, arguments, self.environment | (environment or {}), check, fails)

    def versions(self, kinds):
        """Return what any write to objects of these kinds would change."""
        return {item["metadata"]["uid"]: item["metadata"]["resourceVersion"] for item in self.kube.items(kinds)}

    def converge(self, module, watched, /, **arguments):
        """Run in check mode, for real, and once more; assert that only the second wrote. Return its result."""
        before = self.versions(watched)
        predicted = self.run(module, check=True, **arguments)
        assert predicted["changed"] and self.versions(watched) == before
        result = self.run(module, **arguments)
        after = self.versions(watched)
        assert result["changed"] and after != before
        assert (result["objects"], result["diff"]) == (predicted["objects"], predicted["diff"])
        assert not self.run(module, **arguments)["changed"] and self.versions(watched) == after
        return result

    def refuses(self, module, watched, message, /, **arguments):
        before = self.versions(watched)
        result = self.run(module, fails=message, **arguments)
        assert not result["changed"] and self.versions(watched) == before
        return result

    def class_of(self, what):
        return self.kube.get(what)["spec"]["template"]["spec"].get("runtimeClassName")
