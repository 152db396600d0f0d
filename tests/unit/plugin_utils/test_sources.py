import difflib

import pytest
import yaml

from ansible_collections.gpuops.runtime.plugins.module_utils._base.errors import Failure
from support.folders import LAYOUTS
from support.sources import EDITS, SAMPLES, edit, taken_back

SAVED_AS = {
    "as is": lambda text: text,
    "on Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "without a last newline": lambda text: text.removesuffix("\n"),
}
# A values file does not name its chart.
KEYS = {"values-existing-key-beside-the-gpu.yaml": "engine.runtimeClassName"}


def key_for(name):
    is_values = name.startswith("values-") or (name in SAMPLES and name.endswith(".yaml"))
    return {"values_paths": [KEYS.get(name, "runtimeClassName")]} if is_values else {}


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("name", EDITS)
def test_the_edit_is_exactly_the_expected_one(name, saved):
    before, after = map(SAVED_AS[saved], EDITS[name])
    result = edit(before, force=True, **key_for(name))
    assert result.text == after and "hunter2" not in repr(
        (result.before, result.after, result.targets, result.warnings)
    )
    assert edit(after).text == after
    assert taken_back(before, result).text == before
    without_record = edit(after, state="absent").text
    assert "nvidia" not in without_record.replace("nvidia-device", "").replace("nvidia.com", "")


def added_and_removed(before, after):
    lines = list(difflib.ndiff(before.splitlines(), after.splitlines()))
    return [[line[2:].strip() for line in lines if line[0] == sign and line[2:].strip()] for sign in "+-"]


EXPECTED = {
    "empty-string.yaml": [
        ['runtimeClassName: "nvidia"  # set on GPU nodes'],
        ['runtimeClassName: ""  # set on GPU nodes'],
    ],
    "null-value.yaml": [["runtimeClassName: nvidia"], ["runtimeClassName:"]],
    "set-list.tf": [['{ name = "runtimeClassName", value = "nvidia" },'], []],
    "yamlencode.tf": [['runtimeClassName = "nvidia"'] * 2, []],
}


@pytest.mark.parametrize("name", SAMPLES)
def test_samples_get_one_line(name):
    before = SAMPLES[name]
    result = edit(before, **key_for(name))
    after = result.text
    assert added_and_removed(before, after) == EXPECTED.get(name, [["runtimeClassName: nvidia"], []])
    assert name.endswith(".tf") or yaml.safe_load(after) == (yaml.safe_load(before) or {}) | {
        "runtimeClassName": "nvidia"
    }
    assert edit(after).text == after
    assert taken_back(before, result).text == before


def test_releases_are_selected_by_label_or_by_name():
    for name in ("nvidia_device_plugin", "nvidia-device-plugin", "helm_release.nvidia_device_plugin"):
        result = edit(SAMPLES["yamlencode.tf"], releases=[name])
        assert result.after == {"nvidia_device_plugin: runtimeClassName": "nvidia"}
    assert [each["action"] for each in edit(SAMPLES["yamlencode.tf"]).targets] == ["updated", "updated", "skipped"]


def test_absent_brings_back_a_replaced_class_and_keeps_the_users_later_lines():
    before = "runtimeClassName: crun  # as on all nodes\nreplicas: 1\n"
    result = edit(before, chart_ref="ollama")
    since = f"image: other\n{result.text}worker:\n  runtimeClassName: nvidia\n"
    undone = taken_back(before, result, since)
    assert undone.text == since.replace("nvidia", "crun", 1)
    assert undone.after["values: runtimeClassName"] == "crun"
    assert taken_back(before, result, since, force=True).text == f"image: other\n{before}"


def test_a_class_that_was_commented_out_is_not_put_back_for_a_leftover_variable():
    text = LAYOUTS["what-the-author-may-not-want"].before["apps/transcoder.yaml"]
    assert edit(text).text == text and "commented out" in edit(text).targets[0]["reason"]
    assert edit(text, releases=["transcoder"]).text != text


def test_no_key_is_guessed_and_a_named_chart_tells_it():
    for text in ("a: 1\n", "runtimeClassName: ''\nengine: {gpu: {enabled: true}}\n"):
        with pytest.raises(Failure, match=r"no chart is named.* Give chart_ref or values_paths"):
            edit(text)
    known = edit("a: 1\n", chart_ref="open-webui")
    assert (known.text, known.warnings) == ("a: 1\nollama:\n  runtimeClassName: nvidia\n", [])
    models = "servingEngineSpec:\n  modelSpec:\n  - name: a\n  - {name: b, runtimeClassName: ''}\n"
    assert edit(models, chart_ref="vllm-stack").targets[0]["paths"] == [
        "servingEngineSpec.runtimeClassName",
        "servingEngineSpec.modelSpec[1].runtimeClassName",
    ]


def test_another_class_is_replaced_only_where_it_is_meant():
    before, after = EDITS["terraform-outranked.tf"]
    other = after.replace('value = "nvidia"', 'value = "kata"')
    assert edit(other).text == other and "kata" in edit(other).targets[0]["reason"]
    assert edit(other, releases=["entry"]).text == after
    assert '"lower"' in edit(after, state="absent").text and '"lower"' in before


def test_removal_never_wakes_argos_ignored_values():
    text = EDITS["argo.yaml"][1].split("---\n")[1].replace("        ollama: {gpu: {enabled: true}}\n", "")
    assert yaml.safe_load(edit(text, state="absent").text)["spec"]["source"]["helm"]["valuesObject"] == {}


def test_an_anchor_may_be_defined_twice():
    text = "a: &port 1\nb: *port\nc: &port 2\nd: *port\n"
    assert edit(text, chart_ref="ollama").text == f"{text}runtimeClassName: nvidia\n"


def release(body):
    return f'resource "helm_release" "a" {{\n  chart = "ollama"\n  {body}\n}}\n'


def test_values_that_cannot_be_read_are_warned_of_and_provider_functions_parse():
    result = edit(release("set = provider::site::settings(var.x)"))
    assert "yamlencode" in result.text and "line 3 cannot be read" in result.warnings[0]


BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(30))
LONG_BOMB = f"a0: &a0 {'x' * 20_000}\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(5))
FLUX = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: a}\nspec:\n"
K3S = "apiVersion: helm.cattle.io/v1\nkind: HelmChart\nmetadata: {name: a}\nspec:\n"
REFUSED = {
    "go template": ("a: 1\n{{- if .Values.x }}\nb: 2\n{{- end }}\n", {}, "line 2, this is a Go template"),
    "go template value": ("a: 1\nb: {{ .Values.x }}\n", {}, "line 2, this is a Go template"),
    "sops": ("a: ENC[hunter2]\nsops:\n  mac: ENC[x]\n", {}, "line 3, this is encrypted with SOPS"),
    "vault": ("$ANSIBLE_VAULT;1.1;AES256\n3030\n", {}, "line 1, this is encrypted with Ansible Vault"),
    "vaulted value": ("a: 1\nb: !vault |\n  3030\n", {}, "line 2, this is encrypted with Ansible Vault"),
    "broken yaml": ("a: hunter2\n b: [\n", {}, "line 2, this is not valid YAML"),
    "duplicate": ("a: hunter2\nb: 1\n'a': 2\n", {}, "line 3, the key a appears twice"),
    "duplicate in a string": (K3S + "  valuesContent: |\n    a: 1\n    a: 2\n", {}, "line 7, the key a appears twice"),
    "folded": (K3S + "  valuesContent: >\n    a: 1\n", {"chart_ref": "ollama"}, "line 5, YAML in a folded string"),
    "deep": ("a: " + "[" * 50_000 + "]" * 50_000, {}, "line 1, this is nested past the limit of 100"),
    "alias bomb": (BOMB, {}, "line 10, this expands past the limit"),
    "one long string under aliases": (LONG_BOMB, {}, "line 4, this expands past the limit"),
    "alias cycle": ("a: &a [*a]\n", {}, "line 1, this alias names no complete anchor"),
    "shared anchor": (
        "a: &x {b: 1}\nc: *x\n",
        {"values_paths": ["a.class"]},
        "line 1, a.class cannot be changed alone",
    ),
    "not a mapping": ("a: text\n", {"values_paths": ["a.class"]}, "line 1, a is not a mapping"),
    "no such item": ("a: [{b: 1}]\n", {"values_paths": ["a[1].class"]}, "there is no a[1]"),
    "a list": ("- hosts: all\n", {}, "line 1, this is neither"),
    "two documents": ("a: 1\n---\nb: 1\n", {}, "line 3, a second document"),
    "Chart.yaml": ("apiVersion: v2\nname: a\nversion: 1.0.0\n", {}, "Chart.yaml"),
    "tf.json": ('{"resource": {"helm_release": {"a": {}}}}', {}, "Terraform in JSON"),
    "no workload": ("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n", {}, "no Helm release and no known kind"),
    "targetPath": (
        FLUX + "  valuesFrom: [{targetPath: runtimeClassName}]\n",
        {"chart_ref": "ollama"},
        "line 5, runtimeClassName is set from",
    ),
    "broken hcl": (release('values = ["hunter2"'), {}, "this is not valid HCL"),
    "duplicate in hcl": (release("values = [yamlencode({ a = 1, a = 2 })]"), {}, "line 3, the key a appears twice"),
    "deep hcl": (release("values = " + "[" * 5000 + "]" * 5000), {}, "line 3, this is nested past the limit"),
    "expression": (
        release('set = [{ name = "runtimeClassName", value = var.x }]'),
        {},
        "line 3, runtimeClassName is set by an",
    ),
    "unknown release": (release(""), {"releases": ["typo"]}, "no release named typo, only a (line 1)"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_edited_safely_gets_its_line_and_the_edit_to_make(name):
    text, options, message = REFUSED[name]
    with pytest.raises(Failure, match=r"To make the edit by hand, set .* to nvidia\.$") as error:
        edit(text, **options)
    assert message in str(error.value) and "hunter2" not in str(error.value)
