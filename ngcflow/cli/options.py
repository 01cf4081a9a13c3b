"""Flags that several groups of commands share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from glob import escape, glob
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from ngcflow.errors import printable
from ngcflow.resources import DEFAULT_SITE, only_own_site, site_files

F = TypeVar("F", bound=Callable[..., Any])
# With one of these flags, the site is that of the job.
_NAMING_A_JOB = ("repeat", "resume", "job")


def options(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    """Several decorators as one."""

    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def completer(names: Callable[[], Iterable[str]], *, or_files: bool = False) -> Callable[..., list[Any]]:
    """A `shell_complete` function that offers these names, and with `or_files` the names of files too."""

    def complete(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        matches = [name for name in names() if name.startswith(incomplete)]
        if not or_files:
            return matches
        if not matches:
            return [CompletionItem(incomplete, type="file")]
        # Shells cannot offer their own file names beside other words.
        return matches + glob(escape(incomplete) + "*.y*ml")

    return complete


def _site_names() -> Iterable[str]:
    # Only completion needs this, and commands such as `check` do not otherwise load the workload package.
    from ngcflow.workload.site import site_names

    return site_names()


def _site_or_default(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    """--target is eager, so that it is known here. An empty --site asks for none."""
    if value is not None or ctx.params.get("target"):
        return value or None
    if site_files(DEFAULT_SITE):
        return DEFAULT_SITE
    # click reads the flags that were given before those that were not.
    if ctx.resilient_parsing or any(ctx.params.get(name) for name in _NAMING_A_JOB):
        return None
    name = only_own_site()
    if name:
        click.echo(printable(f"Using the site {name}, the only one that you have saved."), err=True)
    return name


def named_site() -> str | None:
    """The site only if the flag gave it. Otherwise a job's own is meant, and not the default."""
    ctx = click.get_current_context()
    if ctx.get_parameter_source("site") != click.core.ParameterSource.COMMANDLINE:
        return None
    site: str | None = ctx.params["site"]
    return site


site_option = click.option(
    "--site",
    metavar="SITE",
    envvar="NGCFLOW_SITE",
    show_envvar=True,
    callback=_site_or_default,
    shell_complete=completer(_site_names, or_files=True),
    help="A site's name or path. Without --target, it defaults to the site named default, "
    "or to your only site.",
)
job_site_option = click.option(
    "--site",
    metavar="SITE",
    callback=lambda ctx, param, value: value or None,
    shell_complete=completer(_site_names, or_files=True),
    help="Look only at this site, and not on your other ssh hosts.",
)
offline_option = click.option("--offline", is_flag=True, help="Use only the cache and the built-in snapshot.")
refresh_option = click.option(
    "--refresh", is_flag=True, help="Ask the registry even if the answer is cached."
)
version_options = options(
    click.option("--version", metavar="RANGE", help="Accept only these versions, such as '<26'."),
    click.option(
        "--level",
        type=click.Choice(["patch", "minor", "major"]),
        default="major",
        help="Limit the step. From 1.8.3, patch allows 1.8.x and minor allows 1.x.",
    ),
)
