"""Why an image was chosen, or why none was."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ngcflow.catalog import candidates
from ngcflow.catalog.repository import Repository
from ngcflow.catalog.resolver import Resolution
from ngcflow.catalog.results import ImageInfo
from ngcflow.errors import Inconclusive, NgcflowError, NoFit, NotFound, Problem, Unreachable
from ngcflow.images.hardware import Hardware
from ngcflow.images.reference import ImageRef


def with_nearest(error: NgcflowError, image: ImageRef, source: Repository) -> NgcflowError:
    """The error for an image that could not be read, with the tags that may have been meant."""
    if image.digest or not image.tag:
        return error
    problem = error.problems[0]
    if isinstance(error, Unreachable):
        if not source.snapshot or not source.snapshot.lacks_for_good(image.tag):
            message = f"{problem.message} There is no offline data for {image}."
            return Unreachable(replace(problem, message=message))
        as_of = source.snapshot.as_of
        problem = Problem(f"{image.name} had no tag {image.tag} on {as_of}, by the built-in snapshot.")
    remedy = f"See its tags with:  ngcflow tags {image.name}"
    with suppress(Unreachable):
        _, tags = source.classified()
        near = candidates.nearest(image.tag, tags)
        if near:
            remedy = f"The nearest are: {', '.join(near)}"
    return NotFound(replace(problem, remedy=remedy))


def no_fit(image: ImageRef, hardware: Hardware, resolution: Resolution, version: str | None) -> NgcflowError:
    """The error for a search that passed over every tag."""
    searched = str(image)
    if version:
        searched += f" in the range {version}"
    fits = resolution.passed_over
    for tag, fit in fits.items():
        if fit.passes:
            message = f"no release of {searched} has the fit that --fit asks for on {hardware}."
            return NoFit(Problem(message, f"{tag} runs as {fit.verdict}: leave out --fit."))
    for tag, fit in fits.items():
        if fit.verdict == "unknown":
            message = f"it is not known whether any release of {searched} runs on {hardware}."
            return Inconclusive(Problem(message, f"{tag} is the newest that may. {fit.reason}"))
    newest, *older = fits
    reasons = [f"{tag}: {fits[tag].reason}" for tag in [newest, *older[-1:]]]
    return NoFit(Problem(f"no release of {searched} runs on {hardware}.", "\n".join(reasons)))


def notes_on(info: ImageInfo, resolution: Resolution) -> list[Problem]:
    """Why newer tags were passed over, and which compatibility mode the chosen one needs."""
    notes = []
    if resolution.passed_over:
        tag, fit = list(resolution.passed_over.items())[-1]
        notes.append(Problem(f"{tag} and later were passed over ({fit.verdict}).", _by_sentence(fit.reason)))
    if info.fit.passes and info.fit.verdict != "native":
        remedy = "No native one was found."
        if info.newest_native:
            remedy = f"The newest native one is {info.newest_native}, which --fit native selects."
        message = f"{info.image.tag} fits as {info.fit.verdict}."
        notes.append(Problem(message, f"{_by_sentence(info.fit.reason)}\n{remedy}"))
    return notes


def no_driver(hardware: Hardware) -> Problem:
    """The note for a site without a driver, whose user may take it that everything was judged."""
    message = "the site names no driver, gpu or arch, so no fit was judged."
    if any(hardware):
        message = "the site names no driver, so the driver was not checked."
    return Problem(message, "The image may need a newer driver. Add `driver` to the site, or pass --driver.")


def _by_sentence(reason: str) -> str:
    return reason.replace(". ", ".\n")
