"""The notes on what the text leaves open, gathered so that each kind is said once."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ngcflow.importer.draft import WorkloadDraft
from ngcflow.importer.shell.gaps import Gap

_IN_EVERY_JOB = re.compile(r"NGCFLOW_\w+|HOME|USER")
_MAX_LISTED = 12
# For each kind of note, in the order in which they are given: the message about a list, and the remedy.
_NOTES = {
    "blank": (
        "you must fill in {}.",
        "Variables are not expanded there, so write the value in the workload.",
    ),
    "outside": (
        "these are not set in the text, so they come from the job's environment: {}.",
        "Export each, or write its value.",
    ),
    "computed": (
        "these were set by host commands, which the workload does not run: {}.",
        "Export each, or write its value.",
    ),
    "arguments": ("these were set from the script's arguments: {}.", "Export each, or write its value."),
    "scheduler": ("these are set only by the original's scheduler: {}.", ""),
    "inside": ("these are now expanded in the container, and no longer on the host: {}.", ""),
    "default": ("these are not set in the text, so their defaults are used: {}.", ""),
    "condition": (
        "these depend on a condition that is known only at run time: {}.",
        "Check the chosen values against the comment at the end of the workload.",
    ),
    "not_followed": (
        "the import does not follow this, which may change a value or the folder: {}.",
        "Check the workload against the text.",
    ),
    "appended": ("these are appended to but never set, so they are assumed to start empty: {}.", ""),
    "again": ("these are set in several code blocks, and the last value is used: {}.", "Check each."),
    "script": (
        "{} is taken to be <script>, in the current folder.",
        "Import it from the script's own folder.",
    ),
    "loop": (
        "the launch is in a loop, and the workload is one iteration of it.{}",
        "For many copies, set array.",
    ),
}


class GapNotes:
    def __init__(self, draft: WorkloadDraft) -> None:
        self.draft = draft
        self._items: dict[str, list[str]] = {kind: [] for kind in _NOTES}
        self._blanks_by_field: dict[str, list[str]] = {}

    def add_blank(self, gap: Gap, field: str) -> None:
        """For a gap that the user must fill in."""
        self.draft.open_fields.add(field)
        shown = gap.text
        if len(shown) >= 60:
            shown = f"{shown[:57]}..."
        self._blanks_by_field.setdefault(field, []).append(shown)

    def add_passed(self, gap: Gap) -> None:
        """For a variable that is taken from where the job starts."""
        if gap.line and gap.is_argument:
            self._items["arguments"].append(f"{gap.name} (line {gap.line})")
        elif gap.line:
            self._items["computed"].append(f"{gap.name} (line {gap.line})")
        elif gap.name.startswith(("SLURM_", "PBS_")):
            self._items["scheduler"].append(gap.name)
        elif not _IN_EVERY_JOB.fullmatch(gap.name):
            self._items["outside"].append(gap.name)

    def add_filled_in_container(self, gap: Gap) -> None:
        self._items["inside"].append(gap.text[:60])

    def report(self) -> None:
        places = [
            f"{listed(dict.fromkeys(blanks))} in {field}" for field, blanks in self._blanks_by_field.items()
        ]
        if places:
            self._items["blank"].append(listed(places, separator="; "))
        for doubt in sorted(self.draft.launch.doubts):
            if doubt.kind != "stored":
                self._items[doubt.kind].append(doubt.name)
        for kind, items in self._items.items():
            if items:
                message, remedy = _NOTES[kind]
                self.draft.note(message.format(listed(dict.fromkeys(items))), remedy)


def listed(items: Iterable[str], separator: str = ", ") -> str:
    names = list(items)
    text = separator.join(names[:_MAX_LISTED])
    if len(names) > _MAX_LISTED:
        text += f" and {len(names) - _MAX_LISTED} more"
    return text
