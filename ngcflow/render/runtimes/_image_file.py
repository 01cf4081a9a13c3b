"""The image as one file, pulled once into a cache."""

from __future__ import annotations

from ngcflow.image.reference import ImageRef
from ngcflow.render import shell, templates
from ngcflow.render.job import Job
from ngcflow.render.shell import Expr, concat

_OWN_CACHE = Expr("${XDG_CACHE_HOME:-$HOME/.cache}/ngcflow/images")
_PARTIAL = Expr("$partial/image")


def sif(job: Job) -> list[str]:
    """Statements that set $image to a SIF."""
    image = job.workload.image
    if not isinstance(image, ImageRef):
        return _local(job)
    plain = ["--no-https"] if image.on_loopback else []
    pull = shell.join(["apptainer", "pull", *plain, _PARTIAL, image.spellings["apptainer"]])
    return _cached(job, image, ".sif", pull)


def sqsh(job: Job) -> list[str]:
    """Statements that set $image to a squashfs file."""
    image = job.workload.image
    if not isinstance(image, ImageRef):
        return _local(job)
    pull = shell.join(["enroot", "import", "--output", _PARTIAL, f"docker://{image.spellings['enroot']}"])
    return _cached(job, image, ".sqsh", "ENROOT_ALLOW_HTTP=y " * image.on_loopback + pull)


def cache_key(image: ImageRef) -> str:
    """A file name that no other image has: a host cannot hold `_`, and no part holds `+`."""
    version = image.digest.replace(":", "=") if image.digest else image.tag or "latest"
    host = image.registry.replace(":", "_").strip("[").replace("]", "_")
    key = "+".join([host, *image.repository.split("/"), version])
    if len(key) <= 200:
        return key
    from hashlib import sha256

    return f"{key[:130]}+{sha256(key.encode()).hexdigest()}"


def _local(job: Job) -> list[str]:
    job.script.share("image")
    return [shell.assignment("image", concat(job.plan.image_file or ""))]


def _cached(job: Job, image: ImageRef, suffix: str, pull: str) -> list[str]:
    job.script.share("image")
    cache = job.plan.image_cache
    path = concat(cache or _OWN_CACHE, f"/{cache_key(image)}+", Expr("$(uname -m)"), suffix)
    if image.floating:
        message = f'the cache keeps the first "{image.tag}" that is pulled.'
        job.findings.note("image", message, f"To get a newer one, delete its {suffix} file.")
    return [
        "# The image is pulled once, and kept.",
        shell.assignment("image", path),
        *(templates.lines("shared_cache", own=shell.quote(_OWN_CACHE)) if cache else []),
        *templates.lines("fetch", pull=pull),
    ]
