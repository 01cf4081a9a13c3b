"""The command `pull`."""

from __future__ import annotations

import os

from ngcflow.errors import InputError, Problem, fault
from ngcflow.images.reference import ImageRef
from ngcflow.jobs.images import cache, pulling
from ngcflow.jobs.images.cache import CachedImage
from ngcflow.jobs.images.check import check_image
from ngcflow.jobs.listener import Listener, OnNote
from ngcflow.jobs.request import Request
from ngcflow.jobs.submission import Submission, plan_request
from ngcflow.runtimes import runtime_named
from ngcflow.workload.plan import Plan
from ngcflow.workload.site import Site
from ngcflow.workload.workload import Source, Workload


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
    request = Request(workload, site, target, (), allow_floating, force)
    return pull_request(request, Listener(on_note), from_docker=from_docker)


def pull_request(
    request: Request, listener: Listener, *, from_docker: bool = False
) -> CachedImage | ImageRef:
    workload = request.read()
    image = workload.image
    if not isinstance(image, ImageRef):
        raise fault(f"{image} is a file already.", "There is nothing to pull.")
    # Only what bears on the pull, so that a target's other demands do not stand in the way.
    bare = Workload(workload.name, image, ("true",), blocks=workload.blocks, _origins=workload._origins)
    request = request.with_workload(bare)._replace(allow_floating=request.allow_floating or from_docker)
    submission = plan_request(request, listener)
    if not submission.plan.has_container:
        raise fault("the target host uses no image.", "There is nothing to pull.")
    if from_docker:
        return _from_docker(submission.plan, image, listener)
    return _from_its_registry(submission, listener)


def _from_docker(plan: Plan, image: ImageRef, listener: Listener) -> CachedImage:
    name = str(image).removeprefix("docker.io/").removeprefix("library/")
    if not cache.uses_files(plan):
        remedy = "Choose a target with Apptainer, Enroot or Pyxis."
        raise fault(f"{plan.target.name} has no image cache.", remedy)
    if runtime_named("docker").engine.digests_of(image) is None:
        raise fault(f"Docker has no image {name} on this machine.", "See what it has with:  docker images")
    return cache.described([pulling.convert_from_docker(plan, name, listener)], plan.site)


def _from_its_registry(submission: Submission, listener: Listener) -> CachedImage | ImageRef:
    plan = submission.plan
    if not cache.uses_files(plan) and not plan.scheduler.is_local:
        raise fault(
            f"on {plan.target.name}, each node pulls for itself.", "There is no cache to fill from here."
        )
    checked = check_image(submission, listener, starting=False)
    assert checked
    pinned = submission.with_image(checked.image).plan
    path = pulling.provide(pinned, checked, listener, may_be_later=False).path
    if not path:
        return checked.image
    if not os.path.exists(path):
        message = "the image is in the cache, but this machine does not see it there."
        raise InputError(Problem(message, source=path))
    return cache.described([path], plan.site)
