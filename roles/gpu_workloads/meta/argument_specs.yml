---
argument_specs:
  main:
    short_description: Give Helm releases and other workloads their RuntimeClass
    description:
      - Repairs what is listed, and prints what else lacks the class. With O(gpu_workloads_discover), repairs that too.
      - Changes nothing, and says why, where pods need no class. NVIDIA's runtime being the default handler is seen
        only if the play has run M(gpuops.runtime.gpu_host_facts).
      - Runs once, on the controller. Give connection options with C(module_defaults) on C(group/gpuops.runtime.k8s).
    options:
      gpu_workloads_state:
        description: V(absent) takes the class off everything that this collection gave it to, listed or not, and out
          of the listed files.
        type: str
        choices: [present, absent]
        default: present
      gpu_workloads_runtime_class:
        description: Name of the RuntimeClass. Defaults to C(gpu_runtime_class), or V(nvidia).
        type: str
      gpu_workloads_releases:
        description:
          - Helm releases, each with C(name) and C(namespace), and if need be C(values_paths), C(chart_ref) and
            C(chart_repo_url).
        type: list
        elements: dict
        default: []
      gpu_workloads_resources:
        description:
          - Other workloads, each selected by any of C(kind), C(name), C(namespace), C(label_selectors) and C(where).
        type: list
        elements: dict
        default: []
      gpu_workloads_files:
        description:
          - Source files to edit, each with the options of M(gpuops.runtime.helm_values_runtime), such as C(path) and
            C(releases). A relative path starts at the current folder.
          - A file is on the controller, unless C(host) names the inventory host that has it. There it is edited as root.
        type: list
        elements: dict
        default: []
      gpu_workloads_discover:
        description: Also repair everything else that uses an NVIDIA GPU and names no class.
        type: bool
        default: false
      gpu_workloads_extra_kinds:
        description: More kinds of workload, as in O(gpuops.runtime.workload_runtime#module:extra_kinds).
        type: list
        elements: dict
        default: []
      gpu_workloads_helm_binary:
        description: Path of the C(helm) program. Defaults to C(gpu_helm_binary), or the one on the C(PATH).
        type: str
      gpu_workloads_fallback:
        description:
          - As O(gpuops.runtime.helm_release_runtime#module:fallback). It is V(patch) for C(repair), and otherwise
            V(refuse). It also holds for the device plugin's release.
        type: str
        choices: [refuse, patch]
      gpu_workloads_force:
        description: Also change workloads that name another class, or that a GitOps tool or Terraform owns.
        type: bool
        default: false
      gpu_workloads_recover_pending:
        description: Recover a release that has been pending for over 15 minutes.
        type: bool
        default: false
      gpu_workloads_unblock_rollout:
        description:
          - Stop a serving old pod when its replacement waits for its GPU. Also give the class to a workload that was
            not listed, and whose last ready pod stops before a new one is ready.
        type: bool
        default: false
      gpu_workloads_wait:
        description: Wait for the new pods.
        type: bool
        default: true
      gpu_workloads_wait_timeout:
        description: Seconds to wait for them.
        type: int
        default: 300
    examples: |
      - name: Repair Ollama and one InferenceService
        hosts: gpu_nodes
        roles:
          - role: gpuops.runtime.gpu_workloads
            gpu_workloads_releases:
              - name: ollama
                namespace: ai
            gpu_workloads_resources:
              - kind: InferenceService
                name: llama
                namespace: ai
