"""PBS, for `site detect`, `doctor` and `gpus`. It has no trial submission."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ngcflow.schedulers.common.batch_inspector import BatchInspector
from ngcflow.schedulers.common.cluster import Node, Partition, with_gpus, within
from ngcflow.schedulers.common.node_share import NodeShare, common_share, smallest_and_largest_job
from ngcflow.schedulers.pbs.cluster import Pbs, first_stanza
from ngcflow.schedulers.pbs.node_share import node_share, queues_on_the_way
from ngcflow.schedulers.pbs.status import one_copy
from ngcflow.site.draft.hardware import summary_of
from ngcflow.site.draft.partitions import draft_partitions, ranked
from ngcflow.site.draft.runtime import draft_runtime
from ngcflow.site.draft.site_draft import SiteDraft
from ngcflow.site.running_job import NodeCommand, NodeOutput, RunningJob, run_on_nodes
from ngcflow.tools import output_of, run_tool
from ngcflow.workload.overrides import Override
from ngcflow.workload.plan import Plan

_NAMES_A_NODE = re.compile(r"(^|:)(host|vnode)=")
# exec_host reads like dgx1/0*8+dgx2/0*8.
_EXEC_HOST = re.compile(r"(?:^|\+)(\w[\w.-]*)")


class PbsInspector(BatchInspector):
    usual_target = "pbs"
    memlock_remedy = "An administrator should raise it for pbs_mom."
    share_heading = "LIMIT OF"

    def cluster(self, timeout: int, settings: Mapping[str, Any]) -> Pbs:
        return Pbs(timeout, settings)

    def draft_site(self, draft: SiteDraft, runtime: str | None, timeout: int) -> None:
        pbs = Pbs(timeout, {})
        queues = pbs.partitions()
        nodes = pbs.nodes_if_shown()
        draft.found.append(f"PBS {pbs.version() or 'of an unknown version'}: {summary_of(nodes)}.")
        draft_runtime(draft, runtime, timeout, is_local=False)

        usable = ranked(nodes, queues)
        chosen = usable[0].name if usable else None
        draft_partitions(draft, nodes, queues, block="queues", chosen=chosen, share_of=partial(_share, pbs))
        if chosen:
            draft.set("pbs.queue", chosen)
        else:
            draft.mark_unknown("pbs.queue", "NAME", "none of them takes your jobs")
        draft.mark_unknown("pbs.account", "PROJECT", "PBS does not list them; many sites need one")
        if not nodes:
            draft.mark_unknown("pbs.gpu_request", "ngpus", "pbsnodes shows you no node")
        elif with_gpus(within(nodes, chosen)):
            draft.set("pbs.gpu_request", "ngpus")
        else:
            draft.set("pbs.gpu_request", "none", "no node there has the resource ngpus")

    def names_its_nodes(self, plan: Plan) -> bool:
        settings = plan.blocks["pbs"]
        return bool(settings.get("hosts") or _NAMES_A_NODE.search(settings.get("select", "")))

    def hold_to_nodes(self, cluster: Pbs, plan: Plan, nodes: Sequence[str]) -> Override:
        return Override("pbs.hosts", list(nodes), "--nodes")

    def run_in_job(self, running: RunningJob, command: Sequence[str], timeout: int) -> list[NodeOutput]:
        """Go by ssh, as a shell would reach only the first node, and unpack a second container there."""
        commands = [NodeCommand(host, _by_ssh(host, command)) for host in _hosts_of(running, timeout)]
        return run_on_nodes(commands, timeout)

    def command_on_node(self, running: RunningJob, command: Sequence[str]) -> list[str]:
        return _by_ssh(running.first_node, command)


def _by_ssh(host: str, command: Sequence[str]) -> list[str]:
    return ["ssh", "-o", "BatchMode=yes", "--", host, shlex.join(command)]


def _hosts_of(running: RunningJob, timeout: int) -> list[str]:
    job_id = one_copy(running.record, running.job.scheduler_id or "", running.copy_index)
    attributes = first_stanza(output_of(run_tool(["qstat", "-f", "-t", "-x", job_id], timeout)))
    hosts = _EXEC_HOST.findall(attributes.get("exec_host", ""))
    if not hosts:
        return [running.job.node or ""]
    return list(dict.fromkeys(hosts))


def _share(pbs: Pbs, queue: Partition, nodes: list[Node]) -> NodeShare:
    shares = []
    for shape in smallest_and_largest_job(nodes):
        queues = queues_on_the_way(pbs, queue.name, int(shape.gpus) * shape.nodes)
        shares.append(node_share(pbs, queues, nodes, shape))
    return common_share(shares)


INSPECTOR = PbsInspector()
