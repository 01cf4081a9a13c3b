"""The pods of a job on several nodes start together, and with `retries` also stop together.

A failure policy sees one pod's exit code, and cannot tell a program's own error from one that follows
another pod's eviction. Nor may a pod ask the API. So the pods tell each other, over the pod network.
"""

from __future__ import annotations

from zlib import crc32

from ngcflow.render.environment import is_users
from ngcflow.render.templates import Templates
from ngcflow.schedulers.kubernetes.kind import INDEX_LABEL, JOB_KINDS, TYPE_LABEL, kind_of, pod_scheduler_of
from ngcflow.schedulers.kubernetes.manifests.names import object_name
from ngcflow.workload.plan import Plan
from ngcflow.workload.stalls import STALLED
from ngcflow.workload.units import format_duration

_TEMPLATES = Templates.beside(__file__)

# The exit code of a pod that stops only because another did.
PEER_LOST = 122
# That of one that has had SIGTERM. It counts against `retries`.
STOPPED = 143
INIT_CONTAINER = "peers"
_NEVER_STARTED = 125
# Long enough for a node to pull a large image.
_DEFAULT_TIMEOUT = 30 * 60
# Above the ports that Linux hands out. Each job and rank has its own, as an address may pass to another pod.
_FIRST_PORT = 61000
_PORTS = 4000
# With one of these in a patch, the user has chosen which pods run and restart.
_OWN_POLICY = {"backoffLimit", "backoffLimitPerIndex", "completions", "parallelism", "podFailurePolicy"}
_OWN_REPLICAS = {"elasticPolicy", "pytorchReplicaSpecs"}
# The operator gives a PyTorchJob's init container no rank. It has these variables, from the pod's labels.
_REPLICA_LABELS = {"REPLICA_TYPE": TYPE_LABEL, "REPLICA_INDEX": INDEX_LABEL}
_RANK_WITH_A_MASTER = "$(if [[ $REPLICA_TYPE == master ]]; then echo 0; else echo $((REPLICA_INDEX + 1)); fi)"
# After a wait that has failed. The pods' restarts are too far apart for much less.
_SHORT_WAIT = 60


def pod_host(plan: Plan, rank: str) -> str:
    """The name by which the other pods reach the one of that rank."""
    name = object_name(plan)
    if kind_of(plan) == "trainjob":
        return f"{name}-node-0-{rank}.{name}"
    if kind_of(plan) == "pytorchjob":
        return f"{name}-peer-{rank}"
    return f"{name}-{rank}.{name}"


def start_timeout(plan: Plan) -> int:
    return int(plan.scheduler_settings.get("start_timeout", _DEFAULT_TIMEOUT))


def is_wanted(plan: Plan) -> bool:
    return bool(plan.scheduler_settings.get("group", True))


def _can_meet(plan: Plan) -> bool:
    if plan.workload.nodes == 1 or not is_wanted(plan):
        return False
    # An address of the user's own suggests that the pods' names do not resolve.
    if is_users(plan, "MASTER_ADDR"):
        return False
    patched = plan.scheduler_settings.get("patch", {}).get("spec")
    if not isinstance(patched, dict):
        patched = {}
    if kind_of(plan) == "pytorchjob":
        # Run:ai and KAI start it as a gang.
        has_own_ranks = is_users(plan, "PET_NODE_RANK") or bool(_OWN_REPLICAS.intersection(patched))
        return not has_own_ranks and not pod_scheduler_of(plan)
    return kind_of(plan) in JOB_KINDS and not _OWN_POLICY.intersection(patched)


def restarts_together(plan: Plan) -> bool:
    return _can_meet(plan) and plan.checkpoints and bool(plan.argv)


def waiter(plan: Plan) -> list[str] | None:
    """The command of an init container that waits for the other pods, so the program needs no shell."""
    if not _can_meet(plan) or plan.checkpoints:
        return None
    rank = "$JOB_COMPLETION_INDEX"
    if kind_of(plan) == "pytorchjob":
        rank = "$REPLICA_INDEX"
        if plan.scheduler_settings.get("master", True):
            rank = _RANK_WITH_A_MASTER
    script = _meeting(plan, rank, start_timeout(plan), gave_up=_NEVER_STARTED) + "\nleave 0"
    return ["sh", "-c", _TEMPLATES.text("group_if_bash"), INIT_CONTAINER, script]


def waiter_labels(plan: Plan) -> dict[str, str]:
    """The variables that the waiter needs, each with the pod's label that has its value."""
    if kind_of(plan) != "pytorchjob":
        return {}
    return _REPLICA_LABELS


def supervisor(plan: Plan) -> str | None:
    """Bash that runs its arguments once all pods are there, and stops them when one is gone."""
    if not restarts_together(plan):
        return None
    near_limit = ""
    if plan.time:
        # The pods reach their limits at nearly the same time. Each must count that, whichever was first.
        seconds = plan.time - min(plan.time // 4, 600)
        near_limit = f"\n((verdict != lost || SECONDS < {seconds})) || verdict={STOPPED} # the time limit"
    running = _TEMPLATES.text("group_run", stalled=STALLED, grace=plan.grace, near_limit=near_limit)
    patience = start_timeout(plan)
    if kind_of(plan) == "pytorchjob":
        meeting = _meeting(plan, "$PET_NODE_RANK", "patience", gave_up=STOPPED)
        least = min(patience, _SHORT_WAIT)
        meeting = _TEMPLATES.text("group_in_place", seconds=patience, least=least, meeting=meeting)
    else:
        meeting = _meeting(plan, "$JOB_COMPLETION_INDEX", patience, gave_up=STOPPED)
    return f"{meeting}\n\n{running}"


def _meeting(plan: Plan, rank: str, seconds: int | str, *, gave_up: int) -> str:
    """`rank` is bash for the pod's rank, and `seconds` may name a variable."""
    return _TEMPLATES.text(
        "group_meet",
        nodes=plan.workload.nodes,
        rank=rank,
        lost=PEER_LOST,
        host=pod_host(plan, "$next"),
        first_port=_FIRST_PORT,
        last_port=_FIRST_PORT + _PORTS - 1,
        ports=_PORTS,
        offset=crc32(object_name(plan).encode()) % _PORTS,
        seconds=seconds,
        timeout=format_duration(start_timeout(plan)),
        gave_up=gave_up,
    )
