"""Trying a newer image. The runs are where the site is, and the workload's file is here."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from ngcflow.bench.sweeping import benchmark_request
from ngcflow.bench.upgrade.results import Upgrade, UpgradeOptions
from ngcflow.bench.upgrade.trial import try_quietly
from ngcflow.bench.upgrade.upgrading import UpgradeRequest
from ngcflow.jobs.listener import Listener, OnNote
from ngcflow.remote.routing import place_of_site
from ngcflow.workload.site import Site
from ngcflow.workload.workload import Source, Workload


def upgrade_image(
    workload: Workload | Source,
    site: Site | Source | None = None,
    *,
    to: str | None = None,
    write: bool = False,
    threshold: float = 0.05,
    max_rounds: int | None = None,
    budget: int | None = None,
    version: str | None = None,
    level: str = "major",
    target: str | None = None,
    sweep: Mapping[str, Sequence[object]] | None = None,
    repeats: int | None = None,
    output: str | os.PathLike[str] | None = None,
    at_once: int | None = None,
    restart: bool = False,
    allow_floating: bool = False,
    force: bool = False,
    on_note: OnNote = None,
) -> Upgrade:
    """Compare a workload's image with the newest that fits, or with `to`, as `bench upgrade` does.

    `threshold` is a share, and `budget` is in seconds. The file changes only with `write`.
    """
    listener = Listener(on_note)
    place = place_of_site(site, listener)
    request = benchmark_request(workload, sweep, repeats)
    request = request._replace(
        site=place.site or site, target=target, allow_floating=allow_floating, force=force
    )
    options = UpgradeOptions(threshold, max_rounds, budget, version, level, at_once, restart)
    asked = UpgradeRequest(request, options, listener, to=to, write=write, output=output)
    return asked.finish(place.call_benchmark(try_quietly, on_note=on_note, **asked.arguments))
