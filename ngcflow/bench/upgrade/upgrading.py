"""The part of an upgrade that is done where the workload's file is, before and after the trial."""

from __future__ import annotations

import os
from dataclasses import replace

from ngcflow.bench import sweep
from ngcflow.bench.measuring import require_threshold
from ngcflow.bench.sweeping import require_at_once
from ngcflow.bench.upgrade.candidate import image_named
from ngcflow.bench.upgrade.results import Upgrade, UpgradeOptions
from ngcflow.bench.upgrade.workload_file import WorkloadFile
from ngcflow.errors import InputError, Problem, fault
from ngcflow.images.parse import parse
from ngcflow.images.reference import ImageRef
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.request import Request
from ngcflow.pinning.policy import load_policy
from ngcflow.pinning.ranges import limit_of
from ngcflow.workload.hardware import site_of
from ngcflow.workload.plan import slug
from ngcflow.workload.sweeps import full_value
from ngcflow.workload.workload import Workload


class UpgradeRequest:
    """All that can be refused here is refused at once, and not after hours of runs."""

    def __init__(
        self,
        request: Request,
        options: UpgradeOptions,
        listener: Listener,
        *,
        to: str | None,
        write: bool,
        output: str | os.PathLike[str] | None,
    ) -> None:
        _check_options(options, to)
        self._file = _file_of(request)
        workload = _with_its_code_frozen(request.read(), request, listener)
        if any("image" in variant.settings for variant in sweep.variants(workload)):
            remedy = "Take it out of the sweep, and name the image to try with --to."
            raise fault("the workload sweeps image, which an upgrade does itself.", remedy)
        candidate = _candidate(to, workload)
        self._writes = write
        if write:
            self._require_writable(workload, candidate)
        if isinstance(workload.image, ImageRef):
            options = self._with_what_the_project_says(options, workload.image, request)
        self.arguments = {
            "request": request.with_workload(workload),
            "candidate": candidate,
            "terms": options,
            "output": os.fspath(output or f"{slug(workload.name)}.upgrade.bench.json"),
        }
        """Those of the trial."""

    @property
    def has_a_file(self) -> bool:
        return self._file is not None

    def finish(self, upgrade: Upgrade) -> Upgrade:
        """Moves the pin, if that was asked for and the new image has passed."""
        if not self._writes or not upgrade.is_accepted:
            return upgrade
        assert self._file
        assert upgrade.new_image
        try:
            self._file.write(parse(upgrade.new_image))
        except InputError as error:
            passed = f"The new image passed, with the workload as it was:  {upgrade.new_image}"
            raise InputError(*error.problems, Problem(passed)) from None
        return replace(upgrade, written=(self._file.path,))

    def _require_writable(self, workload: Workload, candidate: str | None) -> None:
        if self._file is None:
            remedy = "Put the image in a workload's file. For a recipe:  ngcflow init NAME"
            raise fault("--write changes a workload's file, and this image comes from none.", remedy)
        images = [workload.image]
        if candidate:
            images.append(image_named(candidate))
        if not all(isinstance(image, ImageRef) for image in images):
            raise fault("--write moves a tag or a digest, and not an image file.", "Leave out --write.")
        self._file.require_writable()
        old, new = images[0], images[-1]
        assert isinstance(old, ImageRef)
        assert isinstance(new, ImageRef)
        if candidate and not new.tag and self._file.commented_tag(old):
            # From the old tag, `pin --refresh` would bring the old image back.
            message = "--to has no tag, so the comment beside the image would keep the old one."
            raise fault(message, "Give both:  --to TAG@sha256:…")

    def _with_what_the_project_says(
        self, options: UpgradeOptions, image: ImageRef, request: Request
    ) -> UpgradeOptions:
        place = "."
        if self._file:
            place = self._file.path
            options = options._replace(tag=self._file.commented_tag(image))
        policy = load_policy([place], None, include=[], registries=[], exclude=[])
        policy = policy.with_mirrors(site_of(request.site).mirrors)
        return options._replace(ranges=policy.ranges_of(str(image)))


def _check_options(options: UpgradeOptions, to: str | None) -> None:
    require_threshold(options.threshold)
    require_at_once(options.at_once)
    limit_of(options.version, options.level)
    if to is not None and (options.version or options.level != "major"):
        raise fault("--to names the image, so --version and --level have no say.", "Give one or the other.")


def _file_of(request: Request) -> WorkloadFile | None:
    """None unless the image comes from a file that can be read."""
    source = request.workload
    if not isinstance(source, str | os.PathLike) or source == "-" or not os.path.isfile(source):
        return None
    if any(change.key == "image" for change in request.overrides):
        return None
    try:
        return WorkloadFile(os.fspath(source))
    except OSError:
        return None  # Reading the workload reports it.


def _with_its_code_frozen(workload: Workload, request: Request, listener: Listener) -> Workload:
    """An edit between two runs would pass for a difference between the images."""
    if not workload.live or any(change.key == "live" for change in request.overrides):
        return workload
    message = "the code is frozen despite live: true, so that both images run the same."
    listener.note(Problem(message, "To run the folder as it is:  --live"))
    return replace(workload, live=None)


def _candidate(to: str | None, workload: Workload) -> str | None:
    """With the workload's own repository before a bare tag or a bare digest."""
    if to is None:
        return None
    if not to.strip():
        raise fault("--to is empty.", "Give a tag or an image.")
    if isinstance(workload.image, ImageRef) and to.removeprefix("@").startswith("sha256:"):
        to = f"{workload.image.name}@{to.removeprefix('@')}"
    to = full_value("image", to, workload)
    image_named(to)
    return to
