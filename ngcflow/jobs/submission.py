"""A request that has been planned and rendered, on its way to the scheduler."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from ngcflow.errors import Problem
from ngcflow.images.reference import ImageRef
from ngcflow.jobs import records
from ngcflow.jobs.default_target import detect_target
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.request import Request
from ngcflow.render.artifact import Artifact
from ngcflow.render.rendering import plan_source
from ngcflow.workload.hardware import site_of
from ngcflow.workload.plan import Plan
from ngcflow.workload.site import Site, site_names
from ngcflow.workload.workload import Workload

if TYPE_CHECKING:
    from ngcflow.schedulers.common.control import Control


@dataclass(frozen=True)
class Submission:
    """Each change renders it again, so the artifact is always what `render` prints for these inputs."""

    request: Request
    site: Site
    """The request's, without what the scheduler has filled in."""
    job_id: str
    plan: Plan
    artifact: Artifact
    found: Mapping[str, Any] = field(default_factory=dict)
    """The fields of the site that the scheduler has filled in."""

    @property
    def is_lasting(self) -> bool:
        """It is rendered without its id, so that each version of a service has the same name."""
        return self.plan.job_id is None

    @property
    def control(self) -> Control:
        return self.plan.scheduler.control

    def with_found(self, found: Mapping[str, Any]) -> Submission:
        if found == self.found:
            return self
        return self._rendered_with(self.plan.workload, found)

    def with_workload(self, workload: Workload) -> Submission:
        return self._rendered_with(workload, self.found)

    def with_image(self, image: ImageRef) -> Submission:
        """The workload keeps its own name for what a mirror serves, so a repeat can go to another site."""
        own = self.plan.workload.image
        if isinstance(own, ImageRef) and self.site.mirrors.mirrored(own).name == image.name:
            image = replace(own, tag=image.tag, digest=image.digest)
        if image == own:
            return self
        return self.with_workload(replace(self.plan.workload, image=image))

    def _rendered_with(self, workload: Workload, found: Mapping[str, Any]) -> Submission:
        request = self.request.with_workload(workload)
        return _rendered(request, self.site, found, self.job_id, self.plan.interactive, self.is_lasting)


def plan_request(
    request: Request,
    listener: Listener,
    *,
    job_id: str | None = None,
    interactive: bool = False,
    lasting: bool = False,
) -> Submission:
    """Raises InputError with every fault that `render` would find."""
    if isinstance(request.workload, Workload):
        request = request.with_workload(request.read())
    if request.site is None and request.target is None:
        request = request._replace(target=detect_target())
        _say_which_target(request, listener)
    return _rendered(request, site_of(request.site), {}, job_id or records.new_id(), interactive, lasting)


def _rendered(
    request: Request, site: Site, found: Mapping[str, Any], job_id: str, interactive: bool, lasting: bool
) -> Submission:
    plan, artifact = plan_source(
        request.workload,
        request.overrides,
        site.filled_with(found),
        target=request.target,
        job_id=None if lasting else job_id,
        allow_floating=request.allow_floating,
        force=request.force,
        interactive=interactive,
    )
    return Submission(request, site, job_id, plan, artifact, found)


def _say_which_target(request: Request, listener: Listener) -> None:
    listener.say(f"Using the target {request.target}, as there is no --target or --site.")
    names = site_names(built_in=False)
    if names:
        remedy = f"Add --site {names[0]}, or make it the default:  export NGCFLOW_SITE={names[0]}"
        listener.note(Problem(f"no site is used, though you have saved {', '.join(names)}.", remedy))
