"""Old findings that a project has accepted. They are known by file, rule and image, so lines may move."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterable

from ngcflow.atomic import replace_file
from ngcflow.errors import InputError, Problem
from ngcflow.pinning.results import Finding

FORMAT = 1
_Key = tuple[str, str, str]


def save(findings: Iterable[Finding], path: str) -> None:
    counts = Counter(_key(finding, path) for finding in findings)
    rows = [
        dict(zip(("path", "rule", "image", "count"), (*key, counts[key]), strict=True))
        for key in sorted(counts)
    ]
    try:
        replace_file(path, json.dumps({"version": FORMAT, "findings": rows}, indent=2) + "\n")
    except OSError as error:
        raise InputError(
            Problem(f"cannot write the baseline: {error.strerror}.", "Check the path.", path)
        ) from None


def new_among(findings: Iterable[Finding], path: str) -> list[Finding]:
    allowed, new = _load(path), []
    for finding in findings:
        key = _key(finding, path)
        allowed[key] -= 1
        if allowed[key] < 0:
            new.append(finding)
    return new


def _key(finding: Finding, path: str) -> _Key:
    """Paths start at the baseline's folder, so it holds wherever the command runs."""
    folder, name = os.path.split(finding.path)
    inside = os.path.relpath(
        os.path.join(os.path.realpath(folder), name), os.path.realpath(os.path.dirname(path))
    )
    return inside, finding.rule, finding.image


def _load(path: str) -> Counter[_Key]:
    remedy = f"Write it with:  ngcflow check --write-baseline {path}"
    try:
        with open(path, "rb") as file:
            data = json.load(file)
        if data["version"] == FORMAT:
            return Counter(
                {(row["path"], row["rule"], row["image"]): int(row["count"]) for row in data["findings"]}
            )
        message, remedy = (
            f"version {data['version']} of the baseline format is not known.",
            "Upgrade ngcflow.",
        )
    except OSError as error:
        message = f"cannot read the baseline: {error.strerror}."
    except (ValueError, LookupError, TypeError, RecursionError, OverflowError):
        message = "that is not a baseline, or it is damaged."
    raise InputError(Problem(message, remedy, path))
