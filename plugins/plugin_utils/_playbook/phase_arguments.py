"""From the user's variables and the hosts' states to the options of the cluster's phases."""

from __future__ import annotations

from ...module_utils._base.errors import Failure
from ...module_utils._base.text import join_first
from ...module_utils._base.tree import Json
from ...module_utils._entry.phase_options import HostGoalOptions
from ...module_utils._entry.plugin_options import INSTALLATION_OPTIONS, PROBE_OPTIONS
from ...module_utils._model.records import went_wrong
from ...module_utils._model.remedies import Permission, Stage
from .arguments import playbook_arguments
from .reports import report_paths
from .state import HostState, HostWishes
from .variables import Variables

_CLUSTER_ROLES = {Stage.WORKLOADS: "gpu_workloads", Stage.PLUGIN: "gpu_device_plugin", Stage.CLASS: "gpu_runtimeclass"}


def require_hosts(variables: Variables, states: dict[str, HostState]) -> None:
    """Refuse a run that would otherwise do nothing, or less than was meant, and succeed."""
    if variables.goal == "upgrade" and variables.cluster_only:
        raise Failure("An upgrade works on the hosts, so gpu_cluster_only cannot be set.")
    if variables.get("_gpu_no_hosts") and not variables.cluster_only:
        pattern = variables.get("gpu_hosts")
        if pattern is not None:
            raise Failure(
                f"gpu_hosts ({pattern}) matches no host. Correct it, or put the GPU hosts in the group gpu_nodes."
            )
        if variables.goal not in ("diagnose", "repair") and not variables.scope:
            raise Failure(
                "The inventory has no host in the group gpu_nodes. Put the GPU hosts there, or name their group with "
                "-e gpu_hosts=GROUP. To work on the cluster alone, set gpu_cluster_only=true."
            )
    unread = [f"{name}: {state['problem']}" for name, state in states.items() if state["facts"] is None]
    if unread and variables.goal not in ("diagnose", "repair"):
        raise Failure(f"A host could not be read, so nothing was changed. {join_first(unread, 2)}")


def _node_names(states: dict[str, HostState]) -> dict[str, str]:
    return {name: state["facts"]["node_name"] for name, state in states.items() if state["facts"]}


def _after_its_turn(state: HostState) -> str:
    records = state["records"].values()
    if failed := next(filter(went_wrong, records), None):
        return failed["reason"]
    if any(record["status"] == "planned" for record in records):
        return "The tags left its phase out."
    return "Its remedy did not clear it." if records else "It showed only after the hosts' turn. Run again."


def _host_goals(states: dict[str, HostState], phase: str) -> dict[str, HostGoalOptions]:
    goals: dict[str, HostGoalOptions] = {}
    for state in states.values():
        if state["facts"] and state["goal"]:
            goals[state["facts"]["node_name"]] = {
                **state["goal"],
                "finished": "" if phase == "plan" else _after_its_turn(state),
            }
    return goals


def _limits(variables: Variables, states: dict[str, HostState]) -> Json:
    repair, names = variables.of("gpu_repair"), _node_names(states)
    nodes = [names.get(name, name) for name in repair["nodes"]]
    narrowed = (
        variables.get("gpu_hosts")
        or variables.get("ansible_limit")
        or len(variables.get("ansible_play_hosts_all")) > len(states)
    )
    if not nodes and narrowed:
        nodes = list(names.values())
    return {"findings": repair["findings"], "namespaces": repair["namespaces"], "nodes": nodes}


def _for_changes(variables: Variables) -> Json:
    workloads, plugin, classes = (
        variables.of(_CLUSTER_ROLES[stage]) for stage in (Stage.WORKLOADS, Stage.PLUGIN, Stage.CLASS)
    )
    switches = {
        Permission.REPLACE_CLASS: classes["force"],
        Permission.OVERRULE_WORKLOAD: workloads["force"],
        Permission.OVERRULE_PLUGIN: plugin["force"],
        Permission.RECOVER_PENDING: workloads["recover_pending"],
        Permission.UNBLOCK_ROLLOUT: workloads["unblock_rollout"],
    }
    helm = variables.get("gpu_helm_binary")
    return {
        **{key: workloads[key] for key in ("releases", "discover", "wait", "wait_timeout", "unblock_rollout")},
        "fallback": workloads["fallback"] or ("patch" if variables.goal == "repair" else "refuse"),
        "targets": workloads["resources"],
        "workload_class": None if workloads["runtime_class"] == variables.runtime_class else workloads["runtime_class"],
        "binary_path": workloads["helm_binary"] or helm or None,
        "device_plugin": {key: plugin[key] for key in INSTALLATION_OPTIONS},
        "plugin_timeout": plugin["wait_timeout"],
        "plugin_binary_path": plugin["helm_binary"] or helm or None,
        "classes": classes["classes"],
        "class_owner": classes["helm_release"],
        "granted": [permission.name for permission, granted in switches.items() if granted],
        "absent": [stage.name for stage, role in _CLUSTER_ROLES.items() if variables.is_absent(role)],
    }


def wishes_of(variables: Variables) -> HostWishes:
    is_set = variables.get("gpu_device_plugin_sharing")
    return HostWishes(
        sharing=variables.of("gpu_device_plugin")["sharing"] if is_set else None, delivery=variables.delivery
    )


def _settings(variables: Variables, states: dict[str, HostState], wishes: dict[str, HostWishes]) -> Json:
    if len(deliveries := {each["delivery"] or "unset" for each in wishes.values()}) > 1:
        raise Failure(
            f"gpu_delivery differs between the hosts ({join_first(sorted(deliveries))}). Set it once, for all."
        )
    plugin, names = variables.of("gpu_device_plugin"), _node_names(states)
    excluded = variables.of("gpu_repair")["gpu_delivery_excluded_namespaces"]
    # With no GPU host in the inventory, the variable is for every GPU node.
    sharing = [
        {**each["sharing"], "nodes": [] if variables.get("_gpu_no_hosts") else [names.get(host, host)]}
        for host, each in wishes.items()
        if each["sharing"]
    ]
    return {
        "upgrade": plugin["upgrade"],
        "gfd": plugin["gfd"],
        "sharing": [{key: value for key, value in each.items() if value is not None} for each in sharing],
        "delivery": variables.delivery,
        "excluded_namespaces": variables.get("_gpu_return", {}).get("excluded_namespaces", excluded),
    }


def phase_arguments(
    variables: Variables, states: dict[str, HostState], wishes: dict[str, HostWishes], phase: str
) -> Json:
    goal, diagnose = variables.goal, variables.of("gpu_diagnose")
    hosts = {
        name: {"ansible_facts": {"gpu_host": state["facts"]}} if state["facts"] else {"msg": state["problem"]}
        for name, state in states.items()
    }
    arguments: Json = {
        **variables.connection,
        **variables.scope,
        "goal": goal,
        "hosts": hosts,
        "runtime_class": variables.runtime_class,
        "extra_kinds": variables.extra_kinds,
        "reports": list(report_paths(variables)),
        "playbook_arguments": playbook_arguments(variables),
    }
    if goal == "diagnose":
        arguments["cluster"] = diagnose["read_cluster"]
    else:
        verify = variables.of("gpu_verify")
        arguments["probe"] = {key: verify[key] for key in PROBE_OPTIONS}
        named = verify["nodes"] if goal == "verify" else variables.of("gpu_device_plugin")["nodes"]
        arguments["goal_nodes"] = named or list(dict.fromkeys(_node_names(states).values()))
    if goal in ("repair", "setup", "remove"):
        arguments |= {**_for_changes(variables), "host_goals": _host_goals(states, phase)}
    if goal == "upgrade" or phase in ("drain", "resume"):
        driver = variables.of("gpu_driver")
        arguments["drain"] = {key: driver[f"gpu_drain_{key}"] for key in ("timeout", "force", "delete_emptydir_data")}
        arguments["plugin_timeout"] = driver["gpu_reboot_timeout"]
    if goal == "setup":
        arguments |= _settings(variables, states, wishes)
    if goal == "repair":
        arguments |= _limits(variables, states)
    return {key: value for key, value in arguments.items() if value is not None}
