"""The top of the command tree."""

from __future__ import annotations

from importlib import import_module
from keyword import iskeyword
from typing import Any

import click

from ngcflow.errors import NgcflowError
from ngcflow.version import __version__

# The commands by the job that they do, each with its module, which is imported only when it is used.
SECTIONS = {
    "Write a workload": {
        "init": "recipes",
        "recipes": "recipes",
        "import": "importing",
        "render": "recipes",
    },
    "Launch it": {
        "run": "launching",
        "deploy": "deploying",
        "shell": "launching",
    },
    "Follow a job": {
        "status": "jobs",
        "logs": "jobs",
        "explain": "explaining",
        "get": "getting",
        "cancel": "jobs",
    },
    "Measure": {
        "bench": "bench",
    },
    "Find and fetch images": {
        "search": "catalog",
        "tags": "catalog",
        "resolve": "catalog",
        "inspect": "catalog",
        "ref": "images",
        "pull": "launching",
        "cache": "cache",
    },
    "Keep a repository's images pinned": {
        "check": "pinning",
        "pin": "pinning",
        "outdated": "pinning",
    },
    "Set up a cluster": {
        "site": "sites",
        "doctor": "doctor",
        "gpus": "gpus",
        "secrets": "secrets",
    },
    "Set up your editor and shell": {
        "schema": "editors",
        "completion": "editors",
    },
}
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


def _load(name: str) -> click.Command:
    module = import_module(f"ngcflow.cli.{_MODULES[name]}")
    if iskeyword(name):
        name += "_"
    command: click.Command = getattr(module, name)
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        return _load(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULES))
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), _load(name).get_short_help_str()) for name in names])

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        try:
            return super().make_context(*args, **kwargs)
        except KeyboardInterrupt:  # click would exit with 1.
            raise SystemExit(130) from None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except NgcflowError as error:
            click.echo(str(error), err=True)
            ctx.exit(error.exit_code)
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
def cli() -> None:
    """Describe an NGC container workload once, and launch it on any cluster.

    \b
    Example:
      ngcflow init
      ngcflow render workload.yaml --target pyxis
      ngcflow run workload.yaml --target pyxis

    `ngcflow COMMAND --help` describes a command and its options.
    """
