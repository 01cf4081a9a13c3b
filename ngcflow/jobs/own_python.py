"""Calling one of ngcflow's functions in another process."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable

_CALL = """
import importlib, json, sys
places, module, name, *arguments = sys.argv[1:]
sys.path[:] = json.loads(places)
from ngcflow.errors import NgcflowError
try:
    sys.exit(getattr(importlib.import_module(module), name)(*arguments))
except NgcflowError as error:
    sys.exit(str(error))
"""


def command(function: Callable[..., int | None], *arguments: str) -> list[str]:
    """The function takes strings, and returns the exit code. More of them may be appended."""
    places = json.dumps([os.path.abspath(place) for place in sys.path])
    python = [sys.executable, "-X", "utf8", "-c", _CALL]
    return [*python, places, function.__module__, function.__name__, *arguments]
