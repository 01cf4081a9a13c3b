"""What the commands that launch a workload have in common."""

from __future__ import annotations

import signal
from collections.abc import Callable
from typing import Any

import click

from ngcflow import interrupts
from ngcflow.cli.images import allow_floating_option
from ngcflow.cli.options import named_site, options
from ngcflow.cli.workload_options import overrides, sweep_overrides, workload_options
from ngcflow.errors import fault
from ngcflow.jobs.request import Request
from ngcflow.workload.overrides import Override

launch_options: Callable[..., Any] = options(
    workload_options,
    allow_floating_option,
    click.option("--live", is_flag=True, help="Mount the code folder itself instead of a frozen copy."),
    click.option(
        "--force",
        is_flag=True,
        help="Launch despite an unsuitable image, a refused registry login, a missing mount or a quota.",
    ),
)
offline_option = click.option("--offline", is_flag=True, help="Do not contact the registry.")


def request_of(given: dict[str, Any]) -> Request:
    request = _as_given(given)
    if request.workload is None and not any(change.key == "image" for change in request.overrides):
        raise fault("there is no workload.", "Give a workload file, a recipe, or --image.")
    return request


def changes_to_a_job(given: dict[str, Any], flag: str) -> Request:
    """For a flag that takes the workload and the site from a job's record."""
    request = _as_given(given)
    if request.workload:
        raise fault(f"{flag} takes the workload from the job's record.", "Leave out the workload.")
    return request._replace(site=named_site())


def _as_given(given: dict[str, Any]) -> Request:
    changes = overrides(given["settings"], {name: given[name] for name in ("image", "gpus", "nodes", "time")})
    if given.get("live"):
        changes.append(Override("live", True, "--live"))
    changes += sweep_overrides(given.get("sweeps", ()))
    flags = {name: given.get(name, False) for name in ("allow_floating", "force", "offline")}
    return Request(given["workload"], given["site"], given["target"], changes, **flags)


def stop_on_signals() -> None:
    """Take a kill or a lost terminal as Ctrl-C, unless nohup has said otherwise."""
    interrupts.stop_on(signal.SIGTERM, signal.SIGHUP)
