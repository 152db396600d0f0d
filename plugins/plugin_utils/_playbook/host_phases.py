"""The phases of a playbook on one host: read it, rehearse its work, and do that work."""

from __future__ import annotations

from ansible.errors import AnsibleError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.utils.display import Display

from ...module_utils._base.errors import Failure
from ...module_utils._base.text import join_first, shorten
from ...module_utils._base.tree import Json
from ...module_utils._entry.phase_options import HostGoalOptions
from ...module_utils._entry.phases import HostWork
from ...module_utils._host.nvidia.toolkit import handlers_that_need_toolkit, plan_present
from ...module_utils._judge.rules.driver import remedy_for
from ...module_utils._kube.connection import names_a_cluster
from ...module_utils._model.goal import BY_CDI, DEFAULT_HANDLER
from ...module_utils._model.host_facts import version_of
from ...module_utils._model.records import went_wrong, work_record
from ...module_utils._model.remedies import Permission, Risk, Stage
from .._containerd.reconcile import reconcile
from .._containerd.request import OPTIONS
from .._file_action import Host
from .._native import native
from .driver_phases import DriverPhases
from .host_session import HostSession
from .state import HostState
from .upgrade_phases import plan_turn, upgrade_work

_HOST_PERMISSIONS = (Permission.ENABLE_CRI, Permission.ENABLE_CDI, Permission.REMOVE_ORPHANS)
# Any of these asks for more than that GPUs reach pods.
_EXPLICIT_SETTINGS = ("binary", "base_runtime_spec", "default", "extra_handlers", "cdi", "enable_cri", "remove_orphans")


def _diff_lines(diffs: list[Json]) -> list[str]:
    lines = []
    for diff in diffs:
        lines += [f"{diff['after_header']}:"] if "after_header" in diff else []
        for key in {**diff["before"], **diff["after"]}:
            old, new = (diff[side].get(key, "(none)") for side in ("before", "after"))
            lines += [f"  {key}: {old} -> {new}"] if old != new else []
    return lines


class HostPhases:
    def __init__(self, host: HostSession) -> None:
        self._host, self._variables = host, host.variables

    def _own_handler(self) -> str | None:
        name: str | None = self._variables.of("gpu_containerd")["handler"]
        return None if name == self._variables.runtime_class else name

    def _containerd(self) -> Json:
        """Return the variables of gpu_containerd, with what the delivery adds to them."""
        given, delivery = self._variables.of("gpu_containerd"), self._variables.delivery
        default = given["default"] or delivery == DEFAULT_HANDLER
        restore = delivery is not None and not default
        return {**given, "default": default, "cdi": given["cdi"] or delivery == BY_CDI, "restore_default": restore}

    def _goal(self) -> HostGoalOptions:
        variables = self._variables
        toolkit, containerd = variables.of("gpu_toolkit"), self._containerd()
        stages = {Stage.TOOLKIT: "gpu_toolkit", Stage.RUNTIME: "gpu_containerd"}
        switches = {each: containerd[each.variable.removeprefix("gpu_containerd_")] for each in _HOST_PERMISSIONS}
        switches |= {each: variables.is_on(each.variable) for each in (Permission.INSTALL_DRIVER, Permission.REBOOT)}
        return HostGoalOptions(
            check_driver=toolkit["check_driver"],
            install_toolkit=toolkit["install"],
            wants_handler=bool(self._own_handler()) or any(containerd[key] for key in _EXPLICIT_SETTINGS),
            nvidia_as_default=containerd["default"] and containerd["restart"],
            restores_default=containerd["restore_default"] and containerd["restart"],
            absent=[stage.name for stage, role in stages.items() if variables.is_absent(role)],
            granted=[each.name for each, granted in switches.items() if granted],
            finished="",
        )

    def read(self) -> None:
        goal = None if self._variables.goal in ("diagnose", "verify", "upgrade", "driver") else self._goal()
        self._host.state = HostState(facts=None, problem="", goal=goal, records={}, notes=[])
        try:
            self._host.read_facts()
        except (Failure, AnsibleError) as error:
            # The cluster's phase decides whether the run can do without this host.
            self._host.state["problem"] = str(error)
        facts = self._host.state["facts"]
        if (
            facts
            and facts["control_plane"]
            and not names_a_cluster({**self._variables.get("gpu_cluster", {}), **self._variables.connection})
        ):
            self._host.result["lends_as"] = self._host.name

    def _work(self, phase: str) -> HostWork | None:
        goal, facts = self._variables.goal, self._host.state["facts"]
        if facts and goal == "upgrade":
            return upgrade_work(self._host, phase)
        if facts and goal == "driver":
            remedy = remedy_for(facts["node_name"], facts) if phase == "driver" else None
            if remedy is None:
                return None
            return HostWork(record=work_record(remedy, (), remedy.nodes), undoes=False, handlers=[], users=[])
        return self._host.work(phase)

    def _toolkit_options(self) -> Json:
        given = self._variables.of("gpu_toolkit")
        options = {key: given[key] for key in ("version", "upgrade", "repository_url", "key_url", "allow_reload")}
        if self._variables.goal != "upgrade":
            return options
        # The node is drained by then. The default version is no reason to go back to an older one.
        is_newer = version_of(self._host.facts["toolkit"]["version"]) > version_of(given["version"])
        upgrade = given["upgrade"] or not is_newer or self._variables.get("gpu_toolkit_version") is not None
        return {**options, "upgrade": upgrade, "allow_reload": True}

    def _toolkit(self, work: HostWork, check_mode: bool) -> Json:
        toolkit, facts = self._toolkit_options(), self._host.state["facts"]
        if facts and check_mode and not work["undoes"]:
            # The facts say all that the module would, unless pods may be running on the toolkit that changes.
            installed = facts["toolkit"]
            plan = plan_present(
                installed["packages"], bool(installed["runtime"]), toolkit["version"], toolkit["upgrade"]
            )
            is_in_use = installed["runtime"] or handlers_that_need_toolkit(facts["containerd"]["live"], detected=False)
            if not (plan.changes and is_in_use):
                return {"changed": plan.changes, "diff": [{"before": plan.before, "after": plan.after}]}
        state = "absent" if work["undoes"] else "present"
        answer = self._host.run("gpuops.runtime.container_toolkit", {**toolkit, "state": state}, check_mode)
        return {"changed": answer["changed"], "diff": [native(answer["diff"])]}

    def _handler_options(self, work: HostWork) -> Json:
        given = self._containerd()
        main = {key: given[key] for key in ("binary", "base_runtime_spec", "default")}
        first, *others = [self._own_handler()] if self._own_handler() else work["handlers"]
        if work["undoes"]:
            others.append(self._own_handler() or self._variables.runtime_class)
        handlers = {name: {"name": name} for name in others}
        handlers |= {each.get("name"): each for each in given["extra_handlers"]}
        handlers.pop(first, None)
        options = {
            **{
                key: given[key]
                for key in ("cdi", "enable_cri", "remove_orphans", "restart", "config_path", "socket", "service")
            },
            "restore_default": given["restore_default"],
            "state": "absent" if work["undoes"] else "present",
            "handlers": [{"name": first, **main}, *handlers.values()],
            "restart_timeout": given["wait_timeout"],
        }
        checked = ArgumentSpecValidator(OPTIONS).validate(options)
        if checked.error_messages:
            raise Failure(f"gpu_containerd_extra_handlers is wrong: {checked.error_messages[0]}.")
        validated: Json = checked.validated_parameters
        return validated

    def _runtime(self, work: HostWork, check_mode: bool) -> Json:
        record = work["record"]
        host, options = Host(self._host.action, "containerd_handler", self._host.task_vars), self._handler_options(work)
        outcome = reconcile(host, options, check_mode)
        result = outcome.result
        if result.get("failed"):
            self._host.result["changed"] = bool(result.get("changed")) and not check_mode
            raise Failure(shorten(f"{result.get('msg', '')} {result.get('module_stderr', '')}", 1200))
        if check_mode and result["restarted"] and work["users"]:
            raise Failure(f"{join_first(work['users'])} would still use the handler. Take the class off first.")
        toolkit_comes = self._host.state["records"].get("toolkit", {"status": ""})["status"] == "planned"
        if outcome.preconditions and options["restart"] and not (work["undoes"] or toolkit_comes):
            raise Failure(outcome.preconditions[0])
        self._host.state["notes"] += [f"{self._host.name}: {warning}" for warning in outcome.warnings]
        if not check_mode:
            self._host.state["expiries"] = [
                {**each, "until": f"{each['until']} on {self._host.name}"} for each in outcome.expiries
            ]
        record["risk"] = (Risk.RESTARTS_RUNTIME if result["restarted"] else Risk.NONE).value
        given = self._variables.of("gpu_containerd")
        if result["restarted"] and not check_mode and given["wait"]:
            handler = None if work["undoes"] else options["handlers"][0]["name"]
            self._host.result["wait_for"] = {
                "nodes": record["nodes"],
                "handler": handler,
                "timeout": given["wait_timeout"],
            }
        return {**result, "more": [f"Restart {result['service']}"] if result["restarted"] else []}

    def _attempt(self, stage: str, check_mode: bool) -> None:
        work = self._work(stage)
        if work is None:
            return
        record = self._host.state["records"][stage] = work["record"]
        try:
            outcome = self._toolkit(work, check_mode) if stage == "toolkit" else self._runtime(work, check_mode)
        except Failure as error:
            record["status"] = "refused" if check_mode else "failed"
            record["reason"] = str(error)
            return
        if not outcome["changed"]:
            record["status"] = "unchanged"
            return
        record["status"] = "planned" if check_mode else "done"
        record["changes"] = [*_diff_lines(outcome.get("diff", [])), *outcome.get("more", ())]
        # The rehearsal before a real run changes nothing, and says so.
        if check_mode == self._host.check_mode:
            self._host.result["changed"] = True
            self._host.result.setdefault("diff", []).extend(outcome.get("diff", []))

    def rehearse(self) -> None:
        if work := self._work("driver"):
            DriverPhases(self._host).rehearse(work["record"])
        if work := self._work("devices"):
            DriverPhases(self._host).devices(work["record"], check_mode=True)
        for stage in ("toolkit", "runtime"):
            self._attempt(stage, check_mode=True)
        self._refuse_removal_of_toolkit_in_use()
        if self._variables.goal == "upgrade":
            plan_turn(self._host)

    def _refuse_removal_of_toolkit_in_use(self) -> None:
        work, facts = self._work("toolkit"), self._host.state["facts"]
        if not (work and work["undoes"] and facts and self._host.state["records"]["toolkit"]["status"] == "planned"):
            return
        record, live = self._host.state["records"]["toolkit"], facts["containerd"]["live"]
        names = handlers_that_need_toolkit(live, detected=facts["distribution"] in ("k3s", "rke2"))
        if names and self._host.state["records"].get("runtime", {"status": ""})["status"] != "planned":
            record["status"] = "refused"
            record["reason"] = (
                f"containerd's handler {join_first(names)} runs the toolkit, and this collection did not add it. "
                "Take it out of the config, or keep the toolkit with gpu_toolkit_install=false."
            )

    def _carry_out(self, stage: str) -> None:
        self._host.state["notes"] = []
        self._attempt(stage, check_mode=False)
        if went_wrong(self._host.state["records"][stage]):
            raise Failure(self._host.state["records"][stage]["reason"])
        for note in self._host.state["notes"]:
            Display().warning(note)
        self._host.read_facts()

    def packages(self) -> None:
        if self._host.is_due("driver"):
            DriverPhases(self._host).install()
        if self._host.is_due("toolkit"):
            self._carry_out("toolkit")
        reboot = self._host.state["records"].get("reboot")
        if reboot and went_wrong(reboot) and self._variables.goal == "upgrade":
            raise Failure(f"{reboot['reason']} The node stays drained until then.")

    def rebooted(self) -> None:
        DriverPhases(self._host).after_reboot()

    def runtime(self) -> None:
        if self._host.is_due("runtime"):
            self._carry_out("runtime")
        if self._host.is_due("devices"):
            DriverPhases(self._host).devices(self._host.state["records"]["devices"], check_mode=False)

    def resumed(self) -> None:
        for phase in ("drain", "resume"):
            self._host.state["records"][phase]["status"] = "done"
