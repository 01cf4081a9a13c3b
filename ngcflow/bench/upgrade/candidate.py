"""Which image is tried: the newest of the workload's own variant that fits where its jobs run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ngcflow.bench.upgrade.results import UpgradeOptions
from ngcflow.catalog.lookups import Lookups
from ngcflow.errors import InputError, fault
from ngcflow.images.hardware import Hardware
from ngcflow.images.reference import ImageRef, is_floating
from ngcflow.images.tags import classify
from ngcflow.jobs.images.check import hardware_for
from ngcflow.jobs.listener import Listener
from ngcflow.pinning.ranges import limit_of
from ngcflow.pinning.rewrite.newer_tags import NewestImage, TagOrder
from ngcflow.workload.findings import Findings
from ngcflow.workload.overrides import Override
from ngcflow.workload.paths import JobPath
from ngcflow.workload.plan import Plan
from ngcflow.workload.workload import read_workload


def image_named(text: str) -> ImageRef | JobPath:
    findings = Findings()
    workload = read_workload(None, [Override("image", text, "--to")], findings)
    findings.raise_errors()
    return workload.image


def newest_image(
    plans: Sequence[Plan], options: UpgradeOptions, listener: Listener, *, offline: bool
) -> NewestImage:
    """It has no digest. `plans` are those of the sweep's points, which may ask for different GPUs."""
    image = _versioned(plans[0].workload.image, options.tag)
    # An hour-old list of tags would be a poor reason to measure the wrong image.
    lookups = Lookups(offline=offline, refresh=not offline, mirrors=plans[0].site.mirrors)
    order = TagOrder(lookups.repository(image), {image.tag or ""})
    limit = limit_of(options.version, options.level)
    by_tag = {}
    for hardware in _all_hardware(plans):
        newest = order.newest(image, hardware, limit, list(options.ranges))
        listener.note(*lookups.notes)
        if not newest.image:
            return newest
        by_tag[newest.image.tag or ""] = newest
    oldest = classify(lookups.repository(image).original.repository, by_tag)[-1]
    return by_tag[oldest.name]


def _versioned(image: ImageRef | JobPath, commented_tag: str | None) -> ImageRef:
    if not isinstance(image, ImageRef):
        raise _no_newer(f"the image {image} is a file")
    tag = image.tag or commented_tag
    if not tag:
        raise _no_newer(f"the image {image.name} has a digest and no tag")
    if is_floating(tag) or classify("", [tag])[0].version is None:
        raise _no_newer(f'the tag "{tag}" is not a version')
    return replace(image, tag=tag, digest=None)


def _no_newer(reason: str) -> InputError:
    return fault(f"{reason}, so it is not known which images are newer.", "Name the one to try:  --to IMAGE")


def _all_hardware(plans: Sequence[Plan]) -> list[Hardware]:
    # Asking this machine for its GPUs may take seconds.
    found_here = {}
    hardware = []
    for plan in plans:
        if plan.gpus not in found_here:
            found_here[plan.gpus] = plan.scheduler.control.hardware(plan)
        hardware += hardware_for(plan, found_here[plan.gpus])
    return list(dict.fromkeys(hardware)) or [Hardware()]
