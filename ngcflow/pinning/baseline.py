"""Old findings that a project has accepted. They are known by file, rule and image, so lines may move."""

from __future__ import annotations

import json
import os
import shlex
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ngcflow.atomic import replace_file
from ngcflow.errors import InputError, Problem
from ngcflow.pinning.paths import from_folder, shown
from ngcflow.pinning.policy import Policy
from ngcflow.pinning.results import Finding
from ngcflow.text import decode

FORMAT = 1
MAX_BYTES = 16 << 20
_STALE_RULE = "stale-baseline"
_DAMAGED = "that is not a baseline, or it is damaged."


class _FindingKey(NamedTuple):
    path: str
    """It starts at the baseline's folder, so that it holds wherever the command runs."""
    rule: str
    image: str


def save(findings: Iterable[Finding], path: str) -> None:
    _write(Counter(_key_of(finding, path) for finding in findings), path)


def _write(counts: Counter[_FindingKey], path: str) -> None:
    rows = [{**key._asdict(), "count": counts[key]} for key in sorted(counts)]
    try:
        replace_file(path, json.dumps({"version": FORMAT, "findings": rows}, indent=2) + "\n")
    except OSError as error:
        problem = Problem(f"cannot write the baseline: {error.strerror}.", "Check the path.", path)
        raise InputError(problem) from None


def note_on_saving(path: str, path_in_policy: str | None) -> Problem:
    """A baseline excuses nothing until it is named, so the note says how to name it."""
    name = shown(path)
    if path_in_policy and os.path.realpath(path_in_policy) == os.path.realpath(path):
        return Problem(f"wrote {name}, which the policy names.")
    setting = f"baseline = {json.dumps(name, ensure_ascii=False)}"
    return Problem(
        f"wrote {name}, which has no effect until you name it.",
        f"Use it with:  ngcflow check --baseline {shlex.quote(name)}\nOr in ./ngcflow.toml:  {setting}",
    )


class AcceptedFindings:
    """A baseline, held against the findings of one check."""

    def __init__(
        self, path: str, findings: Iterable[Finding], was_judged: Callable[[str, str, str], bool]
    ) -> None:
        """`was_judged` says whether the check would have found an entry, by its real path, rule and image."""
        self._path = path
        self._text = _read(path)
        self._accepted = _load(self._text, path)
        self.new: list[Finding] = []
        unused = self._accepted.copy()
        for finding in findings:
            key = _key_of(finding, path)
            if unused[key] > 0:
                unused[key] -= 1
            else:
                self.new.append(finding)
        folder = os.path.realpath(os.path.dirname(path))
        self._stale: Counter[_FindingKey] = Counter()
        for key, count in (+unused).items():
            name = os.fsdecode(key.path.encode(errors="surrogateescape"))
            if was_judged(os.path.normpath(os.path.join(folder, name)), key.rule, key.image):
                self._stale[key] = count

    def stale_findings(self, policy: Policy) -> list[Finding]:
        """An entry that is no longer needed would excuse the same fault, if it came back."""
        if not self._stale or policy.level_of(_STALE_RULE) == "off":
            return []
        severity = policy.severity_of(_STALE_RULE, is_live=True)
        lines = [number for number, line in enumerate(self._text.splitlines(), 1) if '"path"' in line]
        line_of = dict(zip(self._accepted, lines, strict=False))
        remedy = "Take it out by running the same check with:  --prune-baseline"
        findings = []
        for key, count in self._stale.items():
            message = f"{key.path} no longer has the finding `{key.rule}` for {key.image}."
            if count < self._accepted[key]:
                left = self._accepted[key] - count
                message = (
                    f"{key.path} has only {left} of its {left + count} findings `{key.rule}` for {key.image}."
                )
            line = line_of.get(key, 1)
            findings.append(
                Finding(self._path, line, 1, _STALE_RULE, severity, message, remedy, key.image, "")
            )
        return findings

    def prune(self) -> Problem:
        """Take out what is no longer needed, and return a note that says so. Nothing is ever added."""
        if not self._stale:
            return Problem(f"{shown(self._path)} has nothing to prune.")
        _write(self._accepted - self._stale, self._path)
        return Problem(
            f"pruned {self._stale.total()} of the {self._accepted.total()} findings in {shown(self._path)}."
        )


def _key_of(finding: Finding, baseline_path: str) -> _FindingKey:
    return _FindingKey(from_folder(finding.path, os.path.dirname(baseline_path)), finding.rule, finding.image)


def _remedy(path: str) -> str:
    return f"Write it with:  ngcflow check --write-baseline {path}"


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(
            Problem(f"cannot read the baseline: {error.strerror}.", _remedy(path), path)
        ) from None
    if len(content) > MAX_BYTES:
        raise InputError(Problem(f"a baseline has at most {MAX_BYTES >> 20} MiB.", _remedy(path), path))
    try:
        return decode(content, "surrogatepass")
    except ValueError:
        raise InputError(Problem(_DAMAGED, _remedy(path), path)) from None


def _load(text: str, path: str) -> Counter[_FindingKey]:
    try:
        return _parse(text, path)
    except json.JSONDecodeError as error:
        problem = Problem(f"the baseline is not valid JSON: {error.msg}.", _remedy(path), path, error.lineno)
    except InputError:  # It is a ValueError too.
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        problem = Problem(_DAMAGED, _remedy(path), path)
    raise InputError(problem)


def _parse(text: str, path: str) -> Counter[_FindingKey]:
    data = json.loads(text)
    version = int(data["version"])
    if version != FORMAT:
        message = f"version {version} of the baseline format is not known."
        raise InputError(Problem(message, "Upgrade ngcflow.", path))
    counts: Counter[_FindingKey] = Counter()
    for row in data["findings"]:
        # A baseline that was written in the C locale has its accents as escaped bytes.
        key = _FindingKey(shown(row["path"]), str(row["rule"]), str(row["image"]))
        counts[key] = int(row["count"])
    return counts
