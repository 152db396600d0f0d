"""One fault at a time, in a cluster that works. The diagnosis names it, and its fix is pasted into a shell."""

import json
import re

from ..kube import CHARTS, pod_spec, runtime_class, workload
from ..machine import toolkit_mirror
from ..shell import run, until
from .site import CONFIG, GPU_LABEL, WITHHELD, Case

HOST = "gpu2"
PLUGIN = CHARTS / "nvidia-device-plugin"
VERSION = "/proc/driver/nvidia/version"
RESTART = "systemctl restart containerd"
STALE_SPEC = '{"kind": "nvidia.com/gpu", "containerEdits": {"mounts": [{"hostPath": "/usr/lib/gone.so"}]}}'
# What plants each on the host, and what undoes it where setup cannot.
ON_THE_HOST = {
    "driver-missing": (f"mv {VERSION} {VERSION}.away", f"mv {VERSION}.away {VERSION}"),
    "driver-mismatch": (f"sed -i s/580/570/ {VERSION}", f"sed -i s/570/580/ {VERSION}"),
    "cdi-spec-stale": (f"mkdir -p /etc/cdi; echo '{STALE_SPEC}' >/etc/cdi/nvidia.json", "rm /etc/cdi/nvidia.json"),
    "toolkit-missing": ("rm /usr/bin/nvidia-container-runtime", None),
    "config-invalid": (f"echo '[unclosed' >>{CONFIG}", f"sed -i '$d' {CONFIG}"),
    "cgroup-driver-mismatch": (f"sed -i '/BinaryName/s/true/false/' {CONFIG}; {RESTART}", None),
    "handler-not-loaded": (
        f"mv {CONFIG} /kind/good; cp /kind/containerd.toml {CONFIG}; {RESTART}; mv /kind/good {CONFIG}",
        None,
    ),
    "handler-missing": (f"cp /kind/containerd.toml {CONFIG}; {RESTART}", None),
}


class Faults(Case):
    name = "faults"

    def variables(self):
        return {"gpu_hosts": HOST}

    def _diagnose(self):
        output = self.site.play("diagnose", "-v", gpu_diagnose_fail=False)
        (result,) = re.findall(r'(?m)=> (\{.*"findings".*)$', output)
        return json.loads(result)

    def _expect(self, name, undo=None):
        first = self._diagnose()["findings"][0]
        assert (first["id"], first["caused_by"]) == (name, None), (name, first)
        if undo:
            self.site.shell(HOST, undo)
            return
        output = run("sh", "-ec", first["fix"], cwd=self.site.scratch)
        if "gpuops.runtime.setup" in first["fix"]:
            assert '"Healthy."' in output, output
        else:
            until(f"the pods to settle after {name}", self._settled)
            until(f"a clean diagnosis after {name}", lambda: not self._diagnose()["findings"], timeout=90)

    def _settled(self):
        """Much cheaper to poll than the diagnosis."""
        pods = [*self.kube.items("pods"), *self.site.namespace("gpu-system").items("pods")]
        steady = all(pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"] for pod in pods)
        return steady and self.site.gpus(HOST)

    def _withdrawn(self):
        plugins = self.site.namespace("gpu-system")

        def settled():
            pods = plugins.items("pods")
            return not self.site.gpus(HOST) and not any("deletionTimestamp" in pod["metadata"] for pod in pods)

        until("the GPU to be withdrawn", settled)

    def plant(self):
        site = self.site
        # Beside the inventory, where a pasted command finds them.
        (site.scratch / "group_vars").mkdir(exist_ok=True)
        variables = {"gpu_toolkit_repository_url": "file:///srv/mirror", "gpu_device_plugin_chart_ref": str(PLUGIN)}
        (site.scratch / "group_vars/gpu_nodes.json").write_text(json.dumps(variables))
        self.kube("label", "node", site.node("gpu1"), f"{WITHHELD}=false")
        site.shell(HOST, "rm -rf /srv/mirror")
        run("docker", "cp", toolkit_mirror(), f"{site.node(HOST)}:/srv/mirror")
        site.add_handler_by_hand(HOST)
        self.kube("label", "node", site.node(HOST), f"{GPU_LABEL}=true")
        self.kube.apply(runtime_class("nvidia"))
        site.namespace("gpu-system").install("plugin", PLUGIN, {"runtimeClassName": "nvidia"})
        until("the GPU", lambda: site.gpus(HOST))

    def broken(self):
        self.repaired()

    def _classes(self):
        self.kube("delete", "runtimeclass", "nvidia")
        self._expect("runtimeclass-missing")
        self.kube("delete", "runtimeclass", "nvidia")
        self.kube.apply(runtime_class("nvidia", "nvidai"))
        self._expect("runtimeclass-handler-unknown")

    def _plugin(self):
        plugins = self.site.namespace("gpu-system")
        self.kube("label", "node", self.site.node(HOST), f"{GPU_LABEL}-")
        self._withdrawn()
        self._expect("device-plugin-unscheduled")
        plugins.install("plugin", PLUGIN, {}, "--reset-values")
        self._withdrawn()
        self._expect("device-plugin-without-runtime")
        plugins.helm("uninstall", "plugin")
        self._withdrawn()
        self._expect("device-plugin-missing")

    def _workloads(self):
        site = self.site
        self.kube.apply(workload("Deployment", "plain", pod_spec(), strategy={"type": "Recreate"}))
        site.running_pod("plain")
        self._expect("workload-without-runtime")
        self.kube("delete", "deployment", "plain", "--cascade=foreground")

        self.kube.install("ollama", CHARTS / "model-server", {"server": {"gpus": 1, "runtimeClassName": "nvidia"}})
        site.running_pod("ollama")
        assert self._diagnose()["findings"][0]["id"] == "values-key-ignored"
        site.task("helm_release_runtime", release_name="ollama", release_namespace="ai")
        until("the new pod to wait for the GPU", lambda: "Insufficient nvidia.com/gpu" in str(site.pods("ollama")))
        self._expect("rollout-deadlock")

    def sequel(self):
        for name, (plant, undo) in ON_THE_HOST.items():
            self.site.shell(HOST, plant)
            self._expect(name, undo)
        self._classes()
        self._plugin()
        self._workloads()

    def repaired(self):
        before = self.site.snapshot()
        assert '"Healthy."' in self.site.play("diagnose")
        assert self.site.snapshot() == before
