"""Which `docker run` is a service, and its health check."""

from __future__ import annotations

import re

from ngcflow.importer import serving
from ngcflow.importer.draft import WorkloadDraft
from ngcflow.importer.flags import Flag, values, values_of
from ngcflow.importer.shell.gaps import known
from ngcflow.workload.service import NIM

_CONTAINER_PORT = re.compile(r"(?:.*:)?([0-9]{1,5})(?:/tcp)?")
_NIM_CACHE_IN_A_VOLUME = re.compile(rf"(?:\w[\w.-]*:)?{re.escape(NIM.cache)}/?(?::rw)?")
_AMOUNT_OF_TIME = re.compile(r"([0-9]{1,6})(h|ms|m|s)")
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0}


def is_service(draft: WorkloadDraft, flags: list[Flag], *, is_long_lived: bool) -> bool:
    """A server of models always is. Any other program must have a port, and run in the background."""
    if draft.is_scheduled or draft.launch.stdin is not None:
        return False
    if serving.serves_models(draft):
        return True
    if not is_long_lived:
        return False
    if _health(flags):
        return True
    if not _ports(flags) and all(map(known, values_of(flags, "publish"))):
        return False
    if serving.runs_a_job(draft) or serving.idles(draft):
        draft.note(
            "it has a port, but its command does not look like a server.", "If it is one, add serve.", "serve"
        )
        return False
    return True


def without_own_flags(draft: WorkloadDraft, flags: list[Flag]) -> list[Flag]:
    """Without those that `serve` takes the place of."""
    kept = []
    is_nim = serving.serves_a_nim(draft)
    has_health = _health(flags)
    for flag in flags:
        if is_nim and flag.name == "volume" and _NIM_CACHE_IN_A_VOLUME.fullmatch(flag.text):
            draft.leave_out(flag, "a NIM keeps its models in serve.cache", "By default that is ~/.cache/nim.")
        elif flag.name == "restart":
            draft.leave_out(flag, "only Kubernetes starts a service again")
        elif not (has_health and flag.name.startswith("health-")):
            kept.append(flag)
    return kept


def translate(draft: WorkloadDraft, flags: list[Flag]) -> None:
    """Call this once the other flags are read."""
    given = values(flags)
    health = _health(flags)
    startup = _seconds(given.get("health-start-period", ""))
    retries = given.get("health-retries", "")
    if re.fullmatch(r"[0-9]{1,6}", retries):
        startup += int(retries) * _seconds(given.get("health-interval", "30s"))
    serving.add_service(draft, _ports(flags), health, startup)
    if health:
        draft.note("serve asks the address of the health check, at its own intervals, and runs no command.")
    if not serving.serves_models(draft):
        draft.note("it is taken for a server, as it has a port.", "If it is a job, remove serve.", "serve")


def _ports(flags: list[Flag]) -> list[int]:
    texts = values_of(flags, "publish") + values_of(flags, "expose")
    return [int(found[1]) for found in map(_CONTAINER_PORT.fullmatch, texts) if found]


def _health(flags: list[Flag]) -> serving.Health | None:
    return serving.health_in(values(flags).get("health-cmd", ""))


def _seconds(duration: str) -> int:
    return sum(int(number) * _SECONDS[unit] for number, unit in _AMOUNT_OF_TIME.findall(duration))
