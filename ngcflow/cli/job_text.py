"""A job's state, in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timezone

from ngcflow.errors import printable, short_digests
from ngcflow.jobs.commands import tunnels_to, words_on_code
from ngcflow.jobs.figures import total_of
from ngcflow.jobs.states import Copy, Job

HEADINGS = ["ID", "NAME", "STATE", "TIME", "GPUS", "GPU-H", "RESTARTS", "REMARK"]
_MOST_COPIES = 50
_LONGEST_VALUE = 60
_UNKNOWN = "?"
_NOTABLE_SILENCE = 60
_IN_BRIEF = {"nccl-sockets": "NCCL uses sockets", "gpus-idle": "idle GPUs", "too-few-cpus": "too few CPUs"}
# Where not all copies can be shown, these come first.
_URGENCY = ("failed", "timeout", "unknown", "running", "cancelled", "pending", "succeeded")


def state_text(job: Job | Copy) -> str:
    if job.state == "failed" and job.exit_code:
        return f"failed ({job.exit_code})"
    return job.state


def with_reason(text: str, job: Job) -> str:
    """A whole sentence."""
    if job.reason:
        return f"{text}, as {job.reason}."
    return f"{text}."


def elapsed(job: Job) -> str:
    """Its time over all attempts; for an array, from the first start to the last end."""
    if job.seconds and len(job.copies) < 2:
        return _clock(job.seconds)
    if not job.started or not (job.ended or job.state == "running"):
        return ""
    end = _moment(job.ended) if job.ended else datetime.now(timezone.utc)
    return _clock(max(int((end - _moment(job.started)).total_seconds()), 0))


def _clock(seconds: int) -> str:
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def _time(job: Job | Copy) -> str:
    if job.seconds is None:
        return _UNKNOWN
    if not job.seconds and not job.started:
        return ""
    return _clock(job.seconds)


def silence_text(job: Job) -> str:
    clock = _clock(job.silent_seconds or 0)
    if len(job.copies) > 1:
        quietest = max(job.copies, key=lambda copy: copy.silent_seconds or 0)
        return f"copy {quietest.index} silent for {clock}"
    return f"silent for {clock}"


def _silence(job: Job) -> str | None:
    if not job.silent_seconds:
        return None
    return silence_text(job).replace("silent ", "")


def _number(value: float | None) -> str:
    if value is None:
        return _UNKNOWN
    return f"{round(value, 2):g}"


def _hours(value: float | None) -> str:
    if value is None:
        return _UNKNOWN
    if 0 < value < 0.005:
        return "<0.01"
    return f"{value:.2f}"


def total_text(jobs: Sequence[Job]) -> str:
    total = total_of(jobs)
    if total.gpu_hours is None:
        return "Total: the GPU hours are not known."
    known = len(jobs) - total.unknown
    text = f"Total: {_hours(total.gpu_hours)} GPU hours in {known} {'job' if known == 1 else 'jobs'}"
    if total.unknown:
        return f"{text}, not counting {total.unknown} whose hours are not known."
    return f"{text}."


def table_row(job: Job) -> list[str]:
    parts = [_copy_counts(job), job.reason]
    if (job.silent_seconds or 0) >= _NOTABLE_SILENCE:
        parts.append(silence_text(job))
    parts += [_IN_BRIEF.get(warning.id, warning.id) for warning in job.warnings]
    if job.healthy:
        parts.insert(0, job.address)
    remark = "; ".join(filter(None, parts))
    if job.stuck:
        remark = f"needs you: {remark}"
    figures = [_time(job), _number(job.gpus), _hours(job.gpu_hours), _number(job.restarts)]
    return [job.id, job.name, state_text(job), *figures, remark]


def details(job: Job) -> str:
    rows = {
        "id": job.id,
        "name": job.name,
        "state": state_text(job),
        "remark": _remark(job),
        "address": _address(job),
        "target": _target(job),
        "image": short_digests(job.image or ""),
        "node": job.node,
        "submitted": _local_time(job.submitted),
        "started": _local_time(job.started),
        "ended": _local_time(job.ended),
        "time": _time(job),
        "silent": _silence(job),
        "gpus": _gpus(job),
        "gpu hours": _hours(job.gpu_hours),
        "restarts": _number(job.restarts),
        "usage": ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in job.usage.items()),
        "settings": _settings(job),
        "output": job.output,
        "record": job.folder,
    }
    lines = [f"{name:10} {value}" for name, value in rows.items() if value]
    lines += [f"{'warning':10} {warning.summary} {warning.fix}" for warning in job.warnings]
    lines += [*_copy_rows(job), *words_on_code(job), *words_on_failed_copies(job), *tunnels_to(job)]
    return "".join(printable(line) + "\n" for line in lines)


def words_on_failed_copies(job: Job) -> list[str]:
    failed = [copy for copy in job.copies if copy.state in ("failed", "timeout")]
    if len(job.copies) < 2 or not failed:
        return []
    again = f"ngcflow run --repeat {job.id} --failed"
    return [f"To run the failed copies again ({len(failed)} of {len(job.copies)}):  {again}"]


def _gpus(job: Job) -> str:
    if len(job.copies) > 1 and job.gpus:
        return f"{_number(job.gpus)} for each copy"
    return _number(job.gpus)


def _settings(job: Job | Copy) -> str:
    pairs = []
    for key, value in job.settings.items():
        if len(value) > _LONGEST_VALUE:
            pairs.append(f"{key}={value[:_LONGEST_VALUE]}...")
        else:
            pairs.append(f"{key}={value}")
    return " ".join(pairs)


def _copy_rows(job: Job) -> list[str]:
    if len(job.copies) < 2:
        return []
    urgent_first = sorted(job.copies, key=lambda copy: _URGENCY.index(copy.state))
    shown = sorted(urgent_first[:_MOST_COPIES], key=lambda copy: copy.index or 0)
    width = max(len(state_text(copy)) for copy in shown)
    rows = []
    for copy in shown:
        row = f"{f'copy {copy.index}':10} {state_text(copy):{width}}  {_time(copy):>8}  {_settings(copy)}"
        rows.append(row.rstrip())
    if len(shown) < len(job.copies):
        rows.append(f"{'...':10} {len(job.copies) - len(shown)} more copies, which --json lists")
    return rows


def _copy_counts(job: Job) -> str:
    if len(job.copies) < 2:
        return ""
    counts = Counter(copy.state for copy in job.copies)
    return ", ".join(f"{count} {state}" for state, count in counts.items())


def _remark(job: Job) -> str:
    remark = "; ".join(filter(None, [_copy_counts(job), job.reason]))
    if job.stuck:
        return f"{remark}. That will not clear by itself."
    return remark


def _address(job: Job) -> str | None:
    if job.address and job.healthy:
        return f"{job.address}, healthy"
    return job.address


def _target(job: Job) -> str | None:
    if job.target and job.scheduler_id:
        return f"{job.target}, as {job.scheduler_id}"
    return job.target


def _local_time(text: str | None) -> str:
    if not text:
        return ""
    return f"{_moment(text).astimezone():%Y-%m-%d %H:%M:%S}"


def _moment(text: str) -> datetime:
    return datetime.fromisoformat(text.replace("Z", "+00:00"))
