"""One machine, which has no cluster to read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ngcflow.schedulers.common.cluster import Cluster, Node, common_value, model_in
from ngcflow.schedulers.common.inspector import Inspector
from ngcflow.schedulers.local import SCHEDULER
from ngcflow.site.doctor.context import ClusterContext
from ngcflow.site.doctor.verdicts import Verdicts
from ngcflow.site.draft.hardware import draft_hardware
from ngcflow.site.draft.runtime import draft_runtime
from ngcflow.site.draft.site_draft import SiteDraft
from ngcflow.site.smi import gpus_in
from ngcflow.site.wording import listed
from ngcflow.workload.overrides import Override
from ngcflow.workload.plan import Plan


class NoCluster(Cluster):
    def version(self) -> None:
        return None

    def nodes(self) -> list[Node]:
        return []


class LocalInspector(Inspector):
    usual_target = str(SCHEDULER.default_runtime)  # Here, a target is named after its runtime.
    memlock_remedy = "Have memlock set to unlimited in /etc/security/limits.conf, and log in again."

    def cluster(self, timeout: int, settings: Mapping[str, Any]) -> NoCluster:
        return NoCluster(timeout, settings)

    def draft_site(self, draft: SiteDraft, runtime: str | None, timeout: int) -> None:
        readings = draft_runtime(draft, runtime, timeout, is_local=True)
        gpus = gpus_in(readings)
        names = [gpu.name or "unnamed" for gpu in gpus]
        counts = {}
        if gpus:
            draft.found.append(f"GPUs: {len(gpus)} ({listed(names)}).")
            counts[""] = len(gpus)
        else:
            draft.found.append("nvidia-smi shows no GPU here.")
        machine = Node(
            name="",
            partitions=(),
            gpus=counts,
            used=None,
            model=common_value(map(model_in, names)),
            driver=common_value(gpu.driver for gpu in gpus),
            arch=readings["basics"].value("arch"),
        )
        draft_hardware(draft, [machine], "nvidia-smi does not show one that holds for every GPU")

    def check_cluster(self, cluster: NoCluster, context: ClusterContext) -> dict[str, Verdicts]:
        return {}

    def names_its_nodes(self, plan: Plan) -> bool:
        return False

    def eligible_nodes(self, cluster: NoCluster, plan: Plan) -> list[Node]:
        return []

    def hold_to_nodes(self, cluster: NoCluster, plan: Plan, nodes: Sequence[str]) -> Override:
        raise NotImplementedError("one machine has no nodes to choose from")


INSPECTOR = LocalInspector()
