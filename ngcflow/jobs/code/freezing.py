"""Freezing a job's code."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ngcflow.errors import InputError, Problem, printable
from ngcflow.jobs.code import live, own_folders, store
from ngcflow.jobs.code.continuing import drop_old_code
from ngcflow.jobs.code.exclusions import not_code_in
from ngcflow.jobs.code.leases import Lease, leases_lock, write_lease
from ngcflow.jobs.code.limits import check_size, note_size_of_copies
from ngcflow.jobs.code.listing import CodeListing, list_code
from ngcflow.jobs.code.not_code import NotCode
from ngcflow.jobs.code.received import RECEIVED
from ngcflow.jobs.code.snapshots import differs, take_snapshot
from ngcflow.jobs.code.tidying import clear_other_code, tidy_leftovers
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.preflight import expanded, findings_of
from ngcflow.jobs.record import jobs_folder, state_folder
from ngcflow.jobs.submission import Submission
from ngcflow.workload import paths
from ngcflow.workload.findings import Findings
from ngcflow.workload.frozen import PRUNED, Frozen
from ngcflow.workload.plan import Plan

_FILES_NAMED = 5
_AS_IT_IS = "the job runs the folder as it is when the job starts"


def freeze(submission: Submission, listener: Listener, *, results: Sequence[str] = ()) -> Submission:
    """With `frozen` filled in. A workload that has a snapshot already keeps it."""
    frozen = freeze_plan(submission.plan, submission.job_id, listener, results=results)
    workload = submission.plan.workload
    fields = None
    if frozen:
        fields = frozen.fields
    if fields == workload.frozen:
        return submission
    return submission.with_workload(replace(workload, frozen=fields))


def provide_code(submission: Submission) -> None:
    """Make the job's own /code now, if it has no script to do that at its start."""
    plan = submission.plan
    if plan.frozen and plan.frozen.jobs and not plan.scheduler.uses_runtimes:
        own_folders.make_own_folders(plan, plan.frozen, submission.job_id)


def freeze_plan(plan: Plan, job_id: str, listener: Listener, *, results: Sequence[str] = ()) -> Frozen | None:
    """None if the job gets the folder itself. `results` are files that ngcflow is about to write."""
    if not plan.workload.code:
        return None
    findings = findings_of(plan)
    _note_a_repeat_without_snapshot(plan, findings)
    frozen = None
    if _can_be_frozen(plan, findings):
        frozen = _frozen(plan, job_id, results, findings)
    listener.note(*findings.notes)
    return frozen


def stored_snapshot(plan: Plan, name: str) -> Frozen | None:
    """The snapshot of that name, as this plan's code. None if it is gone."""
    snapshot = os.path.join(store.store_folder(), os.path.basename(name))
    index = store.read_index(snapshot)
    if not index or not os.path.isdir(snapshot):
        return None
    return Frozen(str(plan.workload.code), snapshot, index.get("commit"), index.get("dirty"))


def has_changed(plan: Plan, frozen: Frozen, *, results: Sequence[str] = ()) -> bool:
    """Whether the code folder now differs from the snapshot."""
    listing, _ = _listed(plan, results)
    return differs(listing, frozen.snapshot)


def _code_folder(plan: Plan) -> str | None:
    """As this machine names it; None if it is not here."""
    if not plan.workload.code:
        return None
    folder = expanded(plan.workload.code)
    if folder and os.path.isdir(folder):
        return folder
    return None


def _note_a_repeat_without_snapshot(plan: Plan, findings: Findings) -> None:
    origin = findings.origins.get("code")
    is_recorded = origin and origin.source.startswith(os.path.join(jobs_folder(), ""))
    if is_recorded and not plan.frozen:
        message = (
            f"this runs the code in {plan.workload.code} as it is now, and not as the earlier job had it."
        )
        findings.note("code", message)


def _can_be_frozen(plan: Plan, findings: Findings) -> bool:
    code = plan.workload.code
    if plan.workload.live:
        return False
    folder = _code_folder(plan)
    if folder is None and not plan.frozen:
        message = f"code: {code} is not a folder that this machine sees, so it is not frozen: {_AS_IT_IS}."
        findings.note("code", message, "If that is what you want, set live: true in the workload.")
        return False
    if _jobs_folder(plan) or plan.scheduler.rules.carries_code(plan):
        return True
    message = f"code: a pod's copy must be in {code}, to which you cannot write from here"
    if plan.frozen:
        findings.error("code", f"{message}.", "Make it writable, or run the folder as it is now:  --live")
        findings.raise_errors()
    findings.note(
        "code", f"{message}, so {_AS_IT_IS}.", "If that is what you want, set live: true in the workload."
    )
    return False


def _jobs_folder(plan: Plan) -> str | None:
    if plan.scheduler.rules.carries_code(plan):
        return None
    if plan.frozen and plan.frozen.continues and plan.frozen.jobs:
        return plan.frozen.jobs
    folder = _code_folder(plan)
    jobs = None
    if folder:
        jobs = own_folders.jobs_beside(folder)
    if jobs is None and plan.scheduler.uses_runtimes:
        return own_folders.jobs_in_the_state_folder()
    return jobs


def _listed(plan: Plan, results: Sequence[str]) -> tuple[CodeListing, NotCode]:
    folder = _code_folder(plan)
    if folder is None:
        return CodeListing(""), NotCode()  # A job can be repeated after its code folder has gone.
    root = os.path.realpath(folder)
    not_code = not_code_in(root, plan, results)
    if root in RECEIVED:
        return RECEIVED[root].with_live_parts(not_code), not_code
    listing = list_code(root, not_code)
    if not plan.has_container:
        for path in live.leaving_links(listing):
            del listing.files[path]
            listing.live[path] = False
    return listing, not_code


def _frozen(plan: Plan, job_id: str, results: Sequence[str], findings: Findings) -> Frozen:
    folder = _code_folder(plan)
    listing, not_code = _listed(plan, results)
    if not plan.frozen:
        _check(listing, plan, findings)

    tidy_leftovers()
    with _writing(), store.store_lock():
        frozen = _with_snapshot(plan, listing, findings)._replace(
            jobs=_jobs_folder(plan), mounts=(), links=None
        )
        own_folders.keep_private(frozen.jobs)
        with leases_lock():
            if frozen.continues:
                clear_other_code(frozen.folder_of(job_id), frozen.snapshot)
            if frozen.continues and not plan.frozen:
                hiding = drop_old_code(frozen.folder_of(job_id), frozen.snapshot, listing.root)
                _note_hidden_code(hiding, frozen.folder_of(job_id), findings)
            if folder and frozen.jobs:
                frozen = _with_live_parts(frozen, plan, folder, listing, not_code)
            write_lease(_lease(frozen, job_id, folder or "", not_code))
    return frozen


def _check(listing: CodeListing, plan: Plan, findings: Findings) -> None:
    check_size(listing, _code_folder(plan) or "", findings)
    findings.raise_errors()
    if plan.workload.array:
        note_size_of_copies(listing, plan.workload.array.size, findings)
    if listing.git_failure:
        message = f"code: git cannot be asked, so only the .gitignore files count: {listing.git_failure}."
        findings.note("code", message, "A file that they match stays live, even if it is committed.")
    _note_mixed_code_and_data(listing, plan, findings)


def _note_mixed_code_and_data(listing: CodeListing, plan: Plan, findings: Findings) -> None:
    apart = "Give the job a folder of its own to write to, such as  output: runs/{id}"
    output = plan.workload.output and expanded(plan.workload.output)
    if listing.tracked_but_live:
        path = printable(listing.tracked_but_live[0])
        findings.note("code", f"code: {path} is not frozen, as the job writes to its folder.", apart)
    elif listing.is_all_live:
        message = f"code: every file is ignored or is data, so nothing is frozen: {_AS_IT_IS}."
        findings.note("code", message, "To see why git ignores one:  git check-ignore -v FILE")
    if output and os.path.realpath(output) == listing.root:
        message = "code: the folder is also the output, so what earlier jobs wrote there is frozen as code."
        findings.note("code", message, apart)


def _note_hidden_code(hiding: Sequence[str], folder: str | None, findings: Findings) -> None:
    if not hiding:
        return
    named = ", ".join(printable(path) for path in hiding[:_FILES_NAMED])
    if len(hiding) > _FILES_NAMED:
        named += f" and {len(hiding) - _FILES_NAMED} more"
    message = (
        f"code: the job keeps these files as the earlier job wrote them, and not your new versions: {named}."
    )
    findings.note("code", message, f"To get the new version of a file, remove it from {folder}.")


def _with_snapshot(plan: Plan, listing: CodeListing, findings: Findings) -> Frozen:
    if plan.frozen is None:
        if listing.root in RECEIVED:
            snapshot = RECEIVED[listing.root].snapshot
        else:
            snapshot = take_snapshot(listing)
        continues = (plan.workload.frozen or {}).get("continues")
        return Frozen(str(plan.workload.code), snapshot, listing.commit, listing.dirty, continues=continues)
    if not os.path.isdir(plan.frozen.snapshot):
        findings.error("code", *PRUNED)
        findings.raise_errors()
    store.mark_used(plan.frozen.snapshot)
    return plan.frozen


def _with_live_parts(
    frozen: Frozen, plan: Plan, folder: str, listing: CodeListing, not_code: NotCode
) -> Frozen:
    """They are chosen anew for each job, as data comes and goes."""
    found = live.live_paths(listing, frozen.snapshot, plan.frozen)
    found = {path: is_folder for path, is_folder in found.items() if path not in not_code.hidden}
    if not plan.has_container:
        return frozen._replace(links=live.tree_of_links(live.LiveParts([], sorted(found)), folder))
    continued = []
    if frozen.continues:
        continued = own_folders.copies_in(frozen.folder_of(frozen.continues))
    parts = live.as_mounts_and_links(found, not_code.hidden, continued)
    return frozen._replace(mounts=parts.mounts, links=live.tree_of_links(parts, paths.LIVE_CODE))


def _lease(frozen: Frozen, job_id: str, source: str, not_code: NotCode) -> Lease:
    return Lease(
        job_id=job_id,
        source=source,
        snapshot=frozen.snapshot,
        links=frozen.links,
        folder=frozen.folder_of(job_id),
        mount_points=[*frozen.mounts, *not_code.hidden],
        machine=os.uname().nodename,
        process=os.getpid(),
        created=time.time(),
    )


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"cannot freeze the code: {error.strerror}. Nothing was submitted."
        raise InputError(
            Problem(message, "Make room there, or set XDG_STATE_HOME.", state_folder())
        ) from None
