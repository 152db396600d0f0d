---
# The same job with ansible.builtin and kubernetes.core, for a cluster whose names and charts are known beforehand.
- name: Hosts
  hosts: gpu_nodes
  gather_facts: false
  serial: 1
  vars:
    cri: plugins."io.containerd.grpc.v1.cri".containerd.runtimes.nvidia
    runtime: /usr/bin/nvidia-container-runtime
    loaded: "{{ 'nvidia' in state.resources[0].status.runtimeHandlers | map(attribute='name') }}"
  module_defaults:
    kubernetes.core.k8s_info:
      kind: Node
      name: "{{ nodes[inventory_hostname] }}"
  tasks:
    - name: Look for the toolkit
      ansible.builtin.stat:
        path: "{{ runtime }}"
      register: toolkit
      failed_when: not toolkit.stat.exists

    - name: Write the handler's tables
      become: true
      ansible.builtin.blockinfile:
        path: /etc/containerd/config.toml
        block: |
          [{{ cri }}]
          runtime_type = "io.containerd.runc.v2"
          options = { BinaryName = "{{ runtime }}", SystemdCgroup = true }
        validate: containerd --config %s config dump
        backup: true
      register: tables

    - name: Ask the kubelet
      delegate_to: localhost
      kubernetes.core.k8s_info:
      register: state

    - name: Load the tables
      become: true
      ansible.builtin.systemd_service:
        name: containerd
        state: restarted
      when: tables is changed or not loaded

    - name: Ask until it has the handler
      delegate_to: localhost
      kubernetes.core.k8s_info:
      register: state
      until: loaded
      retries: 30
      delay: 2

- name: Cluster
  hosts: localhost
  gather_facts: false
  vars:
    owner: rke2-runtimeclasses
    field: {runtimeClassName: nvidia}
    service: {api_version: inference.llmkube.dev/v1alpha1, crd: inferenceservices.inference.llmkube.dev}
  tasks:
    - name: List the classes
      kubernetes.core.k8s_info:
        api_version: node.k8s.io/v1
        kind: RuntimeClass
      register: classes

    - name: Check that each may be adopted
      ansible.builtin.assert:
        that: item.handler == item.metadata.name and item.metadata.annotations['meta.helm.sh/release-name'] | default(owner) == owner
        quiet: true
      loop: "{{ classes.resources }}"

    - name: Give them Helm's marks
      kubernetes.core.k8s:
        api_version: node.k8s.io/v1
        kind: RuntimeClass
        name: "{{ item }}"
        state: patched
        definition:
          metadata:
            annotations: {meta.helm.sh/release-name: "{{ owner }}", meta.helm.sh/release-namespace: kube-system}
            labels: {app.kubernetes.io/managed-by: Helm}
      loop: "{{ classes.resources | map(attribute='metadata.name') }}"

    - name: Ensure their release
      kubernetes.core.helm:
        name: "{{ owner }}"
        release_namespace: kube-system
        chart_ref: "{{ charts }}/{{ owner }}"

    - name: Fetch the values of the plugin and the server
      kubernetes.core.helm_info:
        name: "{{ item.name }}"
        release_namespace: "{{ item.namespace }}"
        release_state: [deployed, failed, pending]
      loop:
        - {name: plugin, namespace: gpu-system, chart: nvidia-device-plugin}
        - {name: ollama, namespace: ai, chart: model-server}
      register: installed

    - name: Add the class to them
      kubernetes.core.helm:
        name: "{{ item.item.name }}"
        release_namespace: "{{ item.item.namespace }}"
        chart_ref: "{{ charts }}/{{ item.item.chart }}"
        chart_version: "{{ item.status.chart.rpartition('-') | last }}"
        values: "{{ item.status['values'] | combine(field) }}"
      loop: "{{ installed.results }}"

    - name: Check that LLMKube knows the field
      kubernetes.core.k8s_info:
        api_version: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        name: "{{ service.crd }}"
      register: definition
      failed_when: "'runtimeClassName' not in definition.resources | string"

    - name: Add the class to the service
      kubernetes.core.k8s:
        api_version: "{{ service.api_version }}"
        kind: InferenceService
        name: llama
        namespace: ai
        state: patched
        definition:
          spec: "{{ field }}"

    - name: Ask until each node offers its GPU
      kubernetes.core.k8s_info:
        kind: Node
        name: "{{ item }}"
      loop: "{{ nodes.values() | list }}"
      register: offer
      until: offer.resources[0].status.allocatable['nvidia.com/gpu'] | default('0') != '0'
      retries: 30
      delay: 2

    - name: List the server's ReplicaSets
      kubernetes.core.k8s_info:
        api_version: apps/v1
        kind: ReplicaSet
        namespace: ai
        label_selectors: [app=ollama]
      register: generations

    - name: Empty the old ones
      kubernetes.core.k8s_json_patch:
        api_version: apps/v1
        kind: ReplicaSet
        name: "{{ item.metadata.name }}"
        namespace: ai
        patch: [{op: replace, path: /spec/replicas, value: 0}]
      loop: "{{ generations.resources | rejectattr('spec.template.spec.runtimeClassName', 'defined') | selectattr('spec.replicas') }}"

    - name: Ask until the new pod runs
      kubernetes.core.k8s_info:
        kind: Pod
        namespace: ai
        label_selectors: [app=ollama]
        field_selectors: [status.phase=Running]
      register: running
      until: running.resources | selectattr('spec.runtimeClassName', 'defined') | length == 1
      retries: 30
      delay: 2

    - name: Look for its device
      kubernetes.core.k8s_exec:
        pod: "{{ running.resources[0].metadata.name }}"
        namespace: ai
        command: test -c /dev/nvidia0
      register: look
      changed_when: false
      failed_when: look.rc != 0
