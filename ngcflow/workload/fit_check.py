"""Whether a Plan's image runs on its site, as far as the built-in snapshot knows."""

from __future__ import annotations

from contextlib import suppress

from ngcflow.errors import InputError
from ngcflow.image import snapshot
from ngcflow.image.hardware import Hardware, describe, parse_gpu
from ngcflow.image.offline_fit import judge_offline
from ngcflow.image.policy import resolve_command
from ngcflow.image.reference import NGC, ImageRef
from ngcflow.workload.findings import Findings
from ngcflow.workload.plan import Plan


def check_fit(plan: Plan, findings: Findings, *, force: bool) -> None:
    """Never from the cache, so that the same input gives the same answer on every machine."""
    image, hardware = plan.workload.image, hardware_of(plan, findings)
    if not isinstance(image, ImageRef) or image.registry != NGC or not any(hardware):
        return
    record, tag = snapshot.of(image), image.tag or ""
    entry = record.entry(tag, hardware.arch) if record else None
    if record and entry is None and record.lacks_for_good(tag):
        message = f"{image.name} had no tag {tag} on {record.as_of}, by the built-in snapshot."
        findings.note("image", message, f"See its tags with:  ngcflow tags {image.name}")
        return
    if not image.digest and (not image.tag or image.floating):
        return
    fit = judge_offline(image, hardware)
    flags = f" --site {plan.site.name}" if plan.site.name else ""
    if fit.verdict == "incompatible" and not force:
        better = f"Find the newest that does:  {resolve_command(image, plan.site.name)}"
        remedy = f"{fit.reason}\n{better}\nOr render it anyway:  --force"
        findings.refusal("image", f"{image} does not run on this site.", remedy)
    elif fit.verdict == "incompatible":
        findings.note("image", f"{image} is incompatible with this site.", fit.reason)
    elif fit.verdict == "unknown":
        remedy = f"Ask the registry:  ngcflow inspect {image}{flags}"
        findings.note("image", f"it is not known whether {image} runs on this site. {fit.reason}", remedy)
    elif fit.verdict != "native":
        remedy = fit.reason
        if fit.verdict == "forward" and plan.target.runtime == "apptainer":
            remedy += "\nThe image may need to write for that:  apptainer: {options: [--writable-tmpfs]}"
        findings.note("image", f"{image} fits this site as {fit.verdict}.", remedy)


def hardware_of(plan: Plan, findings: Findings) -> Hardware:
    settings = plan.site.settings
    driver, gpu = (None, None) if plan.gpus.number == 0 else (settings.get("driver"), settings.get("gpu"))
    if plan.gpus.model:
        # A GRES type is the site's own word, and need not be a model's name.
        with suppress(InputError):
            gpu = parse_gpu(plan.gpus.model) and plan.gpus.model
    try:
        return describe(driver, gpu, settings.get("arch"))
    except InputError as error:
        findings.note("gpu", f"gpu: {error.problems[0].message} It is not judged.", error.problems[0].remedy)
        return describe(driver, None, settings.get("arch"))
