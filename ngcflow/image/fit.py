"""Whether an image runs on a machine, and why."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ngcflow.image import cuda, requirements
from ngcflow.image.cuda import Number
from ngcflow.image.facts import Facts
from ngcflow.image.hardware import DATA_CENTRE, GEFORCE, JETSON, Gpu, Hardware

Verdict = Literal["native", "forward", "minor-version", "incompatible", "unknown"]
PASSING: tuple[Verdict, ...] = ("native", "forward", "minor-version")

# The first CUDA with code for each generation of GPU, and the lowest capability of each major CUDA.
_FIRST_CUDA: dict[Number, Number] = {
    (7, 0): (9, 0),
    (7, 5): (10, 0),
    (8, 0): (11, 0),
    (9, 0): (11, 8),
    (10, 0): (12, 8),
    (11, 0): (13, 0),
    (12, 0): (12, 8),
}
_LOWEST_CAPABILITY: dict[int, Number] = {11: (3, 5), 12: (5, 0), 13: (7, 5)}
# NGC's frameworks also wait for the CUDA that names a GPU, though older code of its generation would run.
_FIRST_CUDA_IN_FRAMEWORKS: dict[Number, Number] = {(8, 6): (11, 1), (8, 9): (11, 8)}


@dataclass(frozen=True)
class Fit:
    """Whether an image runs on the given hardware."""

    verdict: Verdict
    reason: str

    @property
    def passes(self) -> bool:
        return self.verdict in PASSING


NOT_JUDGED = Fit("unknown", "No driver, GPU or CPU architecture was given to judge it by.")


def judge(facts: Facts, platforms: Sequence[str], hardware: Hardware) -> Fit:
    """Judge only what `hardware` gives. `platforms` are such as linux/amd64; none means not known."""
    fits = []
    if hardware.arch:
        fits.append(_processor(platforms, hardware.arch))
    if hardware.gpu:
        fits.append(judge_gpu(facts, hardware.gpu))
    if hardware.driver:
        fits.append(_driver(facts, hardware, hardware.driver))
    if not fits:
        return NOT_JUDGED
    for verdict in ("incompatible", "unknown", "minor-version", "forward"):
        if worst := [fit for fit in fits if fit.verdict == verdict]:
            return Fit(worst[0].verdict, " ".join(dict.fromkeys(fit.reason for fit in worst)))
    unjudged = [] if hardware.driver else ["The driver was not given."]
    return Fit("native", " ".join([*(fit.reason for fit in fits), *unjudged]))


def _dotted(number: Number) -> str:
    return ".".join(map(str, number))


def _processor(platforms: Sequence[str], arch: str) -> Fit:
    built = [platform.split("/")[1] for platform in platforms]
    if not built:
        return Fit("unknown", f"It is not known whether it is built for {arch}.")
    if arch not in built:
        return Fit("incompatible", f"It is built for {' and '.join(built)} processors only, not {arch}.")
    return Fit("native", f"It is built for {arch}.")


def judge_gpu(facts: Facts, gpu: Gpu) -> Fit:
    have = f"{gpu.name} is compute capability {_dotted(gpu.capability)}"
    version = cuda.major_minor(facts.cuda) if facts.cuda else None
    built = [cuda.major_minor(name) for name in facts.gpu_architectures]

    sure, possible = (min(built),) * 2 if built else _lowest_by_release(facts.release)
    possible = max(possible, _LOWEST_CAPABILITY.get(min(version[0], 13), ()) if version else ())
    if gpu.capability < possible:
        return Fit(
            "incompatible",
            f"It needs compute capability {_dotted(possible)}, and {have}: take an older image.",
        )

    if first := cuda_that_it_lacks(facts, gpu):
        return Fit(
            "incompatible", f"{gpu.name} needs CUDA {first}, and it has {facts.cuda}: take a newer image."
        )
    # Code for one capability also runs on the higher ones of its generation. PTX alone is not enough, as
    # libraries such as cuDNN refuse a generation that they do not know.
    if built and not any(one[0] == gpu.capability[0] and one <= gpu.capability for one in built):
        listed = " ".join(facts.gpu_architectures)
        return Fit("incompatible", f"It has code for {listed} only, and {have}: take another release.")
    if not built and not version:
        return Fit("unknown", "Its CUDA version is not known.")
    if gpu.capability < sure or (not built and gpu.capability[0] > max(_FIRST_CUDA)[0]):
        return Fit("unknown", f"{have}, and it is not known whether this release supports that.")
    return Fit("native", f"It supports {gpu.name}.")


def cuda_that_it_lacks(facts: Facts, gpu: Gpu) -> str | None:
    """The first CUDA that supports the GPU, if the image's is older."""
    generation = max((key for key in _FIRST_CUDA if key <= gpu.capability), default=None)
    if not facts.cuda or generation is None:
        return None
    first = _FIRST_CUDA[generation]
    first = _FIRST_CUDA_IN_FRAMEWORKS.get(gpu.capability, first) if facts.release else first
    return _dotted(first) if cuda.major_minor(facts.cuda) < first else None


def _lowest_by_release(release: str | None) -> tuple[Number, Number]:
    """The lowest capability that an NGC month surely supports, and the lowest that it may."""
    if release is None or release < "19.02":
        return (), ()
    if release >= "25.01":
        return (7, 5), (7, 5)
    # Pascal was dropped at some time in 2024.
    return ((7, 0) if release >= "24.01" else (6, 0)), (6, 0)


def _driver(facts: Facts, hardware: Hardware, driver: str) -> Fit:
    if not facts.cuda:
        return Fit("unknown", "Its CUDA version is not known.")
    version, branch = cuda.major_minor(facts.cuda), cuda.number(driver)[0]
    needed = cuda.number(facts.driver)[0] if facts.driver else cuda.branch_of(version)
    holds = f"CUDA {_dotted(version)}"
    if needed is None:
        if version > cuda.newest_cuda(branch)[0]:
            return Fit("unknown", f"It is not known which driver its {holds} needs.")
        needed = branch
    if branch < needed and hardware.gpu and hardware.gpu.line == JETSON:
        return Fit("unknown", "Jetson's drivers follow JetPack: take the igpu or l4t image for yours.")
    if not all(requirements.can_hold(requirement, hardware) for requirement in facts.requirements):
        refuses = f"The container toolkit refuses to start it on {hardware._replace(arch=None)}"
        return Fit("incompatible", f"{refuses}: upgrade to driver {needed}, or take an older image.")
    # NGC's entrypoint, too, compares only the branch.
    if branch >= needed:
        return Fit("native", f"Driver {driver} runs its {holds}.")

    older = f"Its {holds} came with driver {needed}, newer than {driver}"
    line = hardware.gpu.line if hardware.gpu else None
    forward = False if line == GEFORCE else cuda.runs_forward(version, branch)
    if forward and line in (DATA_CENTRE, None):
        caveat = "" if line else ", which needs a data-centre GPU"
        return Fit("forward", f"{older}. It runs in forward compatibility mode{caveat}.")
    floor = cuda.MINOR_FLOOR.get(version[0])
    # A bare branch stands for its newest driver.
    if floor and (*cuda.number(driver), 999) >= cuda.number(floor):
        limit = "PTX cannot be compiled at run time, and newer driver features are missing"
        return Fit("minor-version", f"{older}. It runs in minor-version compatibility mode: {limit}.")
    if forward is not False:
        what = f"branch {branch}" if forward is None else "this workstation GPU"
        return Fit("unknown", f"{older}, and it is not known whether forward compatibility takes {what}.")
    why = (
        "GeForce cards have no forward compatibility"
        if line == GEFORCE
        else f"forward compatibility does not take branch {branch}"
    )
    return Fit(
        "incompatible", f"{older}, and {why}: upgrade to driver {floor or needed}, or take an older image."
    )
