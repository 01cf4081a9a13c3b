"""The shell around a batch job that records how it went, and restarts it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ngcflow.render import health, shell, stalls, templates, waiting
from ngcflow.render.context import JobContext
from ngcflow.render.script import BEFORE_LOGOUT, paragraphs

_OUTPUT_OPTION = r"(?:^| )(?:--output[= ]|-o ?)(\S+)"
_JOB_NUMBER_IN_NAME = r"%\d*[jJA]"


@dataclass(frozen=True)
class Tracking:
    """What that shell needs to know of the scheduler."""

    native_id: str
    """Shell text for the scheduler's own id of this job, or of this copy of an array."""
    log_file: str | None = None
    """The name that the user's options give to the scheduler's log."""
    has_error_file: bool = False
    """The user's options send stderr to a file of its own."""
    restarts: Sequence[str] = ()
    """If the script asks for its own retries: statements that define `near_limit`, which SIGUSR1 runs."""
    before_the_start: Sequence[str] = ()
    after_the_end: Sequence[str] = ()
    """Statements that may correct $status, or ask for another run, once that and $ending are known."""
    detect_requeue: Sequence[str] = ()
    """Statements that set $ending to `requeued` if the job will run again."""
    ending_before_rerun: str = "requeued"
    """After this $ending the job may run again, so its secrets are kept."""


def named_log_file(options: Sequence[str]) -> str | None:
    """The value of the last -o or --output among the user's options for the scheduler."""
    names: list[str] = re.findall(_OUTPUT_OPTION, " ".join(options))
    if not names:
        return None
    return names[-1]


def tracked(context: JobContext, body: list[str], tracking: Tracking, index: str) -> list[str]:
    """`body` inside that shell, where one is needed. `index` is shell text for a copy's place in an array."""
    plan = context.plan
    suffix = ""
    if context.workload.array:
        suffix = f".{index}"
    note_restart = ""
    if plan.is_tracked:
        note_restart = f"note_size restart {_log(tracking, suffix)}"
    body = stalls.restarted_in_place(plan, context.script, body, note_restart, context.before_exit)
    if not (plan.is_tracked or tracking.restarts or tracking.after_the_end):
        return body

    if plan.is_tracked:
        body = [*health.port_check(plan), *body]
        record = templates.lines("record", id=plan.job_id, index=suffix)
        run = [
            f'note start {tracking.native_id} "$HOSTNAME"',
            *health.watcher_of_a_free_port(plan),
            *_run_and_wait(_start_with_copier(context, tracking, suffix), tracking),
            *_record_end(context, tracking),
        ]
    else:
        record = []
        run = _run_and_wait(["job &"], tracking)
    run += [
        "[[ $ending == exit ]] || ((status)) || status=143 # so that no job that waits for it starts",
        f'{BEFORE_LOGOUT}exit "$status"',
    ]
    return paragraphs(
        context.script.function("job", body), record, tracking.restarts, tracking.before_the_start, run
    )


def _run_and_wait(start: list[str], tracking: Tracking) -> list[str]:
    slots = {"start": "\n".join(start), "wait": waiting.wait_for_child()}
    if not tracking.restarts:
        return [*templates.lines("attend", traps="trap 'waiting=yes' USR1", **slots), *tracking.after_the_end]
    return [
        *templates.lines("attend", traps="trap 'near_limit; waiting=yes' USR1", **slots),
        "[[ $ending != timeout ]] || status=124 # however well it stopped, its work is not done",
        *tracking.after_the_end,
    ]


def _start_with_copier(context: JobContext, tracking: Tracking, suffix: str) -> list[str]:
    """The log goes through a pipe, so that a full disk does not end the program, and a loss is noted."""
    copy_log = context.script.helper("copy_log")
    in_record = f'"$record/log{suffix}"'
    copier = copy_log
    if _needs_own_log(tracking):
        copier = f"{copy_log} {in_record}"
    streams = '1>&"$log_pipe" 2>&1'
    if tracking.has_error_file:
        streams = f'2> >({copy_log} {in_record} >&2) 1>&"$log_pipe"'
    return [
        f"note_size attempt {_log(tracking, suffix)}",
        f"exec {{log_pipe}}> >({copier})",
        "copier=$!",
        f"job {streams} {{log_pipe}}>&- &",
    ]


def _log(tracking: Tracking, suffix: str) -> str:
    """Shell text for the log that ngcflow reads."""
    if _needs_own_log(tracking):
        return f'"$record/log{suffix}"'
    return '"/proc/$$/fd/1"'


def _needs_own_log(tracking: Tracking) -> bool:
    """Other jobs write to a file whose name has no job's number, and one without stderr is not whole."""
    if tracking.log_file is None:
        return False
    return tracking.has_error_file or not re.search(_JOB_NUMBER_IN_NAME, tracking.log_file)


def _record_end(context: JobContext, tracking: Tracking) -> list[str]:
    """Wait for the log, note the exit code, and remove the secrets once no attempt can need them."""
    array = context.workload.array
    rerun = tracking.ending_before_rerun
    if array:
        count_ended = f"tail -qn1 \"$record\"/events.* 2>/dev/null | grep -v {rerun} | grep -c '^end '"
        is_last = f"[[ $({count_ended}) == {shell.quote(str(array.size))} ]]"
    else:
        is_last = f"[[ $ending != {rerun} ]]"
    return [
        "trap '' TERM",
        "exec {log_pipe}>&-",
        *templates.lines("await_log"),
        *tracking.detect_requeue,
        'note end "$status" "$ending"',
        f'if {is_last}; then rm -rf "$record/secrets"; fi',
    ]
