"""Starting a workload, a shell in it, or only the pull of its image."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ngcflow.api.hardware import site_of
from ngcflow.api.rendering import plan_source
from ngcflow.errors import InputError, Problem, fault
from ngcflow.host.detect import detect_target
from ngcflow.image.reference import ImageRef
from ngcflow.launch import cache, pulling, records, starting
from ngcflow.launch.backends import Submission, backend_of
from ngcflow.launch.cache import CachedImage
from ngcflow.launch.image_check import Checked, check_image
from ngcflow.launch.listener import Listener
from ngcflow.launch.preflight import check_here
from ngcflow.launch.records import Record
from ngcflow.launch.states import Job
from ngcflow.processes import Background
from ngcflow.workload.findings import Findings
from ngcflow.workload.overrides import Override
from ngcflow.workload.site import Site
from ngcflow.workload.targets import Target
from ngcflow.workload.workload import Source, Workload, read_workload

__all__ = [
    "Listener",
    "Request",
    "open_shell",
    "pull",
    "pull_image",
    "recorded",
    "shell",
    "start",
    "start_workload",
]

OnNote = Callable[[Problem], None] | None


class Request(NamedTuple):
    workload: Workload | Source | None
    site: Site | Source | None = None
    target: str | Target | None = None
    overrides: Sequence[Override] = ()
    allow_floating: bool = False
    force: bool = False
    offline: bool = False


def start_workload(
    workload: Workload | Source,
    site: Site | Source | None = None,
    *,
    target: str | None = None,
    after: Iterable[Job | str] = (),
    allow_floating: bool = False,
    force: bool = False,
    offline: bool = False,
    on_note: OnNote = None,
) -> Job:
    """Check a workload, pull its image and submit it, as `run --detach` does. `wait_job` waits for it."""
    names = [
        job if isinstance(job, str) else job.id
        for job in ([after] if isinstance(after, str | Job) else after)
    ]
    return start(
        Request(workload, site, target, (), allow_floating, force, offline), Listener(on_note), after=names
    )


def pull_image(
    workload: Workload | Source,
    site: Site | Source | None = None,
    *,
    target: str | None = None,
    from_docker: bool = False,
    allow_floating: bool = False,
    force: bool = False,
    on_note: OnNote = None,
) -> CachedImage | ImageRef:
    """Bring a workload's image into the cache; or into Docker or Podman, for which it gives the reference."""
    return pull(
        Request(workload, site, target, (), allow_floating, force), Listener(on_note), from_docker=from_docker
    )


def open_shell(
    workload: Workload | Source | None = None,
    site: Site | Source | None = None,
    *,
    target: str | None = None,
    job: Job | str | None = None,
    command: Sequence[str] = (),
    allow_floating: bool = False,
    force: bool = False,
    on_note: OnNote = None,
) -> int:
    """Give this terminal to a shell in the workload's container, or beside a `job`. Returns its exit code."""
    request = Request(workload, site, target, (), allow_floating, force)
    return shell(request, Listener(on_note), command, job.id if isinstance(job, Job) else job)


def recorded(name: str, overrides: Sequence[Override] = ()) -> Request:
    """The request that repeats a job."""
    record, _ = records.find(name)
    target = Target(record.scheduler, record.runtime) if not record.damage else None
    return Request(
        record.path(records.WORKLOAD), record.path(records.SITE), target, overrides, allow_floating=True
    )


class _Launch:
    """A request on its way through the checks."""

    def __init__(
        self, request: Request, listener: Listener, *, job_id: str | None = None, interactive: bool = False
    ) -> None:
        if request.site is None and request.target is None:
            request = request._replace(target=detect_target())
            listener.say(f"Using the target {request.target}, as there is no --target or --site.")
        self.request, self.listener = request, listener
        self.site = site_of(request.site)
        self.checked: Checked | None = None
        self._options = (job_id or records.new_id(), interactive)
        self.submission = self._rendered(request.workload, request.overrides)

    def _rendered(self, source: Workload | Source | None, overrides: Sequence[Override] = ()) -> Submission:
        request, (job_id, interactive) = self.request, self._options
        plan, artifact = plan_source(
            source,
            overrides,
            self.site,
            target=request.target,
            job_id=job_id,
            allow_floating=request.allow_floating,
            force=request.force,
            interactive=interactive,
        )
        return Submission(plan, artifact)

    def check(self, *, dry_run: bool) -> Mapping[str, str]:
        """Everything, with the scheduler and the registry asked at the same time. Gives the job's place."""
        submission, plan = self.submission, self.submission.plan
        findings = check_here(plan, force=self.request.force)
        findings.raise_errors()
        self.listener.note(*findings.notes)
        place = Background(lambda: backend_of(plan.target.scheduler).dry_run(submission) if dry_run else {})
        self.pin()
        is_judged = self.checked and self.checked.image.digest
        # What the snapshot could not tell of the image, its own config has now told.
        notes = self.submission.artifact.notes
        self.listener.note(*(note for note in notes if not (is_judged and note.field == "image")))
        return place.result()

    def pin(self) -> None:
        plan, request = self.submission.plan, self.request
        if isinstance(image := plan.workload.image, ImageRef):
            self.checked = check_image(
                plan, image, self.listener, force=request.force, offline=request.offline
            )
            if self.checked.image != image:
                self.submission = self._rendered(replace(plan.workload, image=self.checked.image))

    def provide(self, *, job_may_pull: bool) -> str | None:
        plan = self.submission.plan
        if self.checked is None:
            return None
        # Offline, or where the registry is out of reach from here, a compute node may still get there.
        if job_may_pull and plan.target.scheduler != "local" and not self.checked.is_reachable:
            return cache.lookup(plan, self.checked.image) if cache.uses_files(plan) else None
        return pulling.provide(plan, self.checked, self.listener, job_may_pull=job_may_pull)


def start(request: Request, listener: Listener, *, after: Sequence[str] = (), attached: bool = False) -> Job:
    return starting.just_started(_start(_Launch(request, listener), after, attached))


def _start(launch: _Launch, after: Sequence[str] = (), attached: bool = False) -> Record:
    place = launch.check(dry_run=True)
    plan = launch.submission.plan
    starting.check_queue_limit(plan)
    earlier = starting.to_wait_for(after, plan, launch.listener, may_wait=attached)
    job_pulls = launch.provide(job_may_pull=True) is None and cache.uses_files(plan)
    submission = launch.submission._replace(after=earlier, attached=attached)
    return starting.start(submission, launch.site, place, job_pulls=job_pulls)


def pull(request: Request, listener: Listener, *, from_docker: bool = False) -> CachedImage | ImageRef:
    workload = _read(request)
    if not isinstance(image := workload.image, ImageRef):
        raise fault(f"{image} is a file already.", "There is nothing to pull.")
    # Only what bears on the pull, so that a target's other demands do not stand in the way.
    bare = Workload(workload.name, image, ("true",), blocks=workload.blocks, _origins=workload._origins)
    launch = _Launch(
        request._replace(workload=bare, overrides=(), allow_floating=request.allow_floating or from_docker),
        listener,
    )
    plan = launch.submission.plan
    if from_docker:
        name = str(image).removeprefix("docker.io/").removeprefix("library/")
        return cache.described([pulling.from_docker(plan, image, name, listener)], plan.site)
    if not cache.uses_files(plan) and plan.target.scheduler != "local":
        raise fault(
            f"on {plan.target.name}, each node pulls for itself.", "There is no cache to fill from here."
        )
    launch.pin()
    path = launch.provide(job_may_pull=False)
    assert launch.checked
    if path and not os.path.exists(path):
        raise InputError(
            Problem("the image is in the cache, but this machine does not see it there.", "", path)
        )
    return cache.described([path], plan.site) if path else launch.checked.image


def shell(request: Request, listener: Listener, argv: Sequence[str], job: str | None = None) -> int:
    from ngcflow.launch import shells

    if job is not None:
        return _shell_beside(job, listener, argv)
    workload = shells.as_a_shell(_read(request), argv)
    launch = _Launch(request._replace(workload=workload, overrides=()), listener, interactive=True)
    if launch.submission.plan.target.scheduler == "kubernetes":
        return _shell_in_a_pod(launch, workload, argv)
    launch.check(dry_run=launch.submission.plan.target.scheduler == "local")
    launch.provide(job_may_pull=False)
    return shells.run_script(launch.submission)


def _shell_beside(name: str, listener: Listener, argv: Sequence[str]) -> int:
    from ngcflow.launch import following, shells, watch

    record, index = records.find(name)
    (job,) = watch.observe([record])
    if index is None:
        index = next((copy.index for copy in job.copies if copy.state == "running"), None)
    job = following.only_copy(job, index)
    if job.state != "running":
        raise fault(
            f"job {job.id} is not running: its state is {job.state}.", f"See:  ngcflow status {job.id}"
        )
    if record.scheduler == "kubernetes" or (
        record.scheduler == "local" and record.runtime in ("docker", "podman")
    ):
        return shells.enter(record, job, argv)
    request = recorded(record.id)
    workload = replace(shells.as_a_shell(_read(request), argv), ports=(), secrets=())
    if workload.output and index is not None:
        workload = replace(workload, output=workload.output.bind("NGCFLOW_INDEX", str(index)))
    launch = _Launch(
        request._replace(workload=workload, force=True), listener, job_id=record.id, interactive=True
    )
    return shells.run_script(launch.submission, job)


def _shell_in_a_pod(launch: _Launch, workload: Workload, argv: Sequence[str]) -> int:
    """The pod is a job like any other, so that `status` shows one that a killed ngcflow left."""
    from ngcflow.api.jobs import cancel_job
    from ngcflow.launch import following, shells

    seconds = launch.submission.plan.time or shells.POD_SECONDS
    idle = replace(workload, name=f"{workload.name}-shell", command=("sleep", str(seconds)), time=seconds)
    request = launch.request._replace(workload=idle, site=launch.site, target=Target("kubernetes", "pod"))
    record = _start(_Launch(request, launch.listener))
    try:
        job = following.follow(
            record, None, None, launch.listener, lambda job: job.state == "running" or job.stuck
        )
        if job.state != "running":
            raise fault(f"the pod did not start: {job.reason or job.state}.")
        return shells.enter(record, job, argv)
    finally:
        cancel_job(record.id)


def _read(request: Request) -> Workload:
    if isinstance(request.workload, Workload):
        return request.workload
    findings = Findings()
    workload = read_workload(request.workload, request.overrides, findings)
    findings.raise_errors()
    return workload
