"""A workload: what to run, the same on every cluster."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ngcflow.errors import InputError, Problem, closest
from ngcflow.images.parse import holds_password
from ngcflow.images.reference import ImageRef
from ngcflow.workload import document, overrides, recipes
from ngcflow.workload.arrays import Array
from ngcflow.workload.blocks import BLOCK_NAMES
from ngcflow.workload.common_fields import Mount
from ngcflow.workload.document import YamlNode
from ngcflow.workload.findings import Findings, Origin, Origins
from ngcflow.workload.kinds import Context, Values, merge
from ngcflow.workload.overrides import Override
from ngcflow.workload.paths import JobPath
from ngcflow.workload.values import Gpus, Port
from ngcflow.workload.workload_fields import WORKLOAD

Source = str | os.PathLike[str] | Mapping[str, object]

# Lets the remaining checks run when the real image is unreadable. It is never rendered.
_UNREAD_IMAGE = ImageRef("unread.invalid", "image", "0")
_JOB_ID = r"\d{6}-\w{5}|last"


class PartOf(NamedTuple):
    """Where a submission stands in a job that has several."""

    job: str = ""
    follows: str = ""
    """The id of the part before it."""


@dataclass(frozen=True)
class Workload:
    """The checked fields of a workload file. Times are in seconds and sizes in bytes."""

    name: str
    image: ImageRef | JobPath
    command: str | tuple[str, ...] | None = None
    entrypoint: bool = True
    code: JobPath | None = None
    output: JobPath | None = None
    home: JobPath | None = None
    mounts: tuple[Mount, ...] = ()
    workdir: JobPath | None = None
    gpus: Gpus = Gpus(1)  # noqa: RUF009 - a tuple
    nodes: int = 1
    tasks: int | str | None = None
    mpi: bool = False
    time: int | None = None
    cpus: int | None = None
    memory: int | None = None
    shm: int | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    pass_env: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    ports: tuple[Port, ...] = ()
    user: str | None = None
    array: Array | None = None
    retries: int | None = None
    blocks: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The `slurm`, `docker` and other blocks, by name."""
    folder: str = field(default="/", compare=False)
    """Where the file's relative paths start."""
    _origins: Origins = field(default_factory=dict, repr=False, compare=False)
    # A new field goes last, as programs may give these by position.
    bench: Mapping[str, Any] | None = None
    priority: str | None = None
    preemptible: bool | None = None
    serve: Mapping[str, Any] | None = None
    live: bool | None = None
    frozen: Mapping[str, Any] | None = None
    """The copy of `code` that `run` has made."""
    pip: JobPath | tuple[str, ...] | None = None
    installed: Mapping[str, Any] | None = None
    """The packages that `run` has installed for `pip`."""
    sweep: Mapping[str, tuple[str, ...]] | None = None
    installed_by_point: Mapping[str, Mapping[str, Any]] | None = None
    stall: int | None = None
    _has_swept_fields: bool = field(default=False, repr=False, compare=False)
    """The swept values that all its copies share are in their fields already."""
    _swept_flags: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """A command of flags, with those values. `command` keeps each {KEY}, as a repeat may run other points."""
    _withheld: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """Variables that its job must not inherit: the secrets of the job that it prepares."""
    _part_of: PartOf = field(default=PartOf(), repr=False, compare=False)


class _WorkloadFile(NamedTuple):
    root: YamlNode
    folder: str
    """Where its relative paths start."""
    default_name: str | None = None


def read_workload(source: Source | None, changes: Iterable[Override], findings: Findings) -> Workload:
    """A workload from a path, `-`, a recipe's name or a mapping. Check `findings` before using it."""
    file = _open(source, findings)
    values = _read_layers(file, changes, findings)
    findings.origins[""] = file.root.origin
    if not isinstance(file.root.value, dict):
        findings.raise_errors()

    if "image" not in values:
        remedy = "Add one, such as image: nvcr.io/nvidia/pytorch:25.06-py3"
        findings.error("image", "there is no image.", remedy)
        values["image"] = _UNREAD_IMAGE
    values.setdefault("name", file.default_name or _name_of_image(values["image"]))
    values.pop("version", None)
    blocks = {name: values.pop(name) for name in BLOCK_NAMES if name in values}
    for name, value in values.items():
        if isinstance(value, list):
            values[name] = tuple(dict.fromkeys(value))
    return Workload(**values, blocks=blocks, folder=file.folder, _origins=dict(findings.origins))


def is_as_in_a_recipe(workload: Workload, name: str) -> bool:
    """Whether the field has its value from a built-in recipe, and not from the user."""
    origin = workload._origins.get(name)
    return origin is not None and origin.source in map(
        _recipe_source, recipes.names_in(recipes.folder("workload"))
    )


def _recipe_source(name: str) -> str:
    return f"recipe {name}"


def _read_layers(file: _WorkloadFile, changes: Iterable[Override], findings: Findings) -> Values:
    """The file's values, with each override merged over them in turn."""
    layers = [file.root]
    for change in changes:
        layers.append(overrides.apply(change, layers, findings))

    values: Values = {}
    for layer in layers:
        # A path typed on the command line is relative to the current folder, as the shell completed it.
        folder = file.folder if layer is file.root else current_folder()
        given = WORKLOAD.read(layer, "", Context(folder, findings)) or {}
        replaced = {mount.target for mount in given.get("mounts", ())}
        values["mounts"] = [mount for mount in values.get("mounts", ()) if mount.target not in replaced]
        values = merge(values, given)
    return values


def _name_of_image(image: ImageRef | JobPath) -> str:
    if isinstance(image, ImageRef):
        return os.path.basename(image.repository)
    return _stem(str(image))


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def current_folder() -> str:
    """As the shell names it: a login node's physical path may not exist on the compute nodes."""
    logical = os.environ.get("PWD", "")
    try:
        if os.path.isabs(logical) and os.path.isdir(logical) and os.path.samefile(logical, "."):
            return logical
        return os.getcwd()
    except OSError as error:
        raise InputError(
            Problem(f"the current folder is unusable: {error.strerror}.", "cd to another.")
        ) from None


def folder_of(path: str) -> str:
    """The absolute folder that holds the file at `path`."""
    folder = os.path.dirname(path)
    if ".." in folder.split(os.sep):
        return os.path.realpath(folder)
    return os.path.normpath(os.path.join(current_folder(), folder))


def _open(source: Source | None, findings: Findings) -> _WorkloadFile:
    if source is None:
        return _WorkloadFile(YamlNode({}, Origin("command line")), current_folder())
    if isinstance(source, Mapping):
        return _WorkloadFile(document.from_python(source, Origin("<workload>")), current_folder())
    path = os.fspath(source)
    if _is_stream(path):
        return _WorkloadFile(document.read_file(path, findings), current_folder())
    if not os.path.isfile(path):
        names = recipes.names_in(recipes.folder("workload"))
        if path in names:
            text = recipes.Recipe(path, "workload").text
            return _WorkloadFile(document.parse(text, _recipe_source(path), findings), current_folder(), path)
        if holds_password(path):
            message = "that is no file, and seems to hold a password."
            raise InputError(Problem(message, "Give an image with --image."))
        if not os.path.isdir(path):
            raise InputError(Problem("there is no such file or recipe.", _hint(path, names), path))
    _refuse_a_program(path)
    return _WorkloadFile(document.read_file(path, findings), folder_of(path), _stem(path))


def _refuse_a_program(path: str) -> None:
    """It would otherwise be reported as YAML with a mistake in it."""
    if path.endswith(".py"):
        remedy = "Write a workload with `ngcflow init`, and name the program in its command."
    elif path.endswith((".sh", ".sbatch", ".slurm", ".pbs")):
        remedy = "If it launches a container, `ngcflow import` turns it into one."
    else:
        return
    raise InputError(Problem("that is a program, and not a workload.", remedy, path))


def _is_stream(path: str) -> bool:
    """Whether it is stdin, a pipe or a device, whose folder and name mean nothing."""
    if path == "-":
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _hint(path: str, recipe_names: list[str]) -> str:
    if ":" in path:
        return f"For an image without a file, write --image {path}"
    if re.fullmatch(_JOB_ID, path):
        return f"For a job, write  shell --job {path}  or  run --repeat {path}"
    for ending in (".yaml", ".yml", ".json"):
        similar = os.path.splitext(path)[0] + ending
        if os.path.isfile(similar):
            return f'Did you mean "{similar}"?'
    match = closest(path, recipe_names)
    if match:
        return f'Did you mean the recipe "{match}"?'
    remedy = "Start a workload with `ngcflow init`, or pick one from `ngcflow recipes`."
    if re.fullmatch(r"[\w-]+", path):
        remedy += f"\nIf it names a job, write  shell --job {path}  or  run --repeat {path}"
    return remedy
