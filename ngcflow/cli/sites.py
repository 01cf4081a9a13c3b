"""Commands about site files."""

from __future__ import annotations

import os
import shlex

import click

from ngcflow.cli.output import json_option, print_json, print_notes, print_text, write_file
from ngcflow.cli.probing import target_option, timeout_option
from ngcflow.errors import InputError, Problem, fault, printable
from ngcflow.resources import DEFAULT_SITE, only_own_site, site_files
from ngcflow.site.named import NamedSite, named_sites, path_for
from ngcflow.workload.overwriting import require_replaceable


@click.group(short_help="Write a site file for this cluster, or list your sites.")
def site() -> None:
    """Write a site file that describes this machine or cluster, or list the available sites.

    \b
    Examples:
      ngcflow site detect --save mycluster
      ngcflow site list
    """


@site.command("list", short_help="List the sites that --site NAME finds.")
@json_option
def list_sites(as_json: bool) -> None:
    """List the sites that --site NAME finds: yours, this machine's, and the built-in ones.

    \b
    Example:
      ngcflow site list
    """
    sites = named_sites()
    default, why = _default_site(sites)
    if as_json:
        print_json({"default": default, "sites": [vars(one) for one in sites]})
        return
    _print_table(sites)
    print_notes(Problem(f"{one.name} cannot be used as it is.", one.error) for one in sites if one.error)
    if default:
        click.echo(printable(f"The default is {default}, {why}."), err=True)


def _default_site(sites: list[NamedSite]) -> tuple[str | None, str]:
    """The site that is used without --site and --target, and why."""
    if os.environ.get("NGCFLOW_SITE"):
        return os.environ["NGCFLOW_SITE"], "from NGCFLOW_SITE"
    if any(one.name == DEFAULT_SITE for one in sites):
        return DEFAULT_SITE, "by its name"
    return only_own_site(), "the only one that you have saved"


def _print_table(sites: list[NamedSite]) -> None:
    """A path is never wrapped, as people copy it."""
    rows = [["NAME", "SCHEDULER", "TARGET", "PATH"]]
    for one in sites:
        path = "built in" if one.is_built_in else one.path
        rows.append([printable(one.name), one.scheduler or "-", one.target or "-", printable(path)])
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    for row in rows:
        line = "".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print_text(line.rstrip() + "\n")


@site.command(short_help="Write a site file for this machine or cluster.")
@target_option
@click.option("--ssh", metavar="HOST", help="Describe this ssh host, so that the site's jobs run there.")
@click.option(
    "--ssh-python", metavar="COMMAND", help="The command that starts Python 3.10 or later on that host."
)
@click.option("-o", "--output", metavar="FILE", default="-", help="Write to a file instead of stdout.")
@click.option(
    "--save",
    metavar="[NAME]",
    is_flag=False,
    flag_value=DEFAULT_SITE,
    help="Save the site under this name. Without a name, it becomes your default site.",
)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@timeout_option
@json_option
def detect(
    target: str | None,
    ssh: str | None,
    ssh_python: str | None,
    output: str,
    save: str | None,
    force: bool,
    timeout: int,
    as_json: bool,
) -> None:
    """Write a commented site file that describes this machine or cluster.

    It describes the first that it finds of Slurm, PBS, this machine and Kubernetes, unless you give --target.
    It submits no job. On Slurm, it uses `sbatch --test-only` to find a partition, an account and a form of
    GPU request that the cluster accepts. A field that it cannot find out is marked UNKNOWN.

    \b
    Examples:
      ngcflow site detect --save && ngcflow doctor
      ngcflow site detect --save mycluster && ngcflow doctor --site mycluster
      ngcflow site detect --ssh mycluster --save mycluster
      ngcflow site detect --target k8s -o site.yaml
    """
    # This loads the packages that read jobs and machines, which --help and `site list` do not need.
    from ngcflow.cli.terminal import Terminal
    from ngcflow.remote.api.sites import detect_at

    path = _file_to_write(output, save, force)
    found = detect_at(ssh, ssh_python, target, timeout, Terminal())
    print_notes(found.notes)
    if path is not None:
        write_file(path, found.text)
        _print_next_steps(path, save, len(found.unknown))
    if as_json:
        print_json({"text": found.text, "settings": found.settings, "unknown": found.unknown})
    elif path is None:
        print_text(found.text)


def _file_to_write(output: str, save: str | None, force: bool) -> str | None:
    """Return None for stdout. A file that may not be replaced is refused before anything is detected."""
    if save is None and output == "-":
        return None
    if save is not None and output != "-":
        raise fault("--save and -o each name the file.", "Leave one out.")
    path = output if save is None else path_for(save)
    if os.path.isfile(path) and os.path.getsize(path) and not force:
        raise InputError(Problem("it exists, and may hold your changes.", "To replace it:  --force", path))
    require_replaceable(path, "site")
    return path


def _print_next_steps(path: str, saved_name: str | None, unknown_count: int) -> None:
    written = f"Wrote {path}"
    if unknown_count:
        written += f", with {unknown_count} marked UNKNOWN"
    name = shlex.quote(saved_name or os.path.join(".", path))
    click.echo(printable(f"{written}."), err=True)
    click.echo(printable(f"Check it with:  ngcflow doctor --site {name} --on-node"), err=True)
    if saved_name == DEFAULT_SITE:
        click.echo("It is used where there is no --site, --target or NGCFLOW_SITE.", err=True)
    elif saved_name and saved_name == only_own_site() and not site_files(DEFAULT_SITE):
        click.echo("While it is your only site, it needs no --site or NGCFLOW_SITE.", err=True)
    elif saved_name:
        click.echo(f"To make it the default:  export NGCFLOW_SITE={name}", err=True)
