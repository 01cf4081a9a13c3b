"""A result as JSON."""

from __future__ import annotations

import errno
import json
import types
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from typing import Any, Union, get_args, get_origin, get_type_hints

from ngcflow.atomic import replace_file
from ngcflow.bench.figures import figures_of, points_with_figures
from ngcflow.bench.measurement import Measurement
from ngcflow.bench.nodes.verdicts import judge_nodes
from ngcflow.bench.results import BenchResult, BenchRun
from ngcflow.errors import InputError, Problem

FORMAT = 1
# These bounds are beyond whatever a log can give, yet nothing that is derived from them overflows.
_SMALLEST = 1e-60
_LARGEST = 1e60
_type_hints = cache(get_type_hints)


def result_fields(result: BenchResult) -> dict[str, Any]:
    """Each point's figures are included for other programs. Reading derives them anew."""
    plain = {"version": FORMAT, **_to_json(result)}
    for point, figures in zip(plain["points"], figures_of(result), strict=True):
        point["figures"] = vars(figures)
    return plain | _node_fields(result)


def _node_fields(result: BenchResult) -> dict[str, Any]:
    if not result.each_node:
        return {}
    return {"each_node": _to_json(result.each_node), "node_comparison": _to_json(judge_nodes(result))}


def measurement_fields(measurement: Measurement) -> dict[str, Any]:
    return {"version": FORMAT, **_to_json(measurement)}


def _to_json(value: Any) -> Any:
    if is_dataclass(value):
        return {name: _to_json(item) for name, item in vars(value).items()}
    if not isinstance(value, tuple):
        return value
    if value and isinstance(value[0], float) and isinstance(value[-1], float):
        # Readings are most of a result, and seven digits of them are enough.
        return [float(f"{number:.7g}") for number in value]
    return list(map(_to_json, value))


class ResultWriter:
    """Saves `result_fields`, with a line for each run. A sweep saves at each step, so the lines are kept."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._lines: dict[int, tuple[BenchRun, str]] = {}
        """By the id of the run. The run is held too, so that no other can get its id."""

    def save(self, result: BenchResult) -> None:
        points = []
        for point, figures in points_with_figures(result):
            runs = [self._line(run) for run in point.runs]
            points.append(_object_ending_in("runs", runs, {**vars(point), "figures": vars(figures)}))
        others = {"version": FORMAT, **vars(result), "each_node": _to_json(result.each_node)}
        if result.is_finished:
            others |= _node_fields(result)
        text = _object_ending_in("points", points, others)
        try:
            replace_file(self.path, text + "\n")
        except OSError as error:
            remedy = "Choose another -o."
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                remedy = "Make room, and the same command resumes."
            problem = Problem(f"cannot write the result: {error.strerror}.", remedy, self.path)
            raise InputError(problem) from None

    def _line(self, run: BenchRun) -> str:
        if id(run) not in self._lines:
            self._lines[id(run)] = run, json.dumps(_to_json(run))
        _, line = self._lines[id(run)]
        return line


def _object_ending_in(key: str, items: list[str], all_fields: Mapping[str, Any]) -> str:
    """A JSON object whose last key is a list of `items`, which are JSON already, one to a line."""
    others = json.dumps({name: value for name, value in all_fields.items() if name != key})
    lines = ",\n".join(items)
    return f'{others[:-1]}, "{key}": [\n{lines}\n]}}'


def parse(text: bytes | bytearray, name: str) -> BenchResult | Measurement:
    """A result, or what `bench parse --json` prints."""
    try:
        given = json.loads(text)
        if not isinstance(given, dict):
            raise ValueError("it is not an object")
        version = given.get("version", FORMAT)
        if not isinstance(version, int) or version <= FORMAT:
            kind = BenchResult if "points" in given else Measurement
            found: BenchResult | Measurement = _dataclass_from_json(kind, given)
            return found
    except (ValueError, RecursionError) as error:
        raise InputError(Problem(f"it is not a whole benchmark result: {error}.", "", name)) from None
    except MemoryError:
        raise InputError(Problem("there is not enough memory to read it.", "", name)) from None
    raise InputError(Problem(f"it is in format {version}.", "That needs a newer ngcflow.", name))


def _from_json(kind: Any, value: Any, key: str) -> Any:
    """The value of `key`, as the type that its field declares. Raises ValueError if it is of another."""
    if kind is float or kind is int:
        is_sane = type(value) in (int, float) and (_SMALLEST < value < _LARGEST or value == 0)
        if is_sane and (kind is float or value % 1 == 0):
            return kind(value)
    elif kind is str:
        if isinstance(value, str):
            return value
    elif kind is Any:
        return _fact_from_json(value, key)
    else:
        return _compound_from_json(kind, value, key)
    raise ValueError(f"{key} has the wrong form")


def _fact_from_json(value: Any, key: str) -> Any:
    """A fact is a word or a number."""
    if isinstance(value, str):
        return value
    if isinstance(value, int):
        return _from_json(int, value, key)
    return _from_json(float, value, key)


def _compound_from_json(kind: Any, value: Any, key: str) -> Any:
    origin = get_origin(kind)
    arguments = get_args(kind)
    if origin in (Union, types.UnionType):
        if value is None:
            return None
        return _from_json(arguments[0], value, key)
    if origin is tuple and isinstance(value, list):
        item_kind = arguments[0]
        if arguments[-1] is ... or len(value) == len(arguments):
            return tuple([_from_json(item_kind, item, key) for item in value])
    elif origin is Mapping and isinstance(value, dict):
        return {name: _from_json(arguments[1], item, key) for name, item in value.items()}
    elif origin is None and isinstance(value, dict):
        return _dataclass_from_json(kind, value)
    raise ValueError(f"{key} has the wrong form")


def _dataclass_from_json(kind: Any, given: dict[str, Any]) -> Any:
    """Keys that are not known are skipped."""
    for field in fields(kind):
        is_required = field.default is MISSING and field.default_factory is MISSING
        if is_required and field.name not in given:
            raise ValueError(f"{field.name} is missing")
    hints = _type_hints(kind)
    return kind(
        **{name: _from_json(hints[name], item, name) for name, item in given.items() if name in hints}
    )
