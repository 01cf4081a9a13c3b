"""Describe an NGC container workload once, and write its launch for any cluster."""

from __future__ import annotations

from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "Artifact",
    "ImageRef",
    "InputError",
    "InvalidImage",
    "NgcflowError",
    "Problem",
    "Recipe",
    "RefusedTag",
    "Site",
    "Workload",
    "list_recipes",
    "list_targets",
    "load_site",
    "load_workload",
    "parse_image",
    "render_workload",
    "schema",
]

if TYPE_CHECKING:
    from ngcflow.api import (
        Artifact,
        ImageRef,
        InputError,
        InvalidImage,
        NgcflowError,
        Problem,
        Recipe,
        RefusedTag,
        Site,
        Workload,
        list_recipes,
        list_targets,
        load_site,
        load_workload,
        parse_image,
        render_workload,
        schema,
    )
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use, so that `ngcflow --version` and shell completion stay quick.
        if name not in __all__:
            raise AttributeError(f"module 'ngcflow' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module("ngcflow.api"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
