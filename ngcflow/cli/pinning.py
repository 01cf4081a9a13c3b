"""Commands for the image references in a tree."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import click

from ngcflow.cli import pinning_output
from ngcflow.cli.options import offline_option, options, refresh_option, site_option, version_options
from ngcflow.cli.output import json_option, print_text, write_file
from ngcflow.errors import ServiceError, fault
from ngcflow.overwriting import CHECK_REPORT, require_kind
from ngcflow.pinning import commands
from ngcflow.pinning.policy_file import INCLUDABLE
from ngcflow.pinning.results import RewriteReport

_FORMAT_BY_SUFFIX = {".json": "json", ".sarif": "sarif"}
_tree_options: Callable[..., Any] = options(
    click.argument("paths", nargs=-1, type=click.Path(readable=False), metavar="[PATH]..."),
    click.option(
        "--include",
        multiple=True,
        type=click.Choice(INCLUDABLE),
        help="Treat references in these places as live code.",
    ),
    click.option(
        "--exclude", multiple=True, metavar="PATTERN", help="Skip files that match this gitignore pattern."
    ),
    click.option(
        "--registry",
        "registries",
        multiple=True,
        metavar="HOST",
        help="Look at this registry as well as nvcr.io.",
    ),
    click.option(
        "--config",
        type=click.Path(readable=False),
        help="The policy file. By default it is the nearest ngcflow.toml or pyproject.toml.",
    ),
    json_option,
)
_rewrite_options: Callable[..., Any] = options(
    click.option("--diff", is_flag=True, help="Print the changes as a patch, and write nothing."),
    click.option("--keep-going", is_flag=True, help="Change the other references even if some fail."),
)


@click.command(short_help="Find image references that are untagged, floating or wrong.")
@click.option(
    "--require-digest", is_flag=True, help="Also fail references that lack a digest or are dynamic."
)
@click.option(
    "--online", is_flag=True, help="Ask the registry whether each tag exists and matches its digest."
)
@site_option
@click.option("--baseline", type=click.Path(readable=False), help="Ignore the findings that this file lists.")
@click.option(
    "--write-baseline",
    type=click.Path(readable=False),
    help="Save the current findings as a baseline in this file.",
)
@click.option("--prune-baseline", is_flag=True, help="Remove fixed findings from the baseline.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "sarif", "github"]),
    help="The report's format. By default it is text, unless the -o file ends in .sarif or .json.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(readable=False),
    help="Write the report to this file, and also print it as text.",
)
@_tree_options
def check(
    paths: tuple[str, ...], form: str | None, as_json: bool, output: str | None, **settings: Any
) -> None:
    """Report nvcr.io references that are untagged, floating or wrong.

    PATH is a file, a folder, or - for stdin, and defaults to the current folder. Findings in comments, docs
    and tests are only warnings. The network is used only with --online.

    It exits with 1 if a finding is an error, with 2 for a bad path, policy or baseline, and with 3 if a
    registry does not answer.

    \b
    Example:
      ngcflow check --require-digest docker/ charts/
    """
    output_file = None if output == "-" else output
    if output_file:
        _require_replaceable(output_file, settings["write_baseline"])
    report = commands.check_paths(paths or ".", **settings)
    if as_json:
        form = "json"
    elif form is None:
        suffix = os.path.splitext(output or "")[1].lower()
        form = _FORMAT_BY_SUFFIX.get(suffix, "text")
    if output_file:
        write_file(output_file, pinning_output.format_findings(report, form, colour=False))
        form = "text"
    print_text(pinning_output.format_findings(report, form))
    pinning_output.print_check_summary(report)
    if report.failed:
        raise SystemExit(1)
    if report.unanswered:
        raise SystemExit(ServiceError.exit_code)


def _require_replaceable(output_file: str, new_baseline: str | None) -> None:
    require_kind(output_file, CHECK_REPORT)
    if new_baseline and os.path.realpath(output_file) == os.path.realpath(new_baseline):
        raise fault("-o and --write-baseline name the same file.", "Give each its own.")


@click.command(short_help="Add digests to image references, in place.")
@_rewrite_options
@click.option("--split", is_flag=True, help="Also pin tags in separate keys, as in Helm values.")
@click.option("--refresh", is_flag=True, help="Also replace a digest whose tag has moved to another image.")
@site_option
@_tree_options
def pin(paths: tuple[str, ...], diff: bool, as_json: bool, **settings: Any) -> None:
    """Pin each tagged reference to the digest that its tag has now.

    Each digest is written in the form that its runtime accepts. Files keep their encoding, line ends, mode
    and links, and Ctrl-C restores them. A reference that cannot be pinned safely is listed with the reason.

    It exits with 1 if a tag does not exist or a change remains to be made, as with --diff. It exits with 3 if
    a registry does not answer, or if --keep-going skipped a failure.

    \b
    Example:
      ngcflow pin --diff
    """
    report = commands.pin_paths(paths or ".", write=not diff, **settings)
    verb = "to pin" if diff else "pinned"
    pinning_output.print_rewrite(report, as_json=as_json, diff=diff, verb=verb)
    _exit_unless_done(report, has_pending_changes=any(change.obstacle or diff for change in report.changes))


@click.command(short_help="List image references that have a newer release.")
@click.option("--update", is_flag=True, help="Rewrite each tag and its digest in place.")
@_rewrite_options
@version_options
@site_option
@offline_option
@refresh_option
@_tree_options
def outdated(paths: tuple[str, ...], update: bool, diff: bool, as_json: bool, **settings: Any) -> None:
    """List the references that have a newer release of the same variant.

    With a site, only releases that fit its hardware count. To hold particular images back, use `ranges` in
    the policy. A variable that several images share is updated only if they all need the same tag.

    It exits with 1 if a reference remains outdated, and with 3 if one could not be looked up.

    \b
    Example:
      ngcflow outdated --site dgx2 --update
    """
    write = update and not diff
    report = commands.find_outdated(paths or ".", write=write, **settings)
    verb = "updated" if write else "outdated"
    pinning_output.print_rewrite(report, as_json=as_json, diff=diff, verb=verb)
    pending = [change for change in report.changes if change.obstacle or not write]
    _exit_unless_done(report, has_pending_changes=bool(pending))


def _exit_unless_done(report: RewriteReport, *, has_pending_changes: bool) -> None:
    if report.unanswered:
        raise SystemExit(ServiceError.exit_code)
    if has_pending_changes:
        raise SystemExit(1)
