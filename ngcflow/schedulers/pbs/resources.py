"""The nodes, CPUs, GPUs and memory that a PBS job asks for, in the form that its site takes."""

from __future__ import annotations

import math
import re

from ngcflow.workload import node_share
from ngcflow.workload.findings import Findings
from ngcflow.workload.plan import Plan
from ngcflow.workload.units import MIB, format_size

SELECT = "select"
FLAT = "flat"
CHUNK_PER_GPU = "chunk-per-gpu"
_RESOURCES = {node_share.CPUS: "ncpus", node_share.MEMORY: "mem"}
_COUNTED = ("ncpus", "ngpus", "mem")


def form_of(plan: Plan) -> str:
    return str(plan.blocks["pbs"].get("request", SELECT))


def selected(plan: Plan) -> dict[str, str]:
    """The resources of `pbs.select`."""
    pairs = plan.blocks["pbs"].get("select", "").split(":")
    return dict(pair.split("=") for pair in pairs if pair)


def _in_options(plan: Plan, resource: str) -> bool:
    options = " ".join(plan.blocks["pbs"].get("options", ()))
    return bool(re.search(rf"(^| )-l ?(\S*,)?{resource}=", options))


def share_fields(plan: Plan) -> list[str]:
    """Those of the site's fields that nothing more specific overrules."""
    return [
        field
        for field in node_share.left_by_the_workload(plan)
        if _RESOURCES[field] not in selected(plan) and not _in_options(plan, _RESOURCES[field])
    ]


def cpus(plan: Plan) -> int:
    """For one node; 0 is no request."""
    own = selected(plan).get("ncpus", "")
    if not plan.workload.cpus and own.isdigit():
        return int(own)
    return plan.workload.cpus or math.floor(node_share.cpus(plan, share_fields(plan)))


def memory(plan: Plan) -> int:
    return plan.workload.memory or node_share.memory(plan, share_fields(plan))


def requests(plan: Plan, findings: Findings) -> list[str]:
    """The values for -l."""
    node_share.note_unknown(plan, share_fields(plan), findings)
    _check_hosts(plan, findings)
    if form_of(plan) == FLAT:
        return _flat(plan, findings)
    if form_of(plan) == CHUNK_PER_GPU and plan.gpus.number:
        return _chunk_per_gpu(plan, findings)
    values = [_select(plan.workload.nodes, _of_a_node(plan))]
    if len(_hosts(plan)) > 1:
        chunks = [_chunks(1, {**_of_a_node(plan), "host": host}) for host in _hosts(plan)]
        values = [f"select={'+'.join(chunks)}"]
    if plan.workload.nodes > 1:
        values.append("place=scatter")
    return values


def _hosts(plan: Plan) -> list[str]:
    return list(dict.fromkeys(plan.blocks["pbs"].get("hosts", ())))[: plan.workload.nodes]


def _check_hosts(plan: Plan, findings: Findings) -> None:
    count = len(_hosts(plan))
    if 0 < count < plan.workload.nodes:
        message = f"pbs.hosts names {count}, and the job has nodes: {plan.workload.nodes}."
        findings.error("pbs.hosts", message, "Name one host for each node.")
    elif count > 1 and form_of(plan) == FLAT:
        findings.error(
            "pbs.hosts", "this site takes only totals, so a job cannot name several hosts.", "Use one node."
        )


def _of_a_node(plan: Plan) -> dict[str, str]:
    """The resources for one node: those that come from fields, and those of `pbs.select`."""
    ours = {}
    given = selected(plan)
    if cpus(plan):
        ours["ncpus"] = str(cpus(plan))
    if plan.blocks["pbs"].get("gpu_request") != "none":
        given.pop("ngpus", None)
        if plan.gpus.number:
            ours["ngpus"] = str(plan.gpus.number)
    if memory(plan):
        ours["mem"] = format_size(memory(plan), "mb", "gb")
    if plan.workload.mpi:
        ours["mpiprocs"] = str(plan.tasks)
    if len(_hosts(plan)) == 1:
        given["host"] = _hosts(plan)[0]
    # Ours come first, and win over the site's defaults for a node.
    return {**ours, **given, **ours}


def _select(chunks: int, resources: dict[str, str]) -> str:
    return f"select={_chunks(chunks, resources)}"


def _chunks(count: int, resources: dict[str, str]) -> str:
    return ":".join([str(count), *(f"{name}={value}" for name, value in resources.items())])


def _flat(plan: Plan, findings: Findings) -> list[str]:
    """Totals for the job, from which the site works out the nodes."""
    nodes = plan.workload.nodes
    resources = _of_a_node(plan)
    resources.pop("mpiprocs", None)
    is_part_of_a_node = plan.gpus.number and plan.gpus.number < plan.site.settings.get("gpus_per_node", 0)
    if nodes > 1 and (is_part_of_a_node or not resources.keys() & {"ncpus", "ngpus"}):
        message = "this site takes only totals, so a job gets several nodes only by filling them."
        findings.error("nodes", message, "Ask for all the GPUs of a node, or without GPUs for all its cpus.")
    for name in resources.keys() & _COUNTED:
        resources[name] = re.sub(r"^\d+", lambda count: str(int(count[0]) * nodes), resources[name])
    return [f"{name}={value}" for name, value in resources.items()]


def _chunk_per_gpu(plan: Plan, findings: Findings) -> list[str]:
    """The queue gives each chunk one GPU."""
    chunks = plan.gpus.number or 1
    resources = _of_a_node(plan)
    if plan.workload.nodes > 1:
        message = "this queue counts GPUs by chunks, which it puts on one node."
        findings.error("nodes", message, "Choose a queue that gives whole nodes, or use one node.")
    resources.pop("ngpus", None)
    resources.pop("mpiprocs", None)
    if cpus(plan):
        resources["ncpus"] = str(math.ceil(cpus(plan) / chunks))
    if memory(plan):
        resources["mem"] = format_size(math.ceil(memory(plan) / MIB / chunks) * MIB, "mb", "gb")
    values = [_select(chunks, resources)]
    if chunks > 1 and not _in_options(plan, "place"):
        values.append("place=pack")
    return values
