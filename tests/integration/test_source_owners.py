"""The tools that own the edited files agree with each edit."""

import json

import pytest
import yaml
from hypothesis import given, settings

from lab import crds, programs
from lab.kube import CHARTS
from lab.shell import run
from lab.tofu import Tofu
from support.sources import EDITS, SAMPLES, edit, make_project
from support.terraform import PATHS, resources

PLUGIN = {"plugin": "nvidia", "plugin-mps-control-daemon": "nvidia"}
FORMS = ["terraform-forms.tf", "terraform-outranked.tf"]


def classes(rendered):
    documents = (each for each in yaml.safe_load_all(rendered) if each and "template" in each.get("spec", {}))
    return {each["metadata"]["name"]: each["spec"]["template"]["spec"].get("runtimeClassName") for each in documents}


@pytest.mark.parametrize("major", [3, 4])
def test_helm_template(major, tmp_path):
    for name in (name for name in SAMPLES if name.endswith(".yaml")):
        (tmp_path / name).write_bytes(edit(SAMPLES[name], values_paths=["runtimeClassName"]).text.encode())
        rendered = run(programs.helm(major), "template", "it", CHARTS / "nvidia-device-plugin", "-f", tmp_path / name)
        assert classes(rendered) == {"it": "nvidia", "it-mps-control-daemon": "nvidia"}, name


def test_tofu_formats_validates_and_plans(cluster, tmp_path):
    make_project(tmp_path)
    for name in FORMS:
        (tmp_path / name).write_text(edit(EDITS[name][0], force=True).text)
    tofu = Tofu(tmp_path, cluster.server.kubeconfig)
    tofu("fmt", "-check")
    tofu("validate")
    tofu("plan", "-out=plan")
    planned = json.loads(tofu("show", "-json", "plan"))["planned_values"]["root_module"]["resources"]
    assert len(planned) == sum(EDITS[name][0].count('resource "') for name in FORMS)
    for resource in (each["values"] for each in planned):
        values = {key: value for text in resource["values"] for key, value in yaml.safe_load(text).items()}
        values |= {entry["name"]: entry["value"] for entry in resource["set"] or ()}
        assert values["runtimeClassName"] == "nvidia", resource["name"]


def test_tofu_fmt_has_nothing_to_say_after_any_edit(cluster, tmp_path):
    texts = {name: (text, None) for name, text in SAMPLES.items() if name.endswith(".tf")}
    texts |= {name: (before, None) for name, (before, _) in EDITS.items() if name.endswith(".tf")}

    @settings(max_examples=150)
    @given(resources(), PATHS)
    def collect(text, path):
        texts[f"generated-{len(texts)}.tf"] = text, [path]

    collect()
    tofu = Tofu(tmp_path, cluster.server.kubeconfig)
    for name, (text, _) in texts.items():
        (tmp_path / name).write_text(text)
    tofu("fmt")
    for name, (_, paths) in texts.items():
        formatted = (tmp_path / name).read_text()
        edited = edit(formatted, values_paths=paths, force=True).text
        assert edited != formatted and (not paths or edit(edited, state="absent").text == formatted)
        (tmp_path / name).write_text(edited)
    tofu("fmt", "-check", "-diff")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("helmfile.yaml", {**PLUGIN, "inline": "nvidia", "from-file": "nvidia", "cpu": None}),
        ("helmfile-set-outranks.yaml", PLUGIN),
    ],
)
def test_helmfile(tmp_path, name, expected):
    (make_project(tmp_path) / "helmfile.yaml").write_text(edit(EDITS[name][0], force=True).text)
    command = programs.helmfile(), "--helm-binary", programs.helm(3), "template", "--skip-deps"
    assert classes(run(*command, cwd=tmp_path)) == expected


def test_a_strict_dry_run(with_crds):
    own = [
        crds.crd("helm.toolkit.fluxcd.io/v2", "HelmRelease"),
        crds.crd("argoproj.io/v1alpha1", "Application"),
        *(crds.HELM_CHART, crds.HELM_CHART_CONFIG, crds.LLMKUBE_MODEL, crds.LLMKUBE_SERVICE, crds.KSERVE_SERVICE),
    ]
    upstream = ["flux-helmrelease", "argocd-application", "k3s-helmchart", "k3s-helmchartconfig"]
    cluster = with_crds(own, [*upstream, "llmkube-model", "llmkube-inferenceservice", "kserve-inferenceservice"])
    for name in (name for name in EDITS if name.startswith(("flux", "argo", "k3s", "manifests"))):
        edited = edit(EDITS[name][0], force=True).text
        accepted = cluster.kube("create", "--dry-run=server", "--validate=strict", "-oyaml", "-f", "-", input=edited)
        assert accepted.count("runtimeClassName") == edited.count("runtimeClassName") > 0, name
