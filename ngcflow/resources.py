"""The data folders that ship with the package."""

import os

_PACKAGE = os.path.dirname(os.path.abspath(__file__))


def path(folder: str, *names: str) -> str:
    """A path under `recipes` or `templates`: inside the package in a wheel, beside it in a checkout."""
    root = _PACKAGE if os.path.isdir(os.path.join(_PACKAGE, folder)) else os.path.dirname(_PACKAGE)
    return os.path.join(root, folder, *names)


def read(folder: str, *names: str) -> str:
    with open(path(folder, *names), encoding="utf-8") as file:
        return file.read()
