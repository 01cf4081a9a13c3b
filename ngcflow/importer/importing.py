"""From an existing launch line to a workload."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ngcflow.errors import InputError, Problem, fault
from ngcflow.importer import pasted
from ngcflow.importer.conversion import Conversion, convert
from ngcflow.importer.gap_writer import ImportContext
from ngcflow.render.rendering import render_workload
from ngcflow.render.script import SCRIPT_VARIABLES
from ngcflow.workload.image_field import IMAGE_FILES
from ngcflow.workload.workload import current_folder, folder_of

_ANY_IMAGE = "example.org/image:1"
_LABELS = {"": "<text>", "-": "<stdin>"}


@dataclass(frozen=True)
class ImportedWorkload:
    """A workload made from a launch line. Read `notes` before trusting it."""

    text: str
    """The workload file."""
    fields: Mapping[str, Any]
    """The same as data, which `load_workload` takes once no blank is left in it."""
    runtime: str
    scheduler: str
    """Those of the original, named as in a site file. On Kubernetes, `runtime` is empty."""
    line: int
    """Where the launch starts in the text."""
    notes: tuple[Problem, ...] = ()


def import_workload(
    source: str | os.PathLike[str] | None = None,
    *,
    text: str | None = None,
    argv: Sequence[str] | None = None,
    line: int | None = None,
    service: str | None = None,
    relative_to: str | os.PathLike[str] | None = None,
) -> ImportedWorkload:
    """Turn a launch in a file, on stdin (`-`), in `text` or as `argv` into a workload. Nothing is executed.

    A Compose file or a Kubernetes manifest is a launch too. `line` chooses among several, and so does
    `service`, the name of a service, an object or a container. `relative_to` is the folder that the workload
    will be saved in, if that is not the current one.
    Raises InputError if there is no launch that can be read.
    """
    if [source, text, argv].count(None) != 2:
        raise fault("import_workload takes a source, a text or an argv.", "Give one of the three.")
    path = ""
    if source is not None:
        path = os.fspath(source)
        _require_no_launch(path)
    label: str | None = _LABELS.get(path, path)
    if argv is not None:
        text = _as_line(argv)
        label = None

    base = folder_of(os.path.join(relative_to or "", "workload.yaml"))
    context = ImportContext(current_folder(), base, SCRIPT_VARIABLES, os.path.exists)
    try:
        if text is None:
            text = pasted.read(path)
        result = convert(text, context, line=line, service=service, folder=_folder_of_file(path))
    except InputError as error:
        raise InputError(*_located(error.problems, label)) from None
    notes = _located(result.notes + _obstacles(result), label)
    return ImportedWorkload(result.text, result.fields, result.runtime, result.scheduler, result.line, notes)


def _folder_of_file(path: str) -> str | None:
    if path == "-" or path.startswith(("/dev/", "/proc/")) or not os.path.isfile(path):
        return None
    return folder_of(path)


def _require_no_launch(path: str) -> None:
    # The message does not repeat the text, which may hold a key.
    if not os.path.lexists(path) and len(path.split()) > 2:
        raise fault(
            "the argument is not a file, and looks like the launch itself.",
            "Put -- before it, or give - and use stdin.",
        )


def _as_line(argv: Sequence[str]) -> str:
    if len(argv) == 1:
        return argv[0]  # One word is a whole line that was in quotes.
    return shlex.join(argv)


def _located(problems: Iterable[Problem], label: str | None) -> tuple[Problem, ...]:
    """A launch that came as arguments has no label, and no lines."""
    if label is None:
        return tuple(replace(problem, source=None, line=None) for problem in problems)
    return tuple(replace(problem, source=label) for problem in problems)


def _obstacles(result: Conversion) -> list[Problem]:
    """What else stops the workload where the original ran, or else where it is likely to run next."""
    fields = dict(result.fields)
    is_file = fields["image"].endswith(IMAGE_FILES)
    if "image" in result.open_fields and not is_file:
        fields["image"] = _ANY_IMAGE  # Its fault is known, and would hide the others.
    prefix = "it does not render yet"
    problems = _render_errors(fields, result.scheduler, result.runtime)
    if not problems and result.scheduler == "kubernetes":
        prefix = "on Docker"
        problems = _render_errors(fields, "local", "docker")
    elif not problems and result.scheduler == "local":
        fields["gpus"] = 1  # A note already asks for a number.
        if result.is_defined or "serve" in fields:
            prefix = "on Kubernetes"
            problems = _render_errors(fields, "kubernetes", "")
        else:
            fields.setdefault("command", "true")  # And for a command.
            prefix = "on a cluster"
            problems = _render_errors(fields, "slurm", "apptainer" if is_file else "pyxis")
    return [
        replace(problem, message=f"{prefix}: {problem.message}", line=result.line)
        for problem in problems[:5]
        if problem.field not in result.open_fields
    ]


def _render_errors(fields: Mapping[str, Any], scheduler: str, runtime: str) -> Sequence[Problem]:
    site = {"scheduler": scheduler}
    if runtime:
        site["runtime"] = runtime
    try:
        render_workload(fields, site, allow_floating=True)
    except InputError as error:
        return error.problems
    return ()
