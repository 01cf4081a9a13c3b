"""The flags of the commands that look at a machine or a cluster."""

from __future__ import annotations

import click

from ngcflow.cli.options import completer
from ngcflow.tools import DEFAULT_TIMEOUT


def _targets() -> list[str]:
    # Only completion needs the renderers.
    from ngcflow.render.rendering import list_targets

    return list_targets()


target_option = click.option(
    "--target",
    metavar="TARGET",
    is_eager=True,
    shell_complete=completer(_targets),
    help="The target, as for `run`. By default it is the site's, or is detected.",
)
timeout_option = click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.IntRange(1, 3600),
    default=DEFAULT_TIMEOUT,
    show_default=True,
    help="How long to wait for each tool, such as nvidia-smi.",
)
