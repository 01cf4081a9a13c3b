"""The statements that bring an image into the cache as one file, and a script that does only that."""

from __future__ import annotations

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from ngcflow.images.reference import NGC, ImageRef
from ngcflow.render import shell, site_setup, templates
from ngcflow.render.context import JobContext, SchedulerTraits, runtime_of
from ngcflow.render.environment import Rendezvous
from ngcflow.render.script import indented, paragraphs
from ngcflow.render.shell import Expr, concat
from ngcflow.runtimes.common.render import ImageFileRenderer
from ngcflow.streaming.command import FAILED
from ngcflow.workload.findings import Findings
from ngcflow.workload.plan import Plan

NO_TOOL = 126
"""The exit code of the pull script where the runtime's program is not on the PATH."""
MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
"""For each architecture of a registry, what `uname -m` prints."""

_OWN_CACHE = Expr("${XDG_CACHE_HOME:-$HOME/.cache}/ngcflow/images")
_PARTIAL = Expr("$partial/image")
_LONGEST_KEY = 200
_READ_LOGIN = (
    "    # shellcheck disable=SC1090 # the registry's login, for the pull alone\n"
    '    [[ ! -f $login ]] || . "$login"'
)


class Fetch(NamedTuple):
    """How a pull differs from a job's own."""

    machine: str | None = None
    """As `uname -m` prints it on the nodes, when that may not be this machine's."""
    public: bool = False
    """The image needs no login, so others may read the file."""
    from_docker: str | None = None
    """The name of an image in the local Docker daemon, which replaces the entry."""
    stream: Sequence[str] = ()
    """The command that streams the image, which is tried before the runtime's own program."""


def tool_of(plan: Plan) -> str:
    """The program that pulls the image."""
    program = runtime_of(plan).program
    assert program
    return program


def suffix_of(plan: Plan) -> str:
    """Only for a runtime that runs an image from one file."""
    suffix = runtime_of(plan).image_suffix
    assert suffix
    return suffix


def machine_of(plan: Plan) -> str | None:
    """What `uname -m` prints on the site's nodes, if the site says."""
    arch: str | None = plan.site.settings.get("arch")
    if arch is None:
        return None
    return MACHINES.get(arch, arch)


def cache_key(image: ImageRef) -> str:
    """A file name that no other image has: a host cannot hold `_`, and no part holds `+`."""
    version = image.tag or "latest"
    if image.digest:
        version = image.digest.replace(":", "=")
    host = image.registry.replace(":", "_").strip("[").replace("]", "_")
    key = "+".join([host, *image.repository.split("/"), version])
    if len(key) <= _LONGEST_KEY:
        return key
    return f"{key[:130]}+{sha256(key.encode()).hexdigest()}"


def render_pull(plan: Plan, fetch: Fetch, login_folder: str, report: str) -> str:
    """A script that pulls the image by the same statements as a job's, or exits with NO_TOOL.

    It reads a login from the file `env` in `login_folder`, and leaves the image's path in the file `report`.
    """
    context = JobContext(plan, Findings(), Rendezvous("", ""), SchedulerTraits())
    has_setup = site_setup.define(context)
    preamble = [shell.assignment("login", f"{login_folder}/env")]
    if has_setup:
        preamble.append(site_setup.RUN)
    preamble.append(f"command -v {tool_of(plan)} >/dev/null || {{ set +e; exit {NO_TOOL}; }}")

    checks = []
    if plan.image_cache:
        for name in plan.image_cache.variables:
            checks.append(f': "${{{name}:?is not set, but image_cache needs it}}"')
    report_path = 'printf %s "$image" >' + shell.quote(report)
    body = paragraphs(preamble, checks, _find_or_pull(context, fetch, with_login=True), [report_path])
    return context.script.finish(plan, "It pulls the image.", body, is_login=has_setup)


def provide_image_file(context: JobContext) -> list[str]:
    """A job's statements that set $image to the file that the runtime runs."""
    plan = context.plan
    context.script.share("image")
    if plan.image_file:
        return [shell.assignment("image", concat(plan.image_file))]
    fetch = Fetch()
    if plan.interactive:
        # The script of a shell may run on the login node.
        fetch = Fetch(machine=machine_of(plan))
    if not plan.is_tracked:
        return _find_or_pull(context, fetch, with_login=False)
    return ["login=$record/secrets/.login/env", *_find_or_pull(context, fetch, with_login=True)]


def _find_or_pull(context: JobContext, fetch: Fetch, *, with_login: bool) -> list[str]:
    plan = context.plan
    image = plan.image
    renderer = context.runtime.renderer
    assert isinstance(image, ImageRef)
    assert isinstance(renderer, ImageFileRenderer)
    suffix = suffix_of(plan)
    if image.floating:
        message = f'the cache keeps the first "{image.tag}" that is pulled.'
        context.findings.note("image", message, f"To get a newer one, delete its {suffix} file.")

    machine = fetch.machine or Expr("$(uname -m)")
    path = concat(plan.image_cache or _OWN_CACHE, f"/{cache_key(image)}+", machine, suffix)
    pull = _pull_if_needed(plan, renderer, image, fetch, with_login)
    if plan.image_cache:
        twice = "for _ in 1 2; do # again, as another user's file may have come in the meantime"
        pull = [twice, *indented([*_leave_untrusted_cache(plan), *pull]), "done"]
    header = renderer.header
    header_bytes = f"-j{header.offset} -N{8 * len(header.fields)}"
    return [
        *templates.lines("is_whole", fields=" ".join(header.fields), bytes=header_bytes),
        "# The image is pulled once, and kept.",
        shell.assignment("image", path),
        *pull,
        'touch -ac "$image" 2>/dev/null || true # marks it as in use',
    ]


def _pull_if_needed(
    plan: Plan, renderer: ImageFileRenderer, image: ImageRef, fetch: Fetch, with_login: bool
) -> list[str]:
    if fetch.from_docker:
        is_needed = "! is_whole || [[ $image -ot $0 ]]"
        command = renderer.convert_command(image, fetch.from_docker, _PARTIAL)
        source = f"docker-daemon:{image}"
    else:
        is_needed = "! is_whole"
        command = renderer.pull_command(image, fetch.machine, _PARTIAL)
        source = str(image)
    pull = renderer.choose_compression(plan.site.settings.get("image_compression"))
    if fetch.stream:
        pull += templates.lines("stream", stream=shell.join(fetch.stream), failed=FAILED, pull=command)
    else:
        pull.append(f"{command} >&2 || exit 125")
    if fetch.public:
        mode = "644"
        why = ""
    else:
        mode = "go="
        why = " # it may have needed your key"
    login = []
    if image.registry != NGC:
        login += indented(indented(renderer.withhold_ngc_key()))
    if with_login:
        login.append(_READ_LOGIN)
    lines = templates.lines(
        "fetch",
        needed=is_needed,
        login="\n".join(login),
        pull="\n".join(indented(indented(pull))),
        source=shell.quote(source),
        mode=mode,
        why=why,
    )
    return [line for line in lines if line]


def _leave_untrusted_cache(plan: Plan) -> list[str]:
    """Statements that point $image at the user's own cache, unless the site's can be used."""
    owners = "".join(f" -e {shell.quote(name)}" for name in plan.site.settings.get("cache_owners", ()))
    return templates.lines("shared_cache", own=shell.quote(_OWN_CACHE), owners=owners)
