"""The phases of a playbook that run once, on the controller."""

from __future__ import annotations

from collections.abc import Callable

from ...module_utils._base.errors import Failure
from ...module_utils._base.tree import Json
from ...module_utils._model.host_remedies import RebootHost
from ...module_utils._model.records import WorkRecord, went_wrong
from ...module_utils._model.remedies import Risk
from ...module_utils._report.progress import outcome_lines, plan_lines, why_repair_failed
from .console import show
from .phase_arguments import phase_arguments, require_hosts
from .reports import report_paths, write_reports
from .source_phases import SourceFolder
from .state import host_records, host_states, host_wishes, registered
from .variable_check import check_variables
from .variables import Variables


def _awaits_reboot(record: WorkRecord) -> bool:
    return record["action"] == RebootHost.action and went_wrong(record) and record["risk"] == Risk.REBOOTS.value


class ClusterPhases:
    def __init__(
        self,
        task_vars: Json,
        variables: Variables,
        ask_cluster: Callable[[Json], Json],
        check_mode: bool,
        working_folder: str,
    ) -> None:
        self._task_vars, self._variables = task_vars, variables
        self._ask_cluster, self._check_mode = ask_cluster, check_mode
        self._goal, self._sources = variables.goal, SourceFolder(variables, working_folder)
        self._states = host_states(task_vars, list(task_vars["ansible_play_batch"]))
        self._wishes = host_wishes(task_vars, list(task_vars["ansible_play_batch"]))

    def _earlier(self, name: str) -> Json:
        return registered(self._task_vars, name)

    def _ask(self, phase: str, **more: object) -> Json:
        borrowed = bool(self._earlier("_gpu_borrowed").get("content"))
        arguments = phase_arguments(self._variables, self._states, self._wishes, phase)
        if phase != "plan" and self._goal != "diagnose":
            # The pod that the user named may be gone by now, so the plan names its owner.
            arguments["workload"] = self._earlier("_gpu_repair_plan").get("workload")
        return self._ask_cluster({**arguments, "phase": phase, "borrowed": borrowed, **more})

    def _ask_first(self, phase: str, **more: object) -> Json:
        """Ask, and head the run with the cluster that answered or refused."""
        result = self._ask(phase, **more)
        if result.get("headline"):
            show([result["headline"]])
        return result

    def _in_order(self, in_cluster: list[WorkRecord]) -> list[WorkRecord]:
        if self._goal == "remove":
            return [*in_cluster, *host_records(self._states, self._goal)]
        return [*host_records(self._states, self._goal), *in_cluster]

    def _records(self) -> list[WorkRecord]:
        applied = self._earlier("_gpu_repair_applied")
        plan = self._earlier("_gpu_repair_plan")
        in_files = applied.get("source_records") or [each["record"] for each in plan.get("source_work", ())]
        return self._in_order([*(applied if "records" in applied else plan).get("records", []), *in_files])

    def _require_access(self) -> None:
        require_hosts(self._variables, self._states)
        if self._earlier("_gpu_borrowed").get("content", "") is None:
            lender = self._variables.get("_gpu_lender")
            raise Failure(f"{lender} has no admin kubeconfig. Name a control-plane host in gpu_control_plane_host.")

    def plan(self) -> Json:
        self._require_access()
        places = self._sources.places()
        result = self._ask_first("plan_upgrade" if self._goal == "upgrade" else "plan", sources=places)
        if result.get("failed"):
            raise Failure(result["msg"])
        return {**result, "hosts": list(self._states), "sources": places}

    def _reboots_due(self) -> list[str]:
        return [each["reason"] for each in filter(_awaits_reboot, host_records(self._states))]

    def _require_reboots(self, outcome: str = "") -> None:
        if reasons := self._reboots_due():
            raise Failure(" ".join(reasons) + outcome)

    def _require_one_at_a_time(self) -> None:
        waiting = [name for name, state in self._states.items() if "drain" in state["records"]]
        if halfway := [name for name in waiting[1:] if self._states[name].get("is_unfinished")]:
            raise Failure(f"The upgrade of {halfway[0]} stopped halfway. Finish that first, with --limit {halfway[0]}.")

    def _for_this_host(self, phase: str) -> Json:
        state = self._states[self._task_vars["inventory_hostname"]]
        if not (state["facts"] and state.get("drains")):
            return {"changed": False}
        # The role gpu_driver meets the cluster only here.
        ask = self._ask_first if (self._goal, phase) == ("driver", "drain") else self._ask
        return ask(phase, node=state["facts"]["node_name"], boot_id=state.get("boot_id"))

    def drain(self) -> Json:
        return self._for_this_host("drain")

    def resume(self) -> Json:
        return self._for_this_host("resume")

    def show_plan(self) -> Json:
        plan, records = self._earlier("_gpu_repair_plan"), self._records()
        if self._goal == "upgrade":
            self._require_one_at_a_time()
        if self._goal not in ("repair", "driver"):
            self._require_reboots(" Nothing was changed.")
        refusals = (each for each in records if went_wrong(each) and not _awaits_reboot(each))
        if self._goal != "repair" and (refused := next(refusals, None)):
            raise Failure(f"{refused['description']}: {refused['reason']}")
        notes = [*plan.get("notes", ()), *(note for state in self._states.values() for note in state["notes"])]
        if self._check_mode or any(record["status"] == "planned" for record in records):
            left = plan["left"] if self._goal in ("repair", "setup") else []
            diagnosis = [*plan["faults"], ""] if self._goal in ("repair", "setup") else []
            show([*diagnosis, *plan_lines(records, left, notes)])
        else:
            show(plan_lines([], [], notes))
        return {"changed": False}

    def apply(self) -> Json:
        plan, on_hosts = self._earlier("_gpu_repair_plan"), host_records(self._states)
        if self._goal == "setup" and self._reboots_due():
            show(["The run stops here.", "", *outcome_lines(on_hosts, [], [])])
            self._require_reboots()
        result: Json = {"changed": False, "edit_files": plan["edit_files"]}
        if self._check_mode:
            return result
        if plan["has_cluster_work"] or any(each["status"] == "done" for each in on_hosts):
            result = self._ask("apply", records=on_hosts, sources=plan["sources"])
        if result.get("failed"):
            show(["The run stops here.", "", *outcome_lines(self._in_order(result.get("records", [])), [], [])])
            return result
        edits = self._sources.edit([(each["record"], each["ids"]) for each in plan["source_work"]])
        changed = result["changed"] or any(each["status"] == "done" for each in edits)
        return {**result, "changed": changed, "source_records": edits}

    def probe(self) -> Json:
        source = self._earlier("_gpu_repair_plan" if self._goal == "verify" else "_gpu_repair_applied")
        if not source.get("probe_classes"):
            return {"changed": False, "nodes": [], "summary": []}
        classes, verify = source["probe_classes"], self._variables.of("gpu_verify")
        if verify["nodes"] and self._goal == "setup":
            classes = {
                node: classes.get(node, self._earlier("_gpu_repair_plan")["gpu_class"]) for node in verify["nodes"]
            }
        if verify["runtime_class"] not in (None, self._variables.runtime_class):
            classes = dict.fromkeys(classes, verify["runtime_class"] or None)
        result = self._ask("probe", probe_classes=classes)
        plan = self._earlier("_gpu_repair_plan")
        earlier, wanted = plan.get("delivery"), self._variables.delivery
        if result.get("problem") and wanted not in (None, earlier) and not self._variables.get("_gpu_return"):
            show([*result["summary"], f"The delivery {wanted} failed its proof. Returning to {earlier}."])
            return {**result, "return_to": earlier, "tried": wanted, "excluded_namespaces": plan["excluded_namespaces"]}
        return result

    def close(self) -> Json:
        plan, records = self._earlier("_gpu_repair_plan"), self._records()
        if self._goal == "diagnose":
            self._require_access()
            result = self._ask_first("close", sources=self._sources.places())
        elif self._check_mode or not (
            "records" in self._earlier("_gpu_repair_applied")
            or any(each["status"] in ("done", "planned") for each in records)
        ):
            # Nothing has happened since the first diagnosis.
            result = {
                "changed": False,
                "server": plan["server"],
                "objects": [],
                **plan["diagnosis"],
                "left": plan["left"],
            }
        else:
            on_hosts = (each for state in self._states.values() for each in state.get("expiries", ()))
            result = self._ask(
                "close",
                records=records,
                sources=self._sources.places(),
                failed_probes=self._earlier("gpu_verify_result").get("failed_probes", {}),
                expiries=[*on_hosts, *self._earlier("_gpu_repair_applied").get("expiries", ())],
            )
        if result.get("failed"):
            return result
        paths = report_paths(self._variables)
        if not self._check_mode:
            write_reports(paths, result["reports"])
        return {**result, "changed": result["changed"] or bool(paths)}

    def _edited_files(self) -> list[str]:
        results = (
            self._earlier(name).get("results", []) for name in ("gpu_workloads_local_files", "gpu_workloads_host_files")
        )
        return [each["path"] for group in results for each in group if each.get("changed")]

    def check_sources(self) -> Json:
        check_variables(self._variables, "sources")
        return {"changed": False}

    def report_sources(self) -> Json:
        result = self._earlier("gpu_sources_result")
        names = ["", "In this playbook, put gpu_sources_ before the names fetch_charts, releases and force."]
        show([*result["summary"], *(names if result["undecided"] else [])])
        return {"changed": False}

    def report(self) -> Json:
        diagnosis, probes = self._earlier("gpu_diagnose_result"), self._earlier("gpu_verify_result")
        problem = ""
        if self._goal == "diagnose":
            lines = diagnosis["summary"]
            if self._variables.of("gpu_diagnose")["fail"] and not diagnosis["healthy"]:
                problem = f"{lines[0]} The diagnosis is above."
        elif self._goal == "verify":
            lines, problem = probes["summary"], probes["problem"]
        elif self._check_mode:
            lines = ["Check mode: nothing was changed. The plan is above."]
        elif self._goal in ("upgrade", "driver"):
            results = (registered(self._task_vars["hostvars"][name], "_gpu_repair_resumed") for name in self._states)
            lines = outcome_lines(self._records(), [], [line for each in results for line in each.get("summary", ())])
        elif self._goal == "remove":
            lines = outcome_lines(self._records(), [], [], self._edited_files())
        else:
            records, left = self._records(), diagnosis["left"]
            lines = [
                *diagnosis["overview"],
                "",
                *outcome_lines(records, left, probes.get("summary", []), self._edited_files()),
            ]
            problem = probes.get("problem", "")
            if self._goal == "repair":
                problem = problem or why_repair_failed(records, left, diagnosis["unseen"])
            if failed := self._variables.get("_gpu_return"):
                back = f"The delivery is {failed['return_to']} again{', and: ' + problem if problem else '.'}"
                problem = f"The delivery {failed['tried']} failed its proof. {failed['problem']} {back}"
        show(lines)
        if problem:
            raise Failure(problem)
        waiting = [name for name, state in self._states.items() if any(map(_awaits_reboot, state["records"].values()))]
        return {
            "changed": False,
            "summary": lines,
            "reboot_required": waiting,
            "repaired_until": diagnosis.get("repaired_until", []),
        }
