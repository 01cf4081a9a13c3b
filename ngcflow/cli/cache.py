"""Commands about the image cache."""

from __future__ import annotations

import os

import click

from ngcflow.cli.options import site_option
from ngcflow.cli.output import json_option, print_columns, print_json, size_text
from ngcflow.cli.terminal import Terminal
from ngcflow.errors import short_digests
from ngcflow.jobs.images import pruning
from ngcflow.jobs.images.cache import CachedImage
from ngcflow.remote.routing import place_of_site


@click.group(short_help="List or prune the image cache.")
def cache() -> None:
    """List or prune the .sif and .sqsh files in the site's image_cache and in your own cache.

    \b
    Example:
      ngcflow cache list --site mycluster
    """


@cache.command("list", short_help="List the cached images.")
@site_option
@json_option
def list_images(site: str | None, as_json: bool) -> None:
    """List the cached images. --json also gives their paths.

    \b
    Example:
      ngcflow cache list
    """
    images = place_of_site(site, Terminal()).call(pruning.list_cache, "repeat", site=site)
    if as_json:
        print_json({"images": list(map(vars, images))})
    _show(images, as_json, "cached")


@cache.command(short_help="Remove the images, code and packages that you no longer use.")
@site_option
@click.option(
    "--unused-for",
    metavar="TIME",
    default="7d",
    show_default=True,
    help="Remove what has been unused for this long, such as 12h or 30d. With 0, age does not matter.",
)
@click.option("--dry-run", is_flag=True, help="List what would be removed, and remove nothing.")
@json_option
def prune(site: str | None, unused_for: str, dry_run: bool, as_json: bool) -> None:
    """Remove the images, frozen code and installed packages that you have not used lately.

    Whatever your unfinished jobs need is kept, and so are other users' files and your programs' output. A job
    cannot be repeated once its frozen code is removed.

    \b
    Example:
      ngcflow cache prune --unused-for 30d
    """
    place = place_of_site(site, Terminal())
    pruned = place.call(pruning.prune, "stop", site=site, unused_for=unused_for, dry_run=dry_run)
    if as_json:
        images = list(map(vars, pruned.images))
        print_json({"images": images, "code": _listed(pruned.code), "packages": _listed(pruned.packages)})
    verb = "to remove" if dry_run else "removed"
    _show(pruned.images, as_json, verb)
    for folders, content in ((pruned.code, "frozen code"), (pruned.packages, "packages")):
        if folders:
            count = "1 folder" if len(folders) == 1 else f"{len(folders)} folders"
            click.echo(f"{count} of {content} {verb}, {size_text(sum(folders.values()))}.", err=True)


def _listed(folders: dict[str, int]) -> list[dict[str, object]]:
    return [{"path": path, "size": size} for path, size in folders.items()]


def _show(images: list[CachedImage], as_json: bool, verb: str) -> None:
    if images and not as_json:
        print_columns(["KIND", "SIZE", "USED", "OWNER", "IMAGE"], map(_row, images))
    count = "1 image" if len(images) == 1 else f"{len(images)} images"
    click.echo(f"{count} {verb}, {size_text(sum(image.size for image in images))}.", err=True)


def _row(image: CachedImage) -> list[str]:
    name = short_digests(image.source or os.path.basename(image.path))
    if not image.usable:
        name += " (not usable)"
    kind = f"{image.path.rpartition('.')[2]}/{image.arch}"
    day = (image.used or "")[:10]
    return [kind, size_text(image.size), day, image.owner, name]
