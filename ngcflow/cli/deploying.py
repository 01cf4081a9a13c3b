"""The command that keeps a service up through its updates."""

from __future__ import annotations

from typing import Any

import click

from ngcflow.cli.launch_options import launch_options, offline_option, request_of, stop_on_signals
from ngcflow.cli.launching import StartCommand
from ngcflow.cli.output import json_option, print_json, print_text
from ngcflow.cli.running import BEFORE_START
from ngcflow.cli.terminal import Terminal
from ngcflow.errors import Inconclusive, InputError, NgcflowError, printable
from ngcflow.jobs import commands
from ngcflow.jobs.deploying import deploy as deploying
from ngcflow.jobs.deploying.deploy import DeployResult
from ngcflow.jobs.request import Request
from ngcflow.jobs.states import json_fields
from ngcflow.remote.routing import place_of_site
from ngcflow.workload.units import parse_duration

_SUCCESS = {
    "created": "is healthy",
    "updated": "is updated, and healthy",
    "unchanged": "is unchanged, and healthy",
}


def _seconds(ctx: click.Context, param: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    if text.isdecimal():  # As for every other --timeout.
        text += "s"
    try:
        return parse_duration(text)
    except InputError as error:
        raise click.BadParameter(str(error)) from None


@click.command(cls=StartCommand, short_help="Create or update a service on Kubernetes, under a stable name.")
@launch_options
@offline_option
@click.option(
    "--timeout",
    metavar="TIME",
    callback=_seconds,
    help="Give up and roll back after this long, such as 20m or a number of seconds.",
)
@json_option
def deploy(timeout: int | None, as_json: bool, **given: Any) -> None:
    """Create or update a service on Kubernetes, wait until it is healthy, and print its address.

    The service keeps its name and address through every update. If nothing has changed, deploy does
    nothing. The old version serves until the new one is healthy, unless there is no room for both.

    If the new version fails, or you press Ctrl-C, the old version is restored. A version has failed if its
    image cannot be pulled, its pods are refused, its server keeps exiting, or it is not healthy within
    serve.startup. An update may also wait that long for a node, and then at least an hour for its image.
    A first version that fails is left for you to inspect.

    The exit code is 125 if the new version is refused or cannot start, and 124 if it is not healthy in
    time. It is 4 if somebody else replaced or deleted the service meanwhile, or if the cluster stopped
    answering.

    \b
    Examples:
      ngcflow deploy llama.yaml --site mycluster
      ngcflow deploy llama.yaml --set serve.replicas=2 --timeout 20m
    """
    request = request_of(given)
    place = place_of_site(request.site, Terminal())
    if place.is_here:
        stop_on_signals()
    # On a host it runs apart from the connection, so a failure is rolled back also after that is lost.
    raise SystemExit(place.call(_deploy, "once", request=request, timeout=timeout, as_json=as_json))


def _deploy(request: Request, timeout: int | None, as_json: bool) -> int:
    terminal = Terminal()
    try:
        result = deploying.deploy(request, terminal, _print_to_stderr, timeout)
    except Inconclusive as error:
        click.echo(str(error), err=True)
        return error.exit_code
    except NgcflowError as error:
        from ngcflow.cli.explaining import print_refusal_diagnosis  # Only a failure needs explain's rules.

        click.echo(str(error), err=True)
        print_refusal_diagnosis(error, request)
        return BEFORE_START

    if as_json:
        print_json(_json_fields(result))
    elif result.outcome != "failed":
        print_text(f"{printable(result.job.address or '')}\n")
    if result.outcome == "failed":
        _report_the_failure(result, terminal)
    else:
        name = result.job.name
        lines = [f"Service {name} {_SUCCESS[result.outcome]}.", *commands.tunnels_to(result.job)]
        terminal.say("\n".join([*lines, f"Stop it with:  ngcflow cancel {name}"]))
    return result.exit_code


def _print_to_stderr(data: bytes) -> None:
    click.echo(data, nl=False, err=True)


def _json_fields(result: DeployResult) -> dict[str, object]:
    job = json_fields(result.job)
    fields = {
        name: job[name]
        for name in ("id", "name", "target", "image", "scheduler_id", "folder", "address", "healthy")
    }
    fields |= {"outcome": result.outcome, "reason": result.reason, "rolled_back": result.rolled_back}
    fields["failed_id"] = result.failed_job.id if result.failed_job else None
    return fields


def _report_the_failure(result: DeployResult, terminal: Terminal) -> None:
    from ngcflow.cli.explaining import print_job_diagnosis  # Only a failure needs explain's rules.

    job = result.job
    if not result.rolled_back:
        terminal.say(f"Service {job.name} is not deployed, as {result.reason}.")
    if result.rolled_back and job.healthy:
        terminal.say(f"Service {job.name} is not updated. Its old version serves at {job.address}")
    elif result.rolled_back:
        terminal.say(f"Service {job.name} is rolled back, but is not healthy either: {job.reason}.")
    elif result.failed_job:
        terminal.say(
            f"It is left for you to inspect. Deploy it again, or stop it with:  ngcflow cancel {job.name}"
        )
    if result.failed_job:
        terminal.say(f"Read the failed version's output with:  ngcflow logs {result.failed_job.id}")
        print_job_diagnosis(result.failed_job)
