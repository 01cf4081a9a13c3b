"""The command that checks a site."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from ngcflow.cli.options import site_option
from ngcflow.cli.output import json_option, print_json, print_text
from ngcflow.cli.probing import target_option, timeout_option

if TYPE_CHECKING:
    from ngcflow.site.doctor.report import DoctorReport
    from ngcflow.site.doctor.request import DoctorOptions


@click.command(short_help="Check that a site can run GPU containers.")
@site_option
@target_option
@click.option("--on-node", is_flag=True, help="Submit a short job to check a compute node and a container.")
@click.option(
    "--nodes",
    metavar="NODES",
    help="With --on-node, the nodes to check: a count, all, or names such as n1,n2 or n[1-4].",
)
@click.option(
    "--dcgm",
    metavar="LEVEL",
    type=click.IntRange(1, 4),
    help="Also run `dcgmi diag -r LEVEL`. Levels 1 to 4 may take 5, 15, 60 and 240 minutes.",
)
@click.option(
    "--image", metavar="IMAGE", help="The image to test with. By default it is a small CUDA image from NGC."
)
@click.option("--gpus", metavar="GPUS", help="The GPUs that the job asks for. The default is 1.")
@click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    help="Set a field of the job, such as slurm.partition=a100.",
)
@click.option(
    "--wait",
    metavar="TIME",
    default="10m",
    show_default=True,
    help="Cancel a job that is still queued after this long.",
)
@timeout_option
@click.option("--offline", is_flag=True, help="Skip the check of the registry.")
@json_option
def doctor(
    settings: tuple[str, ...], image: str | None, gpus: str | None, as_json: bool, **options: Any
) -> None:
    """Check the driver, the runtime, the registry, the scheduler and the fabric.

    Each warning or failure comes with a remedy, but nothing is repaired. It exits with 1 if a check fails.

    With --on-node, the job runs for at most 10 minutes, or longer with --dcgm, and its image stays in the
    cache. A job that fails to run is kept for `logs` and `explain`. With --nodes, up to 16 jobs run at once.
    If the site has a --constraint or --exclude option, name the nodes, because --nodes does not read those.
    A node that stays busy only gets a warning. So does one that is out of use, unless you name it.

    \b
    Examples:
      ngcflow doctor --site mycluster
      ngcflow doctor --site mycluster --on-node --dcgm 2
      ngcflow doctor --site mycluster --on-node --nodes all
    """
    # These load the packages that launch a job, which --help does not need.
    from ngcflow.cli.doctor_output import report_lines, totals
    from ngcflow.cli.terminal import Terminal
    from ngcflow.cli.workload_options import overrides
    from ngcflow.remote.routing import place_of_site
    from ngcflow.site.doctor.request import DoctorOptions

    click.get_current_context().meta["argv"] = []
    changes = overrides(settings, {"image": image, "gpus": gpus})
    place = place_of_site(options["site"], Terminal())
    report = place.call(_check, "stop", options=DoctorOptions(overrides=changes, **options))
    if as_json:
        print_json(
            {
                "target": report.target,
                "node": report.node,
                "nodes": report.nodes,
                "failed": report.failed,
                "checks": [vars(check) for check in report.checks],
            }
        )
    else:
        text = "".join(f"{line}\n" for line in report_lines(report))
        if not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
            text = click.unstyle(text)
        print_text(text)
    click.echo(totals(report), err=True)
    raise SystemExit(int(report.failed))


def _check(options: DoctorOptions) -> DoctorReport:
    from ngcflow.cli.launch_options import stop_on_signals
    from ngcflow.cli.terminal import Terminal
    from ngcflow.site.doctor.run import check_site

    if options.on_node:  # A lost login must leave no job behind.
        stop_on_signals()
    return check_site(options, Terminal())
