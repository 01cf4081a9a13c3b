"""Commands about images."""

from __future__ import annotations

import click

from ngcflow.cli.output import json_option, print_json, print_notes, print_text
from ngcflow.images.parse import parse_image
from ngcflow.images.policy import hub_mix_up
from ngcflow.inputs import read_start
from ngcflow.text import decode

allow_floating_option = click.option(
    "--allow-floating", is_flag=True, help="Accept a tag that moves, such as latest."
)
_MAX_STDIN_BYTES = 1 << 16
# The choices of --for that use another's spelling.
_SPELLING = {"podman": "docker", "k8s": "docker", "pyxis": "enroot"}


@click.command(short_help="Check an image reference and spell it for each runtime.")
@click.argument("image")
@click.option(
    "--for",
    "runtime",
    type=click.Choice(["docker", "podman", "k8s", "enroot", "pyxis", "apptainer"]),
    help="Print only this runtime's spelling.",
)
@allow_floating_option
@json_option
def ref(image: str, runtime: str | None, allow_floating: bool, as_json: bool) -> None:
    """Check an image reference, and spell it for each runtime.

    IMAGE is a reference in any runtime's spelling, a pull command in quotes, the address of an NGC
    catalog page, or - for stdin. The registry is not contacted.

    It exits with 1 if the tag is missing or floating, and with 2 if IMAGE is not a reference. The floating
    tags are latest, latest-*, *-latest, nightly, dev, devel, main and master.

    \b
    Example:
      ngcflow ref nvcr.io/nvidia/pytorch:25.06-py3 --for pyxis
    """
    if image == "-":
        image = decode(read_start("-", _MAX_STDIN_BYTES))
    parsed = parse_image(image, allow_floating=allow_floating)
    note = hub_mix_up(parsed)
    if note:
        print_notes([note])
    if as_json:
        parts = ("registry", "repository", "tag", "digest", "floating", "spellings")
        print_json({part: getattr(parsed, part) for part in parts})
    elif runtime:
        print_text(parsed.spellings[_SPELLING.get(runtime, runtime)] + "\n")
    else:
        print_text("".join(f"{name:10} {spelling}\n" for name, spelling in parsed.spellings.items()))
