"""What each `--json` prints, mostly from the result types."""

import dataclasses
from typing import Literal, get_args, get_origin, get_type_hints

import ngcflow
from ngcflow.jobs.figures import Total
from ngcflow.site.named import NamedSite
from tests.reference import GENERATED

NAME = "json.md"
INTRODUCTION = f"""\
# JSON

{GENERATED}

`--json` prints one object, with `schema: 1`. Later versions may add keys. An unknown value is null. Sizes are
in bytes, power in watts and dates in ISO 8601. Brackets hold the keys of a nested object or list item.
"""
STORED = """\
## Stored formats

These three have `version: 1`.

- A `.bench.json` file holds a Result.
- A baseline has `findings` [`path`, `rule`, `image`, `count`].
- A job's record is the folder `~/.local/state/ngcflow/jobs/ID`. It holds `record.json`, the inputs \
`workload.json` and `site.json`, the submitted artifact, and `log`. Deleting it forgets the job.
"""


class Choices(tuple):
    """The values that a key can have."""


def keys(shape, *, without=""):
    """A shape maps each key to the shape inside it, or to the name of one, to its Choices, or to None."""
    if isinstance(shape, str):
        return dict.fromkeys(shape.split())
    found = {}
    for name, hint in get_type_hints(shape).items():
        if name not in without.split() and not name.startswith("_"):
            found[name] = _inside(hint)
    return found


def _inside(hint):
    if get_origin(hint) is Literal:
        return Choices(get_args(hint))
    if hint in (ngcflow.Job, ngcflow.Measurement, ngcflow.BenchResult):
        return hint.__name__.removeprefix("Bench")
    if hint is ngcflow.Problem:
        return "Note"
    if hint is ngcflow.ImageRef:
        return None  # It is printed as text.
    if dataclasses.is_dataclass(hint):
        return keys(hint, without="refused")
    for argument in get_args(hint):
        if _inside(argument):
            return _inside(argument)
    return None


def _result():
    shape = {"version": None, **keys(ngcflow.BenchResult)}
    shape["points"]["figures"] = keys(ngcflow.Figures)
    shape["each_node"] = None
    shape["node_comparison"] = keys(ngcflow.NodeComparison) | {"points": None, "slow_pairs": None}
    return shape


def _job():
    shape = keys(ngcflow.Job, without="refused")
    shape["copies"] = "`index`, and the keys above that apply"
    return shape


OBJECTS = {
    "Job": _job(),
    "Image": keys(ngcflow.CachedImage),
    "Note": keys(ngcflow.Problem),
    "Measurement": keys(ngcflow.Measurement),
    "Result": _result(),
}
_JOB_NAMES = keys("id name target image scheduler_id folder")
_FOLDERS = keys("path size")
_FRESHNESS = keys(ngcflow.TagList, without="repository tags notes")
# A tuple is all the keys of a named object, and more.
OUTPUTS = {
    "recipes": {"recipes": keys("name kind summary")},
    "import": keys(ngcflow.ImportedWorkload),
    "render": keys(ngcflow.Artifact),
    "run": _JOB_NAMES,
    "deploy": _JOB_NAMES
    | keys("address healthy failed_id")
    | keys(ngcflow.DeployResult, without="exit_code job failed_job"),
    "status": {"jobs": "Job", "total": keys(Total), "unreachable": None},
    "explain": keys(ngcflow.Explanation),
    "explain --list": {"causes": keys("id summary")},
    "get": keys(ngcflow.FetchedOutput),
    "bench run": ("Result", keys("path")),
    "bench parse": ("Measurement", keys("version")),
    "bench compare": keys(ngcflow.Comparison),
    "bench upgrade": keys(ngcflow.Upgrade) | {"comparison": "as `bench compare`"},
    "bench report": {"results": "Result"},
    "search": {"results": keys(ngcflow.Listing), **_FRESHNESS},
    "tags": {"repository": None, "tags": keys("tag") | keys(ngcflow.Tag, without="name"), **_FRESHNESS},
    "resolve, inspect": keys("image tag") | keys(ngcflow.ImageInfo, without="notes"),
    "ref": keys("registry repository tag digest floating spellings"),
    "pull": ("Image", {}),
    "cache list": {"images": "Image"},
    "cache prune": {"images": "Image", "code": _FOLDERS, "packages": _FOLDERS},
    "check": keys(ngcflow.CheckReport, without="root unanswered notes"),
    "pin, outdated": keys(ngcflow.RewriteReport, without="unanswered notes"),
    "site list": {"default": None, "sites": keys(NamedSite)},
    "site detect": keys(ngcflow.DetectedSite, without="notes"),
    "doctor": keys(ngcflow.DoctorReport) | keys("failed"),
    "gpus": keys(ngcflow.GpuReport, without="notes"),
    "secrets": {"secrets": keys(ngcflow.StoredSecret)},
}
REMARKS = {
    "run": "`id` is null if nothing was left to run.",
    "status": "`unreachable` is absent when every host answers.",
    "pull": "Docker and Podman give only `source` and a null `path`.",
    "pin, outdated": "`diff` needs `--diff`.",
    "Job": "`seconds` and `gpu_hours` cover all attempts and copies.",
    "Result": "Only `--each-node` gives `node_comparison`.",
    "Measurement": "`steady` is null unless `outcome` is `ok`.",
}


def first_with(inner, shape):
    return next(name for name in shape if shape[name] == inner)


def listed(shape):
    if isinstance(shape, str):
        return shape
    if isinstance(shape, tuple):
        name, more = shape
        return " with ".join(filter(None, [name, listed(more)]))
    names = []
    for name, inner in shape.items():
        if isinstance(inner, Choices):
            names.append(f"`{name}` ({'/'.join(inner)})")
        elif isinstance(inner, dict) and first_with(inner, shape) != name:
            names.append(f"`{name}` [as `{first_with(inner, shape)}`]")
        elif inner:
            names.append(f"`{name}` [{listed(inner)}]")
        else:
            names.append(f"`{name}`")
    return ", ".join(names)


def section(title, shapes):
    lines = [f"## {title}", ""]
    for name, shape in shapes.items():
        lines.append(f"- **{name}**: {listed(shape)}. {REMARKS.get(name, '')}".rstrip())
    return "\n".join(lines) + "\n"


def text():
    return "\n".join([INTRODUCTION, section("Commands", OUTPUTS), section("Objects", OBJECTS), STORED])
