"""Commands that start a workload, a shell in it, or its pull."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import click

from ngcflow.cli.launch_options import (
    changes_to_a_job,
    launch_options,
    offline_option,
    request_of,
)
from ngcflow.cli.options import named_site
from ngcflow.cli.output import json_option, print_json, print_text
from ngcflow.cli.running import BEFORE_START, after_losing_sight, after_the_start, say_it_goes_on
from ngcflow.cli.terminal import Terminal
from ngcflow.cli.workload_options import WorkloadCommand, sweep_option
from ngcflow.errors import NgcflowError, fault
from ngcflow.jobs.cancelling import cancelled_on_ctrl_c
from ngcflow.jobs.going_on import EarlierJob
from ngcflow.jobs.images.cache import CachedImage
from ngcflow.jobs.images.pull import pull_request
from ngcflow.jobs.launch import just_submitted
from ngcflow.jobs.records import new_id
from ngcflow.jobs.request import Request
from ngcflow.jobs.shell import new_shell, shell_in_a_job
from ngcflow.jobs.starting import launch_job
from ngcflow.jobs.states import Job
from ngcflow.remote.calls import KilledAfterSubmitting, OutcomeUnknown
from ngcflow.remote.places import Place
from ngcflow.remote.routing import place_of_job, place_of_site


class StartCommand(WorkloadCommand):
    """Its exit code is the workload's, so every failure of its own has one that programs do not use."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _failing_before_start():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _failing_before_start():
            return super().invoke(ctx)


@contextmanager
def _failing_before_start() -> Iterator[None]:
    try:
        yield
    except click.ClickException as error:
        error.show()
        raise SystemExit(BEFORE_START) from None
    except NgcflowError as error:
        click.echo(str(error), err=True)
        if isinstance(error, OutcomeUnknown):  # On 125, a script may well submit the job again.
            raise SystemExit(error.exit_code) from None
        raise SystemExit(BEFORE_START) from None


@click.command(cls=StartCommand, short_help="Check a workload, submit it and stream its log.")
@launch_options
@offline_option
@sweep_option
@click.option("-d", "--detach", is_flag=True, help="Print the job's id and return at once.")
@click.option("--after", metavar="JOB", multiple=True, help="Start only once this job has succeeded.")
@click.option(
    "--repeat", metavar="JOB", help="Run this job again, with the same image, code, packages and site."
)
@click.option("--failed", is_flag=True, help="With --repeat, run only the copies that failed.")
@click.option("--resume", metavar="JOB", help="Continue this job in the same output folder.")
@json_option
def run(detach: bool, after: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Check a workload, submit it and stream its log.

    WORKLOAD is a file, a recipe's name, or - for stdin. The exit code is the program's, or 125 if it never
    starts. Ctrl-C stops a job on this machine, and asks before it cancels one on a cluster.

    --repeat and --resume run the earlier job's code. To run yours as it is now, add --set frozen=

    For a service, `run` waits until it is healthy, prints its address and leaves it running.

    \b
    Examples:
      ngcflow run train.yaml --site mycluster --nodes 2
      ngcflow run train.yaml --sweep LR=1e-4,3e-4 --sweep SEED=1,2,3
      ngcflow run --repeat last --failed
      ngcflow run --resume train --time 8h
      ngcflow run --image nvcr.io/nvidia/pytorch:25.06-py3 -- nvidia-smi
    """
    if as_json and not detach:
        raise fault("--json needs --detach, because the job's log goes to stdout otherwise.", "Add --detach.")
    terminal = Terminal()
    job, request = _job_and_request(given)
    if job is None:
        place = place_of_site(request.site, terminal)
    else:
        place = place_of_job(job, request.site, terminal, must_be_sure=True)
    # Over ssh, the launch is made once and the following may be begun again, so they are two calls.
    flags = _RunFlags(given["resume"] is not None, given["failed"], after, detach, as_json, place.is_here)
    keeps_streams = not (place.is_here or detach or _is_one_output())
    try:
        started = place.call(
            _start, "once", request=request, job=job, flags=flags, keeps_streams=keeps_streams
        )
    except KilledAfterSubmitting as killed:
        terminal.note(*killed.problems)
        started = _Started(killed.job, None)
    if started.job and started.exit_code is None:
        raise SystemExit(_follow_at(place, started.job, flags, terminal))
    raise SystemExit(started.exit_code)


class _RunFlags(NamedTuple):
    resume: bool
    failed: bool
    after: tuple[str, ...]
    detach: bool
    as_json: bool
    stays: bool
    """The process that launches the job is the user's own, and so can stay with it."""


class _Started(NamedTuple):
    job: Job | None
    exit_code: int | None
    """None while the job is still to be followed."""


def _is_one_output() -> bool:
    """Then the job's log serves, which has the lines of both streams in their order."""
    with suppress(OSError, ValueError):
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    return False


def _job_and_request(given: dict[str, Any]) -> tuple[str | None, Request]:
    """With an earlier job, the request holds only the changes to it."""
    repeat, resume = given["repeat"], given["resume"]
    if repeat is not None and resume is not None:
        raise fault(
            "--repeat and --resume cannot be combined.",
            "Use --repeat to start over, or --resume to continue.",
        )
    if given["failed"] and repeat is None:
        raise fault("--failed needs --repeat.", "Write:  ngcflow run --repeat JOB --failed")
    if resume is not None:
        return resume, changes_to_a_job(given, "--resume")
    if repeat is not None:
        return repeat, changes_to_a_job(given, "--repeat")
    return None, request_of(given)


def _start(request: Request, job: str | None, flags: _RunFlags, keeps_streams: bool) -> _Started:
    terminal = Terminal()
    to_run = _request_to_run(request, job, flags, terminal)
    if to_run is None:
        if flags.as_json:
            print_json({"id": None})
        return _Started(None, 0)
    to_run = to_run._replace(keeps_streams=keeps_streams)
    job_id = new_id()
    attached = flags.stays and not flags.detach
    with cancelled_on_ctrl_c(job_id, terminal):
        try:
            record = launch_job(to_run, terminal, job_id=job_id, after=flags.after, attached=attached)
        except NgcflowError as error:
            # Only a failure needs explain's rules.
            from ngcflow.cli.explaining import print_refusal_diagnosis

            click.echo(str(error), err=True)
            print_refusal_diagnosis(error, to_run)
            return _Started(None, BEFORE_START)
        submitted = just_submitted(record)
        code = None
        if flags.stays or flags.detach:
            code = after_the_start(submitted, terminal, detach=flags.detach, as_json=flags.as_json)
    return _Started(submitted, code)


def _request_to_run(
    request: Request, job: str | None, flags: _RunFlags, terminal: Terminal
) -> Request | None:
    """None if an earlier job has left nothing to run."""
    if job is None:
        return request
    earlier = EarlierJob(job, request)
    if flags.resume:
        return earlier.to_resume(terminal)
    if flags.failed:
        return earlier.to_rerun_failed(terminal)
    return earlier.to_repeat(terminal)


def _follow_at(place: Place, job: Job, flags: _RunFlags, terminal: Terminal) -> int:
    try:
        return place.call(_follow, "follow", job=job, flags=flags)
    except KeyboardInterrupt:
        say_it_goes_on(job, terminal)
        raise
    except (NgcflowError, OSError) as error:
        return after_losing_sight(job, terminal, error)


def _follow(job: Job, flags: _RunFlags) -> int:
    return after_the_start(job, Terminal(), detach=flags.detach, as_json=flags.as_json, has_its_output=False)


@click.command(cls=StartCommand, short_help="Open a shell in a workload's container.")
@launch_options
@offline_option
@click.option("--job", metavar="JOB", help="Join this running job.")
@click.option(
    "--node",
    metavar="NODE",
    help="With --job, the rank or name of the node to join. The default is the first.",
)
def shell(job: str | None, node: str | None, **given: Any) -> None:
    """Open a shell in a workload's container, with its mounts and GPUs, on one node.

    Inside a Slurm or PBS allocation, it uses that allocation. A command after -- runs instead of the shell.

    With --job, variables that the image's entrypoint exports may be missing.

    \b
    Examples:
      ngcflow shell train.yaml --gpus 1 --time 1h
      ngcflow shell --job last -- nvidia-smi
    """
    command = click.get_current_context().meta["argv"]
    if node is not None and not job:
        raise fault("--node chooses among the nodes of a running job.", "Add --job JOB.")
    if not job:
        request = request_of(given)
        place = place_of_site(request.site, Terminal())
        raise SystemExit(place.call(_new_shell, "terminal", request=request, command=command))
    if given["workload"] or given["image"]:
        raise fault("--job takes the workload from the job's record.", "Leave out the workload.")
    place = place_of_job(job, named_site(), Terminal())
    raise SystemExit(place.call(_shell_in_a_job, "terminal", job=job, command=command, node=node))


def _new_shell(request: Request, command: list[str]) -> int:
    return new_shell(request, Terminal(), command)


def _shell_in_a_job(job: str, command: list[str], node: str | None) -> int:
    return shell_in_a_job(job, Terminal(), command, node)


@click.command(cls=WorkloadCommand, short_help="Pull an image ahead of a launch.")
@launch_options
@click.option("--from-docker", is_flag=True, help="Convert an image from this machine's Docker.")
@json_option
def pull(from_docker: bool, as_json: bool, **given: Any) -> None:
    """Pull an image ahead of a launch, and print where it is.

    WORKLOAD is a workload or an image reference. For Apptainer, Enroot and Pyxis, the image becomes one file
    in the image cache. For Docker and Podman, it goes into the engine's own store.

    A broken download is resumed, but a pull that you stop starts again from the beginning. Compression uses
    up to 8 CPUs, unless ENROOT_MAX_PROCESSORS or apptainer.conf says otherwise.

    \b
    Examples:
      ngcflow pull nvcr.io/nvidia/pytorch:25.06-py3 --site mycluster
      ngcflow pull my-model:3 --from-docker --target apptainer
    """
    if _is_an_image(given["workload"]):
        given |= {"workload": None, "image": given["workload"]}
    request = request_of(given)
    place = place_of_site(request.site, Terminal())
    place.call_without_files(_pull, "once", request=request, from_docker=from_docker, as_json=as_json)


def _pull(request: Request, from_docker: bool, as_json: bool) -> None:
    pulled = pull_request(request, Terminal(), from_docker=from_docker)
    fields = {"path": None, "source": str(pulled)}
    if isinstance(pulled, CachedImage):
        fields = vars(pulled)
    if as_json:
        print_json(fields)
    else:
        print_text(f"{fields['path'] or fields['source']}\n")


def _is_an_image(name: str | None) -> bool:
    if not name or os.path.exists(name) or name.endswith((".yaml", ".yml", ".json")):
        return False
    return any(character in name for character in ":/#")
