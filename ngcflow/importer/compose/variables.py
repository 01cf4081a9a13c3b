"""Compose's variables: those of `.env` are filled in, and the host's stay open."""

from __future__ import annotations

import os
import re

from ngcflow import redaction
from ngcflow.compose_variables import Interpolation, parse_dotenv, parse_template
from ngcflow.errors import fault
from ngcflow.importer.compose import settings
from ngcflow.importer.draft import WorkloadDraft
from ngcflow.importer.gap_notes import listed
from ngcflow.importer.section import Data, Unquoted, writable
from ngcflow.importer.shell.gaps import CWD, GID, HOME, MARK, MAX_LAUNCH, UID, too_large
from ngcflow.importer.shell.values import Doubt
from ngcflow.inputs import read_start
from ngcflow.text import decode

_OF_EVERY_HOST = {"PWD": CWD, "HOME": HOME, "UID": UID, "GID": GID}
_BOOLEANS = ("True", "TRUE", "False", "FALSE")
_MAX_FILE = 1 << 20
_MAX_TEXT = 4 << 20
# What the program is given. The other keys are for Docker: the image, the ports, the folders.
_FOR_THE_PROGRAM = ("environment", "command", "entrypoint", "healthcheck")


def read_text(path: str) -> str | None:
    """None for what is missing or no plain file. A pipe would never end."""
    if not os.path.isfile(path):
        return None
    try:
        data = read_start(path, _MAX_FILE)
    except OSError:
        return None
    if len(data) > _MAX_FILE:
        raise fault(f"{os.path.basename(path)} is over 1 MiB.", "Keep only the lines that matter.")
    return re.sub(r"\r+\n?", "\n", decode(data).lstrip("\ufeff").rstrip("\x1a"))


class ComposeVariables:
    def __init__(self, draft: WorkloadDraft) -> None:
        self.draft = draft
        self.values: dict[str, str] = {}
        self.used: set[str] = set()
        """Those of `values` that the service has used."""
        self._withheld: dict[str, str] = {}
        """By its gap, each value that is not known to be either a secret or a setting."""
        self._size = 0

    def read_dotenv(self, text: str) -> None:
        self.values = self.entries(text, ".env")
        # Only what the service uses is worth a note.
        self.draft.launch.doubts.clear()
        self.used.clear()

    def entries(self, text: str, file: str) -> dict[str, str]:
        """The variables of a file. What may be a secret is a gap."""
        own: dict[str, str] = {}
        outer = self.values
        self.values = dict(outer)
        for entry in parse_dotenv(writable(text)):
            # A key on a line of its own, or a line of a private one, stands where a name would.
            if not entry.name or settings.is_key(entry.name):
                self.draft.note(f"line {entry.line} of {file} is skipped, as it sets no variable.")
            elif entry.template is None:
                own[entry.name] = self.value_of(entry.name)
            else:
                own[entry.name] = self._safe(entry.name, self.text(entry.template, f"{entry.name} in {file}"))
                if entry.name not in outer:
                    self.values[entry.name] = own[entry.name]
        self.values = outer
        return own

    def _safe(self, name: str, value: str) -> str:
        secrets = self.draft.secrets
        if settings.is_random(name, value):
            return secrets.drop(name, value)
        safe = secrets.safe_value(name, value)
        if safe != value or settings.is_setting(name, MARK.sub("", value)):
            return safe
        gap = self.draft.gaps.variable(name)
        if not secrets.holds_secret(name, self._revealed(value)):
            self._withheld.setdefault(gap, self._revealed(value))
        secrets.names.add(name)
        return gap

    def _revealed(self, text: str) -> str:
        revealed = MARK.sub(lambda mark: self._withheld.get(mark[0], mark[0]), text)
        if len(revealed) > MAX_LAUNCH:
            raise too_large()
        return revealed

    def note_withheld(self) -> None:
        """Call this once the service is read."""
        draft = self.draft
        given = "".join([*draft.env.values(), *draft.argv])
        names = [draft.gaps[gap].name for gap in self._withheld if gap in given]
        if not names:
            return
        draft.explained_secrets.update(name for name in names if draft.env.get(name) in self._withheld)
        message = f"these may be secrets, so they were not copied from .env or an env_file: {listed(names)}."
        draft.note(
            message, "Export each before the launch. If one is not a secret, move it from secrets to env."
        )

    def value_of(self, name: str) -> str:
        if name in self.values:
            self.used.add(name)
            return self.values[name]
        return _OF_EVERY_HOST.get(name) or self.draft.gaps.variable(name)

    def filled(self, data: Data, path: str) -> Data:
        """Compose fills in values, and not keys."""
        if isinstance(data, dict):
            return {key: self.filled(item, f"{path}.{key}".lstrip(".")) for key, item in data.items()}
        if isinstance(data, list):
            return [self.filled(item, path) for item in data]
        if data is None:
            return None
        if isinstance(data, Unquoted) and data in _BOOLEANS:
            return data.lower()
        text = self.text(data, path)
        if path.partition(".")[0] in _FOR_THE_PROGRAM:
            return text
        return self._revealed(text)

    def text(self, template: str, place: str) -> str:
        return self._joined(parse_template(template), place)

    def _joined(self, pieces: list[str | Interpolation], place: str) -> str:
        text = ""
        for piece in pieces:
            if isinstance(piece, str):
                text += piece
            else:
                text += self._substituted(piece, place)
            if len(text) > MAX_LAUNCH:
                raise too_large()
        self._size += len(text)
        if self._size > _MAX_TEXT:
            raise too_large()
        return text

    def _substituted(self, use: Interpolation, place: str) -> str:
        if not use.name:
            raise fault(
                f"{place} has a ${{ that Compose refuses.", "Close it, or write $$ for a dollar sign."
            )
        is_set = use.name in self.values or use.name in _OF_EVERY_HOST
        value = self.value_of(use.name)
        if is_set:
            if use.takes_operand(value):
                return self._joined(use.operand, place)
            return value
        if use.operator.endswith("+"):
            self.draft.note(f"{use.name} is taken to be unset, so what depends on it in {place} is empty.")
            return ""
        if use.takes_operand(None):
            return self._default(use, place)
        return value

    def _default(self, use: Interpolation, place: str) -> str:
        default = self._joined(use.operand, place)
        if default == '""' and place == "image":
            return self.draft.gaps.variable(use.name)
        if not default and redaction.is_secret_name(use.name):
            return self.draft.gaps.variable(use.name)
        safe = self.draft.secrets.safe_value(use.name, default)
        if safe == default:
            self.draft.launch.doubts.add(Doubt("default", use.name))
        return safe
