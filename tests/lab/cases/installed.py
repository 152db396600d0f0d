"""Running setup from a collection that is installed as users install it, outside the checkout."""

import tempfile

from ..cache import CHECKOUT
from ..shell import run

GIT_URL = f"git+file://{CHECKOUT}"


def tarball(site):
    run("ansible-galaxy", "collection", "build", "--force", "--output-path", site.scratch / "built", CHECKOUT)
    (path,) = (site.scratch / "built").iterdir()
    return path


def setup_from(source, site, **variables):
    folder = tempfile.mkdtemp(dir=site.scratch)
    run("ansible-galaxy", "collection", "install", "--force", "--collections-path", folder, source)
    environment = {"ANSIBLE_COLLECTIONS_PATH": folder, "PYTHONPATH": None}
    output = site.play("setup", "-vv", environment=environment, **variables)
    assert f"task path: {folder}/" in output and f"task path: {CHECKOUT}" not in output
