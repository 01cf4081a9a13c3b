"""Slurm, for `site detect`, `doctor` and `gpus`."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from ngcflow.schedulers.common.batch_inspector import BatchInspector
from ngcflow.schedulers.common.cluster import Node
from ngcflow.schedulers.slurm.cluster import Slurm
from ngcflow.schedulers.slurm.inspector.detect import draft_slurm_site
from ngcflow.schedulers.slurm.inspector.doctor import check_inherited_memlock, check_mig_gres, check_pyxis
from ngcflow.schedulers.slurm.inspector.job_step import run_as_step, step_on_first_node
from ngcflow.site.doctor.context import ClusterContext
from ngcflow.site.doctor.verdicts import Verdicts
from ngcflow.site.draft.site_draft import SiteDraft
from ngcflow.site.gpu import GpuStatus
from ngcflow.site.running_job import NodeOutput, RunningJob
from ngcflow.workload.overrides import Override
from ngcflow.workload.plan import Plan

_NODE_LIST_OPTION = re.compile(r"(^| )(--nodelist|-w)")


class SlurmInspector(BatchInspector):
    usual_target = "slurm-apptainer"
    memlock_remedy = "An administrator should give slurmd LimitMEMLOCK=infinity."
    share_heading = "ACCOUNT"
    has_trial_submission = True

    def cluster(self, timeout: int, settings: Mapping[str, Any]) -> Slurm:
        return Slurm(timeout, settings)

    def draft_site(self, draft: SiteDraft, runtime: str | None, timeout: int) -> None:
        draft_slurm_site(draft, Slurm(timeout, {}), runtime, timeout)

    def default_account(self, cluster: Slurm) -> str | None:
        for association in cluster.associations():
            if association.is_default:
                return association.account
        return None

    def check_cluster(self, cluster: Slurm, context: ClusterContext) -> dict[str, Verdicts]:
        checks = super().check_cluster(cluster, context)
        if context.plan.target.runtime == "pyxis":
            checks["pyxis"] = [check_pyxis(cluster)]
        checks["memlock"] = check_inherited_memlock(cluster, context)
        return checks

    def check_mig(self, node: Node, gpus: Sequence[GpuStatus]) -> Verdicts:
        return check_mig_gres(node, gpus)

    def names_its_nodes(self, plan: Plan) -> bool:
        return any(_NODE_LIST_OPTION.search(option) for option in plan.blocks["slurm"].get("options", ()))

    def eligible_nodes(self, cluster: Slurm, plan: Plan) -> list[Node]:
        nodes = super().eligible_nodes(cluster, plan)
        reserved = cluster.reserved_nodes()
        return [node for node in nodes if not reserved or node.name in reserved]

    def hold_to_nodes(self, cluster: Slurm, plan: Plan, nodes: Sequence[str]) -> Override:
        return Override("slurm.options", [f"--nodelist={','.join(nodes)}"], "--nodes")

    def setup_to_read_node(self, plan: Plan, shell_text: str) -> list[str]:
        entries = super().setup_to_read_node(plan, shell_text)
        if not plan.setup:
            # A set-up makes the job's shell a login shell, which may reset the PATH that sbatch hands on.
            entries.insert(0, f"PATH={shlex.quote(os.environ.get('PATH', ''))}")
        return entries

    def run_in_job(self, running: RunningJob, command: Sequence[str], timeout: int) -> list[NodeOutput]:
        return run_as_step(running, command, timeout)

    def command_on_node(self, running: RunningJob, command: Sequence[str]) -> list[str]:
        return step_on_first_node(running, command)


INSPECTOR = SlurmInspector()
