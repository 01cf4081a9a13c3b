"""Whether a Plan's image exists and fits, and which digest its tag has now."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ngcflow.catalog.explanations import with_nearest
from ngcflow.catalog.repository import Repository
from ngcflow.catalog.sources import Sources
from ngcflow.errors import NgcflowError, NotFound, Problem, ServiceError, Unreachable
from ngcflow.images.hardware import Hardware
from ngcflow.images.offline_fit import Known, look_up
from ngcflow.images.reference import DOCKER_HUB, NGC, ImageRef
from ngcflow.images.releases import with_product
from ngcflow.jobs.images import cache
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.submission import Submission
from ngcflow.processes import Background
from ngcflow.workload.findings import Findings
from ngcflow.workload.fit_check import fit_of, hardware_of, report_fit
from ngcflow.workload.plan import Plan


class CheckedImage(NamedTuple):
    image: ImageRef
    is_public: bool = False
    """The registry has just shown it without a login."""
    is_here: bool = False
    """The local engine is known to have it."""
    is_reachable: bool = True
    is_current: bool = False
    """The digest is what the registry has under the tag."""
    is_listed: bool = False
    """The registry, or the cache of its answers, has the digest."""
    is_own_build: bool = False
    """It came from no registry, so its name says nothing of what it holds."""
    is_judged: bool = False
    """Its fit has been told, which replaces what rendering said of that."""


def check_image(submission: Submission, listener: Listener, *, starting: bool) -> CheckedImage | None:
    """None if it names no registry. Unless a job is `starting`, this machine's GPUs do not count."""
    plan, request = submission.plan, submission.request
    image = plan.image
    if not plan.has_container or not isinstance(image, ImageRef):
        return None
    # nvidia-smi may take seconds to start, so it is asked while the registry is.
    hardware_here = Background(lambda: submission.control.hardware(plan) if starting else [])
    sources = Sources(offline=request.offline, impatient=True)
    repository = Repository(image, sources, plan.site.mirrors)
    checked = _find(submission, image, repository, sources, listener)
    is_judged = _check_fit(submission, checked, repository, hardware_here.result(), listener)
    if checked.is_listed:
        listener.note(*repository.notes)
    return checked._replace(is_judged=is_judged)


def digests_here(plan: Plan, image: ImageRef) -> list[str] | None:
    """What the job's engine has pulled the image as: nothing for a build, and None if it lacks the image."""
    if not (plan.scheduler.is_local and plan.runtime and plan.runtime.has_engine):
        return None
    return plan.runtime.engine.digests_of(image)


def _find(
    submission: Submission, image: ImageRef, repository: Repository, sources: Sources, listener: Listener
) -> CheckedImage:
    plan = submission.plan
    if cache.came_from_docker(plan, image):
        return CheckedImage(image, is_own_build=True)
    digests = digests_here(plan, image)
    local_copy = None
    if digests is not None:
        local_copy = CheckedImage(image, is_here=True, is_own_build=not digests)
    # A name without a registry may be a build of one's own, about which Docker Hub should hear nothing.
    if local_copy and image.registry in (DOCKER_HUB, "localhost"):
        return local_copy

    try:
        pinned = _pinned(image, repository)
    except (NotFound, ServiceError) as error:
        reason = error.problems[0].message
        if local_copy:
            listener.note(Problem(f"{reason} The image that {plan.target.runtime} has is used."))
            return local_copy
        if isinstance(error, NotFound):
            raise with_nearest(error, image, repository) from None
        return _unchecked(submission, image, error, listener)

    if local_copy and local_copy.is_own_build and not image.digest:
        listener.note(Problem(f"{image} was built here, and that build is used in place of the registry's."))
        return local_copy
    return CheckedImage(
        pinned,
        is_public=repository.was_anonymous,
        is_here=f"{pinned.name}@{pinned.digest}" in (digests or ()),
        is_reachable=not sources.fell_back,
        is_current=not sources.fell_back and not image.digest,
        is_listed=True,
    )


def _pinned(image: ImageRef, repository: Repository) -> ImageRef:
    # NVIDIA's own tags hold still for the cache's hour. Anybody else's may have been pushed a minute ago.
    is_steady = image.registry == NGC and image.repository.startswith("nvidia/") and not image.floating
    digest = repository.digest(image.digest or image.tag or "", cached=is_steady or bool(image.digest))
    return replace(image, digest=digest)


def _unchecked(
    submission: Submission, image: ImageRef, error: ServiceError, listener: Listener
) -> CheckedImage:
    """A registry's refusal stops the job, unless the cluster has a login that this machine lacks."""
    may_be_pulled = submission.request.force or submission.control.has_own_login(submission.plan)
    if not isinstance(error, Unreachable) and not may_be_pulled:
        nothing_started = Problem("Nothing was started.", "If the nodes can pull it:  --force")
        raise type(error)(*error.problems, nothing_started) from None
    part = "digest" if image.digest else "tag"
    listener.note(
        Problem(
            f"{error.problems[0].message} The image is not checked, and is identified only by its {part}."
        )
    )
    return CheckedImage(image, is_reachable=False)


def _check_fit(
    submission: Submission,
    checked: CheckedImage,
    repository: Repository,
    hardware_here: list[Hardware],
    listener: Listener,
) -> bool:
    """By the image's config, or else by its name. Returns whether there was anything to judge by."""
    plan = submission.plan
    image = replace(repository.original, tag=checked.image.tag, digest=checked.image.digest)
    hardware = hardware_for(plan, hardware_here)
    if not hardware or checked.is_own_build:
        return False
    known = None
    if checked.is_listed:
        try:
            described = repository.describe(image.digest or "", hardware[0].arch).value
            known = Known(described.platforms, with_product(image, described.facts))
        except NgcflowError as error:
            listener.note(Problem(f"{error.problems[0].message} The image's config is not checked."))
    # Rendering has judged the name by the site, but not by this machine.
    if known is None and hardware_here:
        known = look_up(image, hardware[0].arch)
    if known is None:
        return False

    if image.tag:
        image = replace(image, digest=None)
    findings = Findings()
    fit = fit_of(plan, known, hardware)
    report_fit(plan, image, fit, findings, force=submission.request.force, starting=True)
    findings.raise_errors()
    listener.note(*findings.notes)
    return True


def hardware_for(plan: Plan, hardware_here: list[Hardware]) -> list[Hardware]:
    """What was found on this machine wins over what the site says."""
    stated = hardware_of(plan, Findings())
    if hardware_here:
        return [Hardware(one.driver, one.gpu or stated.gpu, one.arch or stated.arch) for one in hardware_here]
    if any(stated):
        return [stated]
    return []
