"""Three broken GPU set-ups in one cluster, one diagnose and one repair."""

from . import cluster
from .cache import CHECKOUT
from .cases import ThreeFaults
from .cases.site import Site
from .shell import say


def demo():
    with cluster.running():
        site = Site()
        site.reset()
        faults = ThreeFaults(site)
        cases = faults.parts
        for case in cases:
            say(f"Breaking {case.title}")
            case.plant()
        for case in cases:
            say(f"BROKEN    {case.title}: {case.broken()}")

        say("Running gpuops.runtime.diagnose")
        page = CHECKOUT / ".dev/diagnosis.html"
        site.show("diagnose", gpu_diagnose_fail=False, gpu_diagnose_html_path=str(page))
        say(f"That diagnosis is also in {page}")
        say("Running gpuops.runtime.repair")
        site.show("repair", **faults.variables())
        for case in cases:
            say(f"REPAIRED  {case.title}: {case.repaired()}")
        say("The cluster, containerd and Helm were real. The GPUs, NVIDIA's programs and LLMKube were stand-ins.")
