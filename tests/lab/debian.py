"""Debian packages, unpacked into the cache. The machine's own apt state is never written."""

import functools
import os
import shutil
import tempfile
from pathlib import Path

from .cache import built
from .shell import LabError, run

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
SUITES = ("bookworm", "trixie", "forky", "stable", "testing", "sid")


@functools.cache
def mirror():
    if not (shutil.which("apt-get") and KEYRING.exists()):
        raise LabError("The lab needs apt-get and the package debian-archive-keyring.")
    if chosen := os.environ.get("LAB_DEBIAN_MIRROR"):
        return chosen
    targets = run("apt-get", "indextargets", "--no-release-info", "--format=$(RELEASE) $(REPO_URI)")
    for line in targets.splitlines():
        suite, _, address = line.partition(" ")
        if suite in SUITES and address.rstrip("/").endswith("/debian"):
            return address
    raise LabError("This machine uses no Debian mirror. Name one in LAB_DEBIAN_MIRROR.")


def _source(suite):
    # A mirror's Release file may be past its date. Its signature is still checked.
    return f"deb [signed-by={KEYRING} check-valid-until=no] {mirror()} {suite} main"


def unpacked(suite, *packages):
    """Return a folder with the files of these packages, without their dependencies."""

    def build(folder):
        with tempfile.TemporaryDirectory() as scratch:
            state = Path(scratch)
            (state / "lists/partial").mkdir(parents=True)
            (state / "sources.list").write_text(_source(suite) + "\n")
            (state / "status").touch()
            (state / "apt.conf").write_text(
                f'Dir::Etc::SourceList "{state}/sources.list"; Dir::Etc::SourceParts "-";\n'
                f'Dir::State::Lists "{state}/lists"; Dir::State::status "{state}/status";\n'
                f'Dir::Cache "{state}"; APT::Sandbox::User "root"; Acquire::Languages "none";\n'
                'Acquire::Retries "3";\n'
                "#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n"
            )
            apt = ("apt-get", "--config-file", state / "apt.conf")
            run(*apt, "update", "--error-on=any")
            run(*apt, "download", *packages, cwd=state)
            for package in state.glob("*.deb"):
                run("dpkg", "--extract", package, folder)

    return built(f"{suite}-{packages[0]}", packages, build)


def bookworm_tools():
    return unpacked("bookworm", "containerd", "runc", "busybox-static", "mmdebstrap")


def bootstrap(target, variant, packages):
    """Make a root file system. It is bookworm, whose systemd still runs on cgroup v1."""
    run(
        # Its mounts vanish with the namespace, however it ends.
        *("unshare", "--mount", "perl", bookworm_tools() / "usr/bin/mmdebstrap"),
        *(f"--variant={variant}", f"--include={','.join(packages)}", '--aptopt=Acquire::Retries "3"'),
        "--dpkgopt=force-unsafe-io",
        *("bookworm", target, _source("bookworm")),
    )
