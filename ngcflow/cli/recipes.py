"""Commands that start a workload file, and turn one into a launch."""

from __future__ import annotations

import os
from dataclasses import asdict

import click

from ngcflow.cli.images import allow_floating_option
from ngcflow.cli.options import completer
from ngcflow.cli.output import json_option, print_columns, print_json, print_notes, print_text, write_file
from ngcflow.cli.workload_options import (
    WorkloadCommand,
    overrides,
    sweep_option,
    sweep_overrides,
    workload_options,
)
from ngcflow.errors import InputError, Problem, closest, fault
from ngcflow.overwriting import RENDERED, require_kind, require_no_input
from ngcflow.remote.rendering import render_for_its_site
from ngcflow.workload.overwriting import require_replaceable
from ngcflow.workload.recipes import Recipe, list_recipes

_FILE = click.Path(allow_dash=True, readable=False)


def _recipe_names() -> list[str]:
    return [recipe.name for recipe in list_recipes()]


def _recipe_named(name: str) -> Recipe:
    known = {recipe.name: recipe for recipe in list_recipes()}
    if name in known:
        return known[name]
    remedy = f"The recipes are: {', '.join(known)}."
    guess = closest(name, known)
    if guess:
        remedy = f'Did you mean "{guess}"?'
    raise fault(f'there is no recipe "{name}".', remedy)


@click.command(short_help="Write a workload or site file from a recipe.")
@click.argument("recipe", default="pytorch", shell_complete=completer(_recipe_names))
@click.option("-o", "--output", type=_FILE, help="The file to write, or - for stdout.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def init(recipe: str, output: str | None, force: bool) -> None:
    """Write a workload or site file from a recipe, for you to edit.

    The file is workload.yaml or site.yaml. The default RECIPE is pytorch, and `ngcflow recipes` lists
    the others.

    \b
    Example:
      ngcflow init jupyter -o notebook.yaml
    """
    chosen = _recipe_named(recipe)
    path = output or f"{chosen.kind}.yaml"
    if path == "-":
        print_text(chosen.text)
        return
    if os.path.lexists(path) and not force:
        raise InputError(Problem("it already exists.", "Choose another name with -o, or add --force.", path))
    require_replaceable(path, chosen.kind)
    write_file(path, chosen.text)
    print_text(f"{path}\n")
    arguments = path
    if chosen.kind == "site":
        arguments = f"WORKLOAD --site {os.path.join('.', path)}"
    click.echo(f"Edit it, then check it with:  ngcflow render {arguments}", err=True)


@click.command(short_help="List the built-in workloads and site profiles.")
@json_option
def recipes(as_json: bool) -> None:
    """List the built-in workloads and site profiles.

    Give a recipe's name in place of a file, or copy it with `ngcflow init NAME`.

    \b
    Example:
      ngcflow recipes
      ngcflow render dgx2-resnet --site dgx2
    """
    rows = [{"name": item.name, "kind": item.kind, "summary": item.summary} for item in list_recipes()]
    if as_json:
        print_json({"recipes": rows})
    else:
        print_columns(["NAME", "KIND", "SUMMARY"], (list(row.values()) for row in rows), prose=True)


@click.command(cls=WorkloadCommand, short_help="Write the script or manifest that launches a workload.")
@workload_options
@sweep_option
@click.option("--id", "job_id", metavar="ID", help="Fix the job's id now, instead of when it starts.")
@allow_floating_option
@click.option("--digest", is_flag=True, help="Pin the image to its current digest.")
@click.option("--force", is_flag=True, help="Accept an image that does not fit the site.")
@click.option("-o", "--output", type=_FILE, default="-", help="Write to a file instead of stdout.")
@json_option
def render(
    workload: str | None,
    site: str | None,
    target: str | None,
    settings: tuple[str, ...],
    sweeps: tuple[str, ...],
    job_id: str | None,
    allow_floating: bool,
    digest: bool,
    force: bool,
    output: str,
    as_json: bool,
    **shorthands: str | None,
) -> None:
    """Write the script or manifest that launches a workload.

    WORKLOAD is a file, a recipe's name, or - for stdin. The result runs without ngcflow. The exit code is 2
    for a faulty workload, and 1 if only its image is refused.

    \b
    Examples:
      ngcflow render train.yaml --target pyxis --nodes 4 -o train.sbatch
      ngcflow render llama.yaml --target k8s --digest -o manifests/llama.yaml
      ngcflow render --image nvcr.io/nvidia/pytorch:25.06-py3 -- nvidia-smi
    """
    changes = [*overrides(settings, shorthands), *sweep_overrides(sweeps)]
    if workload is None and not any(change.key == "image" for change in changes):
        raise fault("there is nothing to render.", "Give a workload file, a recipe, or --image.")
    require_no_input(output, [workload, site])
    artifact = render_for_its_site(
        workload,
        changes,
        site,
        target=target,
        job_id=job_id,
        allow_floating=allow_floating,
        force=force,
        digest=digest,
    )
    print_notes(artifact.notes)
    if output != "-":
        require_kind(output, RENDERED)
        write_file(output, artifact.text, executable=artifact.executable)
    if as_json:
        print_json(asdict(artifact))
    elif output == "-":
        print_text(artifact.text)
