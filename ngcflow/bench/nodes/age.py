"""Figures that are too old to speak for a node, which may have broken or been repaired since."""

from __future__ import annotations

import time
from collections import defaultdict

from ngcflow.bench.results import BenchResult, all_runs
from ngcflow.jobs.states import seconds_of
from ngcflow.site.wording import listed

FRESH_HOURS = 12


def is_abandoned(result: BenchResult) -> bool:
    """Whether it is unfinished, and nothing has ended for so long that it should start again."""
    times = [result.created, *(run.ended for run in all_runs(result))]
    last = max(map(_seconds, times))
    return not result.is_finished and _is_old(last, time.time())


def notes_on_old_figures(result: BenchResult, finished: str | None) -> list[str]:
    last_ran: dict[str, str] = defaultdict(str)
    for point in result.points:
        ends = [run.ended or "" for run in point.runs]
        for name in point.on_nodes:
            last_ran[name] = max([last_ran[name], *ends])
    old = {name: ended for name, ended in last_ran.items() if _is_old(_seconds(ended), _seconds(finished))}
    if not old:
        return []
    day = max(old.values())[:10]
    return [f"{listed(old)} last ran on {day}, and may have changed since. To measure again, add --restart"]


def _is_old(then: float, now: float) -> bool:
    return then > 0 and now - then > FRESH_HOURS * 3600


def _seconds(text: str | None) -> float:
    """0 for what is no time, as a stored result may hold anything."""
    try:
        return seconds_of(text) or 0
    except (ValueError, OverflowError):
        return 0
