"""What `run` does once its job is submitted: it follows that, and works out its own exit code."""

from __future__ import annotations

import sys
from contextlib import suppress

import click

from ngcflow.cli.job_text import elapsed, state_text, with_reason, words_on_failed_copies
from ngcflow.cli.launch_options import stop_on_signals
from ngcflow.cli.lookout import lookout
from ngcflow.cli.output import print_bytes, print_json, print_text
from ngcflow.cli.terminal import Terminal
from ngcflow.errors import Inconclusive, NgcflowError, Problem, printable
from ngcflow.jobs import commands, records
from ngcflow.jobs.cancelling import cancel, cancel_job
from ngcflow.jobs.following import follow
from ngcflow.jobs.serving import await_health
from ngcflow.jobs.states import ACTIVE, Job

BEFORE_START = 125
_TIMED_OUT = 124
_INTERRUPTED = 130
_CANCELLED = 143


def after_the_start(
    job: Job, terminal: Terminal, *, detach: bool, as_json: bool, has_its_output: bool = True
) -> int:
    """`has_its_output` is false over ssh, where even a local job does not write to our stdout by itself."""
    is_local = job.state == "running"
    try:
        try:
            if job.healthy is not None:
                _note_namesakes(job, terminal)
            if detach:
                _print_id(job, as_json)
                _say_which_code(job, terminal)
                return 0
            return _stay_with(job, terminal, is_local=is_local, has_its_output=has_its_output)
        except KeyboardInterrupt:
            return _after_ctrl_c(job, terminal, is_local=is_local)
    except (NgcflowError, OSError) as error:
        return after_losing_sight(job, terminal, error)


def after_losing_sight(job: Job, terminal: Terminal, error: Exception) -> int:
    """Not 125, on which a script may well submit the job again."""
    if not isinstance(error, BrokenPipeError):
        click.echo(str(error), err=True)
    say_it_goes_on(job, terminal)
    return Inconclusive.exit_code


def _print_id(job: Job, as_json: bool) -> None:
    if as_json:
        names = ("id", "name", "target", "image", "scheduler_id", "folder")
        print_json({name: getattr(job, name) for name in names})
    else:
        print_text(f"{job.id}\n")


def _stay_with(job: Job, terminal: Terminal, *, is_local: bool, has_its_output: bool) -> int:
    if is_local:
        stop_on_signals()
    else:
        terminal.say(f"Submitted job {job.id}, known to the scheduler as {job.scheduler_id}.")
    if job.healthy is not None:
        return _serve(job, terminal)
    with lookout(job, terminal):
        if is_local and has_its_output:
            job = commands.wait_attached(job)
        else:
            job = follow(records.load(job.id), None, print_bytes, terminal, write_stderr=_print_to_stderr)
    if job.refused:
        terminal.say(f"Job {job.id} cannot start: {job.reason}.")
        cancel_job(job)
        terminal.say(f"Cancelled job {job.id}.")
        return BEFORE_START
    try:
        _report_the_end(job, terminal, is_local=is_local, is_over_ssh=not has_its_output)
    except KeyboardInterrupt:  # There is no job left to ask about.
        return _INTERRUPTED
    return exit_code_of(job)


def _print_to_stderr(data: bytes) -> None:
    click.echo(data, nl=False, err=True)


def _after_ctrl_c(job: Job, terminal: Terminal, *, is_local: bool) -> int:
    # A second one must not cancel a job that the user has not chosen to.
    with suppress(KeyboardInterrupt):
        if is_local or _wants_to_cancel(job):
            cancel(job, terminal)
            terminal.say(f"Cancelled job {job.id}.")
        else:
            say_it_goes_on(job, terminal)
    return _INTERRUPTED


def _wants_to_cancel(job: Job) -> bool:
    if sys.stdin.isatty() and sys.stderr.isatty():
        with suppress(click.Abort):
            return click.confirm(f"\nCancel job {job.id}?", err=True)
    return False


def _note_namesakes(job: Job, terminal: Terminal) -> None:
    for other in commands.namesakes(job.id):
        message = f"service {other.id} has the same name, and goes on beside this one."
        terminal.note(Problem(message, f"Stop it with:  ngcflow cancel {other.id}"))


def say_it_goes_on(job: Job, terminal: Terminal) -> None:
    terminal.say(f"Job {job.id} goes on.\nTo follow it again:  ngcflow logs -f {job.id}")
    terminal.say(f"To stop it:  ngcflow cancel {job.id}")


def _report_the_end(job: Job, terminal: Terminal, *, is_local: bool, is_over_ssh: bool) -> None:
    if is_local and job.state in ("succeeded", "failed"):
        pass  # The program's own output and the exit code have said it.
    elif job.state != "succeeded":
        terminal.say(with_reason(f"Job {job.id}: {state_text(job)}", job))
    elif elapsed(job):
        terminal.say(f"Job {job.id}: succeeded, in {elapsed(job)}.")
    else:
        terminal.say(f"Job {job.id}: succeeded.")
    if job.started and job.output:
        terminal.say(f"The output is in {job.output}")
        if is_over_ssh:
            terminal.say(f"To copy it to this machine:  ngcflow get {job.id}")
    _say_which_code(job, terminal)
    for sentence in words_on_failed_copies(job):
        terminal.say(sentence)
    _diagnose(job)


def _say_which_code(job: Job, terminal: Terminal) -> None:
    for sentence in commands.words_on_code(job):
        terminal.say(sentence)


def _diagnose(job: Job) -> None:
    if job.state in ("failed", "timeout") or (job.healthy is False and job.state in ACTIVE):
        from ngcflow.cli.explaining import print_job_diagnosis  # Only a failure needs explain's rules.

        print_job_diagnosis(job)


def _serve(job: Job, terminal: Terminal) -> int:
    """The result is the address, so the server's own output goes to stderr."""
    job = await_health(job, _print_to_stderr, terminal)
    stop = f"Stop it with:  ngcflow cancel {job.id}"
    if job.healthy:
        print_text(f"{printable(job.address or '')}\n")
        terminal.say("\n".join([f"Service {job.id} is healthy.", *commands.tunnels_to(job), stop]))
        return 0
    if job.state not in ACTIVE:
        terminal.say(with_reason(f"Service {job.id} ended before it was healthy: {job.state}", job))
        code = exit_code_of(job) or 1
    elif job.stuck:
        terminal.say(f"Service {job.id} cannot start: {job.reason}.\nIt has not been stopped. {stop}")
        code = BEFORE_START
    else:
        terminal.say(
            f"Service {job.id} did not become healthy within serve.startup.\nIt has not been stopped. {stop}"
        )
        code = _TIMED_OUT
    _diagnose(job)
    return code


def exit_code_of(job: Job) -> int:
    """Never 0 for a job that was stopped, however well its program took that."""
    by_state = {"succeeded": 0, "timeout": _TIMED_OUT, "unknown": Inconclusive.exit_code}
    if job.state in by_state:
        return by_state[job.state]
    if job.exit_code:
        return job.exit_code
    if not job.started:
        return BEFORE_START
    if job.state == "cancelled":
        return _CANCELLED
    return 1
