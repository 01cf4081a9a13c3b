"""The frames and fixed pieces of the scripts, from the `templates` folder."""

from __future__ import annotations

import re

from ngcflow import resources


def text(name: str, /, **slots: object) -> str:
    """A template with each {{slot}} filled in one pass, so that what fills one is never read as another."""
    frame = resources.read("templates", f"{name}.sh").rstrip("\n")
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: str(slots[slot[1]]), frame)


def lines(name: str, /, **slots: object) -> list[str]:
    return text(name, **slots).split("\n")
