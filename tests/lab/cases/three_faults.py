"""The demo's three faults in one cluster, which one repair clears with no list of workloads."""

from ..kube import CHARTS
from .helm_values import PLUGIN_VALUES, SERVER_VALUES, HelmValues
from .inferenceservice import InferenceService
from .ownership import Ownership
from .site import Case


class ThreeFaults(Case):
    name = "repair"

    def __init__(self, site):
        super().__init__(site)
        self.parts = [part(site) for part in (HelmValues, Ownership, InferenceService)]
        self.parts[0].added = ()

    def variables(self):
        # The InferenceService stops before its new pod starts.
        return {"gpu_workloads_unblock_rollout": True}

    def plant(self):
        for part in self.parts:
            part.plant()

    def broken(self):
        for part in self.parts:
            part.broken()

    def repaired(self):
        for part in self.parts:
            part.repaired()

    def sequel(self):
        """The owners' next upgrades, with the values that they have always used."""
        site = self.site
        site.namespace("gpu-system").install("plugin", CHARTS / "nvidia-device-plugin", PLUGIN_VALUES)
        self.kube.install("ollama", CHARTS / "model-server", SERVER_VALUES)
        assert site.devices(site.running_pod("ollama")) == ["/dev/nvidia0"]
        assert "\nHealthy.\n" in site.play("diagnose")
