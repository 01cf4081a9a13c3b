"""The data folders that ship with the package, and the user's own folders."""

import os

_PACKAGE = os.path.dirname(os.path.abspath(__file__))


def path(folder: str, *names: str) -> str:
    """A path under `recipes` or `templates`: inside the package in a wheel, beside it in a checkout."""
    root = _PACKAGE if os.path.isdir(os.path.join(_PACKAGE, folder)) else os.path.dirname(_PACKAGE)
    return os.path.join(root, folder, *names)


def read(folder: str, *names: str) -> str:
    with open(path(folder, *names), encoding="utf-8") as file:
        return file.read()


def xdg_folder(variable: str, default: str) -> str:
    """A relative value is ignored, as it would mean the current folder."""
    root = os.environ.get(variable, "")
    return root if os.path.isabs(root) else os.path.expanduser(default)
