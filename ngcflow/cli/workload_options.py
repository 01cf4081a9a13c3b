"""The arguments and flags that pick a workload, a site and a target."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import click

from ngcflow.cli.options import F, completer, options, site_option
from ngcflow.render.rendering import list_targets
from ngcflow.workload.overrides import Override
from ngcflow.workload.recipes import list_recipes

_SHORTHANDS = {
    "image": ("IMAGE", "The image to run. A workload file is then optional."),
    "gpus": ("GPUS", "The GPUs of each node, such as 8, 0, all, h100:8 or 0.5."),
    "nodes": ("N", "The number of nodes."),
    "time": ("TIME", "The time limit, such as 90m, 4h or 2d."),
}
# The flags that people bring from other tools, and what to do instead.
_FOREIGN_FLAGS = {
    "--dry-run": "`ngcflow render` prints what would be submitted.",
    "--partition -p": "Write --set slurm.partition=NAME",
    "--account -A": "Write --set slurm.account=NAME",
    "--queue -q": "Write --set pbs.queue=NAME",
    "--namespace -n": "Write --set kubernetes.namespace=NAME",
    "--env -e": "Write --set env.NAME=VALUE",
    "--volume --mount --bind -v -B": "Write --set mounts=SRC:DST",
    "--memory --mem": "Write --set memory=64G",
    "--cpus": "Write --set cpus=16",
    "--name": "Write --set name=NAME",
    "--driver": "The driver's version belongs in a site file.",
}

# How --help groups the options. A command's own come first, under the usual heading.
_HELP_SECTIONS = {
    "Where it runs": "--site --target",
    "Changes to the workload": "--image --gpus --nodes --time --set --sweep --live",
    "Checks before it starts": "--allow-floating --force --offline",
    "Reading the log": "--pattern --unit --scope --batch --warmup",
}
_SECTION_OF = {flag: title for title, flags in _HELP_SECTIONS.items() for flag in flags.split()}


class WorkloadCommand(click.Command):
    """Takes what follows `--` for the command to run, which click would mix with WORKLOAD."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = len(args)
        if "--" in args:
            split = args.index("--")
        ctx.meta["argv"] = args[split + 1 :]
        try:
            return super().parse_args(ctx, args[:split])
        except click.NoSuchOption as error:
            remedy = self.remedy_for(error)
            if remedy:
                raise click.UsageError(f"there is no {error.option_name}. {remedy}", ctx) from None
            raise
        except click.UsageError as error:
            if "extra argument" in error.message:  # click has no class for this error.
                raise click.UsageError(f"{error.message}. A command goes after --.", ctx) from None
            raise

    def remedy_for(self, error: click.NoSuchOption) -> str | None:
        for flags, remedy in _FOREIGN_FLAGS.items():
            if error.option_name in flags.split():
                return remedy
        return None

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Options", *_HELP_SECTIONS)}
        for param in self.get_params(ctx):
            row = param.get_help_record(ctx)
            if row and isinstance(param, click.Option):
                sections[_SECTION_OF.get(param.opts[-1], "Options")].append(row)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def _workload_recipes() -> list[str]:
    return [recipe.name for recipe in list_recipes() if recipe.kind == "workload"]


def source_options(command: F) -> F:
    return options(
        click.argument(
            "workload", required=False, shell_complete=completer(_workload_recipes, or_files=True)
        ),
        site_option,
        click.option(
            "--target",
            metavar="TARGET",
            is_eager=True,
            shell_complete=completer(list_targets),
            help=f"One of {', '.join(list_targets())}. The default is the site's. With no site, "
            "`render` uses docker, and other commands use what is installed.",
        ),
    )(command)


set_option = click.option(
    "--set", "settings", metavar="KEY=VALUE", multiple=True, help="Set any field, such as env.LR=3e-4."
)


sweep_option = click.option(
    "--sweep",
    "sweeps",
    metavar="KEY=A,B",
    multiple=True,
    help="Run a copy for each value. Repeat the flag to try every combination.",
)


def sweep_overrides(sweeps: Sequence[str], block: str = "sweep") -> list[Override]:
    changes = []
    for sweep in sweeps:
        key, _, values = sweep.partition("=")
        if not key or not values:
            raise click.BadParameter("write KEY=A,B, such as gpus=1,2,4.", param_hint="--sweep")
        if sum(other.startswith(f"{key}=") for other in sweeps) > 1:
            raise click.BadParameter(f"give all the values of {key} in one list.", param_hint="--sweep")
        changes.append(Override(f"{block}.{key}", values, "--sweep"))
    return changes


def workload_options(command: F) -> F:
    shorthands = (
        click.option(f"--{name}", metavar=what, help=text) for name, (what, text) in _SHORTHANDS.items()
    )
    return options(source_options, *shorthands, set_option)(command)


def overrides(settings: Iterable[str], shorthands: dict[str, str | None]) -> list[Override]:
    """The flags as changes to the workload, in rising order of precedence."""
    changes = []
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not key or not equals:
            raise click.BadParameter("write KEY=VALUE, such as env.LR=3e-4.", param_hint="--set")
        changes.append(Override(key, value, "--set"))
    for name, given in shorthands.items():
        if given == "":
            raise click.BadParameter("it is empty.", param_hint=f"--{name}")
        if given is not None:
            changes.append(Override(name, given, f"--{name}"))
    argv = click.get_current_context().meta.get("argv")
    if argv:
        changes.append(Override("command", argv, "command line"))
    return changes
