"""What a Plan may ask of Kubernetes, and the defaults that differ there."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ngcflow.schedulers.common.priorities import note_unapplied_preemptible, note_unmapped_priority
from ngcflow.schedulers.common.rules import CHECKPOINT_REMEDY, Rules
from ngcflow.schedulers.kubernetes.kind import JOB_KINDS, kind_of, pod_scheduler_in, pod_scheduler_of
from ngcflow.schedulers.kubernetes.manifests import group
from ngcflow.schedulers.kubernetes.manifests.local_facts import code_is_carried, covering_volume
from ngcflow.schedulers.kubernetes.manifests.scheduling import priority_of
from ngcflow.workload.findings import Findings
from ngcflow.workload.plan import Plan
from ngcflow.workload.service import Service
from ngcflow.workload.targets import Target

_CLASS_NAME = r"[a-z0-9.-]{0,62}[a-z0-9]"
# Run:ai's and KAI's classes below 100, which those schedulers preempt.
_PREEMPTIBLE_CLASSES = (
    "train build-preemptible interactive-preemptible very-low low medium-low medium medium-high".split()
)


class KubernetesRules(Rules):
    default_user = "image"
    default_nim_cache = None

    def complete_settings(self, settings: Mapping[str, Any], target: Target | None) -> Mapping[str, Any]:
        """A project alone stands for Run:ai, which gives each project a namespace."""
        if "project" not in settings:
            return settings
        completed = dict(settings)
        if target is None and "kind" not in settings:
            completed.setdefault("scheduler", "runai")
        asked = target.runtime if target else self.default_kind(completed)
        if pod_scheduler_in(completed, asked) == "runai":
            completed.setdefault("namespace", f"runai-{settings['project']}")
        return completed

    def default_kind(self, settings: Mapping[str, Any]) -> str:
        return str(settings.get("kind") or settings.get("scheduler", "job"))

    def implied_serve(self, target: Target) -> Mapping[str, Any] | None:
        if target.runtime == "nim":
            return {"nim": True}
        if target.runtime == "knative":
            return {}
        return None

    def is_one_machine(self, plan: Plan) -> bool:
        return plan.target.runtime == "pod"

    def can_request_slice(self, plan: Plan) -> bool:
        return True

    def can_extend_start_up(self, plan: Plan) -> bool:
        """Knative refuses the volume that carries it."""
        return kind_of(plan) != "knative"

    def carries_code(self, plan: Plan) -> bool:
        return code_is_carried(plan)

    def uses_nim_operator(self, plan: Plan) -> bool:
        return kind_of(plan) == "nim"

    def check_retries(self, plan: Plan, findings: Findings) -> None:
        if kind_of(plan) in JOB_KINDS and plan.workload.nodes > 1 and not group.restarts_together(plan):
            message = "retries: only the pod that was lost restarts, and the others must wait for it."
            remedy = (
                "To restart all pods together, give a command, leave kubernetes.group on, "
                "and do not set MASTER_ADDR or patch the Job's restart policy."
            )
            findings.note("retries", message, remedy)

    def check_stall(self, plan: Plan, findings: Findings) -> None:
        if plan.workload.nodes > 1 and not plan.output:
            message = (
                "stall: on several nodes, the pods report their progress through output, which is not set."
            )
            remedy = f"{CHECKPOINT_REMEDY}, on a volume that they share."
            findings.error("stall", message, remedy, needs="output")

    def check_gpu_share(self, plan: Plan, findings: Findings) -> None:
        if not pod_scheduler_of(plan):
            super().check_gpu_share(plan, findings)
        elif kind_of(plan) == "nim":
            message = "the NIM operator adds a whole GPU to a service that asks for a share of one."
            findings.error("gpus", message, "Use the target knative or k8s, or ask for a MIG slice.")

    def check_priority(self, plan: Plan, findings: Findings) -> None:
        name = priority_of(plan)
        if name and not re.fullmatch(_CLASS_NAME, name):
            remedy = "Use up to 63 of a-z, 0-9, '.' and '-', or map it in the site's kubernetes.priorities."
            findings.error("priority", f'"{name}" is not the name of a PriorityClass.', remedy)
        else:
            note_unmapped_priority(plan, "PriorityClass", findings)
        # Run:ai and KAI take `preemptible` as a label, whatever the class.
        if not pod_scheduler_of(plan):
            note_unapplied_preemptible(plan, name, "PriorityClass", findings)

    def check_checkpoints(self, plan: Plan, findings: Findings) -> None:
        field = _why_it_may_be_stopped(plan)
        if field is None:
            return
        settings = plan.scheduler_settings
        folders = [covering_volume(plan, mount.source) for mount in plan.mounts if not mount.read_only]
        if any(folder and not settings["volumes"][folder].get("read_only") for folder in folders):
            return
        if settings.get("host_paths") and None in folders:
            message = (
                f"{field}: a checkpoint on a hostPath is lost if the job moves, unless the nodes share it."
            )
            findings.note(field, message, "Prefer a folder on one of the site's kubernetes.volumes.")
        else:
            message = f"{field}: the job has no shared storage to keep a checkpoint in."
            findings.note(field, message, f"{CHECKPOINT_REMEDY}, on one of the site's kubernetes.volumes.")

    def check_service(self, plan: Plan, service: Service, findings: Findings) -> None:
        if kind_of(plan) in ("pod", "pytorchjob", "trainjob", "mpijob"):
            message = f"{plan.target.name} runs a job, and serve makes this a service."
            findings.error("serve", message, "Use the target k8s, knative or nim, or leave out serve.")


def _why_it_may_be_stopped(plan: Plan) -> str | None:
    """The field that lets the cluster stop the job and start it again, if any does."""
    workload = plan.workload
    if workload.retries and kind_of(plan) != "pod":
        return "retries"
    if workload.preemptible:
        return "preemptible"
    if workload.preemptible is None and pod_scheduler_of(plan) and priority_of(plan) in _PREEMPTIBLE_CLASSES:
        return "priority"
    return None


RULES = KubernetesRules()
