"""The options that several `bench` commands take."""

from __future__ import annotations

import re

import click

from ngcflow.cli.options import options

_PERCENTAGE = re.compile(r"(?P<number>\d+\.?\d*|\.\d+) ?(?P<sign>%?)", re.ASCII)


def _parse_percentage(ctx: click.Context, param: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    given = _PERCENTAGE.fullmatch(text.strip())
    if not given:
        raise click.BadParameter("write a percentage, such as 5%.")
    number = float(given["number"])
    if not given["sign"] and 0 < number < 1:
        raise click.BadParameter(f"write {number * 100:g}% or {given['number']}%, whichever you mean.")
    return number / 100


threshold_option = click.option(
    "--threshold", metavar="PERCENT", callback=_parse_percentage, help="The loss that counts; by default 5%."
)
reading_options = options(
    click.option("--pattern", metavar="REGEX", help="For a log of your own: its group is the rate."),
    click.option("--unit", metavar="UNIT", help="What --pattern finds: images/s, s/step, ms/step."),
    click.option(
        "--scope", type=click.Choice(["global", "per-gpu", "steps", "bus"]), help="What that covers."
    ),
    click.option(
        "--batch",
        type=click.IntRange(1, 1 << 40),
        metavar="N",
        help="The global batch size, to turn steps into samples.",
    ),
    click.option(
        "--warmup", type=click.IntRange(0), metavar="N", help="Set aside just the first N readings."
    ),
)
