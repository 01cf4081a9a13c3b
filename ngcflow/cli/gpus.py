"""The command that shows GPUs."""

from __future__ import annotations

from dataclasses import asdict

import click

from ngcflow.cli.options import named_site, site_option
from ngcflow.cli.output import json_option, print_json, print_notes
from ngcflow.cli.probing import target_option, timeout_option


@click.command(short_help="Show the GPUs of this machine, a job or the cluster.")
@site_option
@target_option
@click.option("--job", metavar="JOB", help="Show the GPUs of this running job, on each of its nodes.")
@click.option("--nodes", "by_node", is_flag=True, help="List the cluster by node instead of by partition.")
@timeout_option
@json_option
def gpus(
    site: str | None, target: str | None, job: str | None, by_node: bool, timeout: int, as_json: bool
) -> None:
    """Show the GPUs of this machine, a job or the cluster.

    On a cluster, it shows the free GPUs and your quota. DOWN counts idle GPUs on nodes that take no jobs, and
    FREE/NODE is the most that are free on one node. A free GPU may still lack a free CPU or memory.
    Kubernetes tells what is in use only to those who may list all pods.

    ECC counts uncorrected errors since the driver was loaded. An unknown value is shown as -, or as null in
    JSON. It exits with 1 if there is no GPU, and with 3 if a tool does not answer.

    \b
    Examples:
      ngcflow gpus
      ngcflow gpus --job last
    """
    # These load the packages that read sites and jobs, which --help does not need.
    from ngcflow.cli.gpus_output import print_report
    from ngcflow.cli.terminal import Terminal
    from ngcflow.remote.routing import place_of_job, place_of_site
    from ngcflow.site.gpus import list_gpus

    if job is None:
        place = place_of_site(site, Terminal())
    else:
        site = named_site()
        place = place_of_job(job, site, Terminal())
    report = place.call(list_gpus, "repeat", site=site, target=target, job=job, timeout=timeout)
    print_notes(report.notes)
    if as_json:
        print_json({name: value for name, value in asdict(report).items() if name != "notes"})
    else:
        print_report(report, by_node=by_node)
