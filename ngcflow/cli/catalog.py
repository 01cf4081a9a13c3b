"""Commands that ask a registry."""

from __future__ import annotations

import shlex
import textwrap
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import click

from ngcflow.catalog import queries
from ngcflow.catalog.results import ImageInfo
from ngcflow.cli.options import offline_option, options, refresh_option, site_option
from ngcflow.cli.output import json_option, print_columns, print_json, print_notes, print_text, size_text
from ngcflow.errors import Inconclusive, NoFit, NotFound, Problem, printable
from ngcflow.images.fit import NOT_JUDGED
from ngcflow.images.tags import Tag

_network: Callable[..., Any] = options(offline_option, refresh_option, json_option)
_filters: Callable[..., Any] = options(
    click.option(
        "--version", metavar="RANGE", help="Accept only these versions, such as 24.06 or '>=24.06,<25'."
    ),
    click.option("--variant", help="Accept only this variant, such as py3-igpu. A * matches any text."),
)
_hardware: Callable[..., Any] = options(
    click.option("--driver", metavar="VERSION", help="The NVIDIA driver's version, such as 535.161.08."),
    click.option("--gpu", metavar="MODEL", help="The GPU, such as H100, 'RTX 4090' or sm_90."),
    click.option("--arch", metavar="CPU", help="The CPU architecture, such as amd64 or arm64."),
    site_option,
)


@click.command(short_help="Search NGC's catalog for containers.")
@click.argument("text", nargs=-1, required=True)
@click.option(
    "--limit", type=int, default=20, show_default=True, help="How many results to show, up to 1000."
)
@site_option
@_network
def search(text: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Search NGC's public catalog for containers.

    If the site has a mirror of nvcr.io, the mirror's repository names are searched instead.

    \b
    Example:
      ngcflow search triton
    """
    result = queries.search_catalog(" ".join(text), **settings)
    print_notes(result.notes)
    if as_json:
        listings = [asdict(listing) for listing in result.listings]
        print_json({"results": listings, "source": result.source, "as_of": result.as_of})
    elif result.listings:
        columns = {
            "REPOSITORY": [item.repository for item in result.listings],
            "LAST PUSHED": [item.latest_tag or "" for item in result.listings],
            "TITLE": [item.title for item in result.listings],
        }
        filled = {heading: cells for heading, cells in columns.items() if any(cells)}
        print_columns(list(filled), zip(*filled.values(), strict=True), prose=True)
    if not result.listings:
        raise NotFound(Problem("no container matches.", "Try fewer words."))


@click.command(short_help="List a repository's tags, newest first.")
@click.argument("repository")
@_filters
@site_option
@_network
def tags(repository: str, as_json: bool, **settings: Any) -> None:
    """List a repository's tags, newest first, one per line.

    `pytorch` and `nvidia/pytorch` mean nvcr.io/nvidia/pytorch. Signatures are left out.

    \b
    Example:
      ngcflow tags tritonserver --variant py3-sdk --version '>=25'
    """
    result = queries.list_tags(repository, **settings)
    print_notes(result.notes)
    if as_json:
        rows = [_tag_fields(tag) for tag in result.tags]
        print_json(
            {"repository": result.repository, "tags": rows, "source": result.source, "as_of": result.as_of}
        )
    else:
        print_text("".join(f"{tag.name}\n" for tag in result.tags))
    if not result.tags:
        raise NotFound(Problem(f"{result.repository} has no matching tags."))


@click.command(short_help="Print the newest image that your GPUs can run.")
@click.argument("repository")
@_filters
@_hardware
@click.option(
    "--fit",
    type=click.Choice(["native", "forward", "minor-version"]),
    default="minor-version",
    help="The weakest fit to accept. By default, any image that runs is accepted.",
)
@click.option("--digest", is_flag=True, help="Add the image's digest.")
@_network
def resolve(repository: str, as_json: bool, **settings: Any) -> None:
    """Print the newest release of a repository that your GPUs can run.

    Describe the hardware with the flags or a site. The flags override the site's default partition. Hardware
    that neither describes is not checked. Nothing is pulled.

    It exits with 1 if no release fits, with 3 if the registry fails, and with 4 if the fit is unknown or the
    tags have no order.

    \b
    Example:
      ngcflow resolve pytorch --driver 535.161.08 --gpu V100
    """
    info = queries.resolve_image(repository, **settings)
    print_notes(info.notes)
    if as_json:
        print_json(_image_fields(info))
    else:
        print_text(f"{info.image}\n")


@click.command(short_help="Show what an image holds and needs, without pulling it.")
@click.argument("image")
@_hardware
@_network
def inspect(image: str, as_json: bool, **settings: Any) -> None:
    """Show what an image holds and needs, without pulling it.

    If the flags or a site describe your hardware, it also says whether the image runs there. It then exits
    with 1 if the image is incompatible, and with 4 if the fit is unknown.

    \b
    Example:
      ngcflow inspect pytorch:25.06-py3 --driver 550.54.15 --gpu L40S
    """
    info = queries.inspect_image(image, **settings)
    print_notes(info.notes)
    if as_json:
        print_json(_image_fields(info))
    else:
        print_text(_report(info))
    if info.fit.verdict == "incompatible":
        raise SystemExit(NoFit.exit_code)
    if info.fit.verdict == "unknown" and info.fit != NOT_JUDGED:
        raise SystemExit(Inconclusive.exit_code)


def _tag_fields(tag: Tag) -> dict[str, object]:
    version = None
    if tag.version:
        version = str(tag.version)
    return {"tag": tag.name, "kind": tag.kind, "version": version, "variant": tag.variant}


def _image_fields(info: ImageInfo) -> dict[str, object]:
    fields = asdict(info)
    del fields["image"]
    del fields["notes"]
    if info.newest_native:
        fields["newest_native"] = str(info.newest_native)
    return {"image": str(info.image), "tag": info.image.tag, **fields}


def _report(info: ImageInfo) -> str:
    lines = []
    for label, value in _report_rows(info).items():
        if not value:
            continue
        label_width = 11
        if label == "digest":
            label_width = 9  # A digest has 71 characters, and must stay on one line to be copied.
        line = textwrap.fill(
            printable(value),
            width=80,
            initial_indent=label.ljust(label_width),
            subsequent_indent=" " * 11,
            break_long_words=False,
            break_on_hyphens=False,
        )
        lines.append(f"{line}\n")
    return "".join(lines)


def _report_rows(info: ImageInfo) -> dict[str, str | None]:
    rows = {
        "image": str(info.image).removesuffix(f"@{info.digest}"),
        "digest": info.digest,
        "framework": info.framework,
        "release": info.release,
        "CUDA": info.cuda or "not known",
    }
    if info.driver:
        rows["driver"] = f"built for {info.driver}"
    if info.gpu_architectures:
        rows["GPUs"] = "compute capability " + " ".join(info.gpu_architectures)
    rows["platforms"] = ", ".join(info.platforms)
    if info.size:
        size = f"{size_text(info.size)} to download"
        if info.platform:
            size += f" for {info.platform}"
        rows["size"] = size
    rows["entrypoint"] = shlex.join(info.entrypoint or ())
    rows["command"] = shlex.join(info.command or ())
    rows["workdir"] = info.workdir
    if info.fit != NOT_JUDGED:
        rows["fit"] = f"{info.fit.verdict}. {info.fit.reason}"
    rows["source"] = f"{info.source}, {info.as_of}"
    return rows
