"""OpenTofu with the real Helm provider, in one folder."""

import os

from . import programs
from .shell import attempt, run

PROVIDER = """terraform {
  required_providers {
    helm = {
      source = "%s/hashicorp/helm"
    }
  }
}

provider "helm" {
  kubernetes = {
    config_path = "%s"
  }
}
"""


class Tofu:
    def __init__(self, folder, kubeconfig):
        program, plugins = programs.tofu()
        self._command = program, f"-chdir={folder}"
        self._environment = {**os.environ, "TF_CLI_CONFIG_FILE": os.devnull, "TF_CLI_ARGS": "-no-color"}
        (folder / "provider.tf").write_text(PROVIDER % (next(plugins.iterdir()).name, kubeconfig))
        self("init", f"-plugin-dir={plugins}")

    def __call__(self, *arguments):
        return run(*self._command, *arguments, env=self._environment)

    def attempt(self, *arguments):
        return attempt(*self._command, *arguments, env=self._environment)
