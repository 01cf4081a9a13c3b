"""Which nodes get a job of doctor's."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ngcflow.errors import InputError, Problem, fault
from ngcflow.jobs.states import node_names
from ngcflow.schedulers.common.cluster import Cluster, Node
from ngcflow.site.doctor.verdicts import CheckVerdict, failed
from ngcflow.site.wording import counted, listed
from ngcflow.tools import parse_count
from ngcflow.workload.plan import Plan

_NODE_NAME = re.compile(r"\w[\w.-]*", re.ASCII)
_SPAN = r"[0-9]{1,5}(?:-[0-9]{1,5})?"
_ONE_RANGE = re.compile(rf"[\w.-]+\[{_SPAN}(?:,{_SPAN})*\][\w.-]*", re.ASCII)
SEE_THE_NODES = "See the nodes with:  ngcflow gpus --nodes"


class WantedNodes(NamedTuple):
    """With neither a number nor names, all are wanted."""

    number: int | None = None
    names: tuple[str, ...] = ()


class ChosenNodes(NamedTuple):
    names: list[str]
    failures: list[CheckVerdict]
    """For what was asked for and cannot be checked."""


def parse_wanted_nodes(given: int | str | Sequence[str]) -> WantedNodes:
    text = str(given) if isinstance(given, int | str) else ",".join(given)
    if text == "all":
        return WantedNodes()
    number = parse_count(text)
    if number:
        return WantedNodes(number)
    names = tuple(dict.fromkeys(name.strip() for name in _expanded(text)))
    if number == 0 or not all(_NODE_NAME.fullmatch(name) for name in names):
        remedy = "Write a number from 1, all, or names such as n1,n2 or n[01-16]."
        raise InputError(Problem(f'"{text}" is not a choice of nodes.', remedy, "--nodes"))
    return WantedNodes(names=names)


def _expanded(text: str) -> list[str]:
    """The names in a list as sinfo prints it. What is no such list keeps its brackets, and so is refused."""
    names = []
    for entry in re.split(r",(?![0-9,-]*\])", text):
        spans = re.findall(r"([0-9]+)-([0-9]+)(?=[0-9,-]*\])", entry)
        is_list = _ONE_RANGE.fullmatch(entry.strip()) and all(int(low) <= int(high) for low, high in spans)
        if is_list:
            names += node_names(entry)
        else:
            names.append(entry)
    return names


def require_free_choice(plan: Plan, flag: str = "--nodes") -> None:
    if plan.scheduler.is_local:
        raise fault(f"{plan.target.name} runs on one machine, so it has no nodes.", f"Leave out {flag}.")
    if plan.scheduler.inspector.names_its_nodes(plan):
        raise fault(f"{flag} and the scheduler's own option each choose the nodes.", "Leave one out.")


def choose_nodes(wanted: WantedNodes, plan: Plan, cluster: Cluster) -> ChosenNodes:
    nodes = cluster.nodes_if_shown()
    if wanted.names:
        return _choose_by_name(wanted.names, nodes)
    if not nodes:
        failure = failed("the scheduler does not show its nodes", "Name them, as in:  --nodes n1,n2")
        return ChosenNodes([], [failure])

    eligible = plan.scheduler.inspector.eligible_nodes(cluster, plan)
    usable = [node for node in eligible if not node.why_unavailable]
    if wanted.number:  # The idle ones start soonest.
        usable = sorted(usable, key=_gpus_in_use)[: wanted.number]
    chosen = {node.name for node in usable}
    names = [node.name for node in nodes if node.name in chosen]
    if len(chosen) >= (wanted.number or 1):
        return ChosenNodes(names, [])
    summary = f"{counted(len(chosen), 'node')} can take the job"
    if wanted.number:
        summary += f", and not {wanted.number}"
    return ChosenNodes(names, [failed(summary, SEE_THE_NODES)])


def _gpus_in_use(node: Node) -> int:
    return sum((node.used or {}).values())


def _choose_by_name(names: Sequence[str], nodes: Sequence[Node]) -> ChosenNodes:
    if not nodes:  # Where the nodes are hidden, any name may be right.
        return ChosenNodes(list(names), [])
    reasons = {node.name: node.why_unavailable for node in nodes}
    usable = []
    unusable = []
    for name in names:
        reason = reasons.get(name, "unknown")
        if reason:
            unusable.append(f"{name} ({reason})")
        else:
            usable.append(name)
    if not unusable:
        return ChosenNodes(usable, [])
    return ChosenNodes(usable, [failed(f"these get no job: {listed(unusable)}", SEE_THE_NODES)])
