"""The collection does its job when it is installed as users install it."""

from ..cache import CHECKOUT
from ..shell import run
from .helm_values import HelmValues
from .inferenceservice import InferenceService
from .site import Case


class Installed(Case):
    name = "installed"

    def __init__(self, site):
        super().__init__(site)
        self.parts = HelmValues(site), InferenceService(site)

    def variables(self):
        return {}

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
        scratch = self.site.scratch
        run("ansible-galaxy", "collection", "build", "--force", "--output-path", scratch / "built", CHECKOUT)
        (tarball,) = (scratch / "built").iterdir()
        for part, source in zip(self.parts, (tarball, f"git+file://{CHECKOUT}"), strict=True):
            folder = scratch / f"for-{part.name}"
            run("ansible-galaxy", "collection", "install", "--force", "--collections-path", folder, source)
            environment = {"ANSIBLE_COLLECTIONS_PATH": str(folder), "PYTHONPATH": None}
            output = self.site.play("setup", "-vv", environment=environment, **part.variables())
            assert f"task path: {folder}/" in output and f"task path: {CHECKOUT}" not in output
