"""Whether the image's registry answers, and takes the user's login."""

from __future__ import annotations

import os

from ngcflow.catalog.repository import Repository
from ngcflow.catalog.sources import Sources
from ngcflow.errors import NgcflowError, NotFound, Unreachable
from ngcflow.images.reference import NGC, ImageRef
from ngcflow.site.doctor.verdicts import CheckVerdict, Verdicts, from_error, or_passed, skipped, warned
from ngcflow.workload.plan import Plan


def pulls_here(plan: Plan) -> bool:
    return plan.scheduler.is_local or plan.site.settings.get("pull_on") == "login"


def check_registry(plan: Plan, *, is_users_image: bool, offline: bool) -> Verdicts:
    """Ask for one manifest, and never take it from the cache."""
    image = plan.image
    sources = Sources(offline=offline)
    if not plan.has_container or not isinstance(image, ImageRef):
        return []
    if sources.offline:
        return [skipped("ngcflow is offline")]
    try:
        repository = Repository(image, sources, plan.site.mirrors)
        repository.digest(image.digest or image.tag or "latest")
    except NgcflowError as error:
        return [_verdict_on_error(error, plan, image, is_users_image)]

    remedy = "The key may have expired: log in again with a new one."
    refusals = [warned(note.message.rstrip("."), remedy) for note in repository.notes]
    how = "without a login" if repository.was_anonymous else "and accepts your login"
    return or_passed(refusals, f"{_registry_name(image)} answers, {how}")


def _registry_name(image: ImageRef) -> str:
    if image.registry == NGC and os.environ.get("NGCFLOW_REGISTRY_URL", "").strip():
        return f"the mirror of {NGC}"
    return image.registry


def _verdict_on_error(error: NgcflowError, plan: Plan, image: ImageRef, is_users_image: bool) -> CheckVerdict:
    if isinstance(error, Unreachable):
        if pulls_here(plan):
            return from_error(error)
        verdict = from_error(error, "warn")
        hint = ", which --on-node tries"
        remedy = f"{verdict.remedy} The nodes may still reach it{hint}."
        return verdict._replace(remedy=remedy, on_node_hint=hint)
    if isinstance(error, NotFound):
        if is_users_image:
            return from_error(error)
        summary = f"{_registry_name(image)} answers, but lacks doctor's own {image}"
        return warned(summary, "For --on-node, name any image that it has with --image.")
    if plan.scheduler.control.has_own_login(plan):
        return from_error(error, "warn")
    return from_error(error)
