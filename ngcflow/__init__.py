"""Describe an NGC container workload once, and write its launch for any cluster."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ngcflow.version import __version__ as __version__

__all__ = [
    "Artifact",
    "Change",
    "CheckReport",
    "Finding",
    "Fit",
    "ImageInfo",
    "ImageRef",
    "Inconclusive",
    "InputError",
    "InvalidImage",
    "LeftAlone",
    "Listing",
    "NgcflowError",
    "NoFit",
    "NotFound",
    "Problem",
    "Recipe",
    "Reference",
    "RefusedTag",
    "RewriteReport",
    "SearchResult",
    "ServiceError",
    "Site",
    "SkippedFile",
    "Tag",
    "TagList",
    "Unreachable",
    "Workload",
    "check_paths",
    "find_outdated",
    "inspect_image",
    "list_recipes",
    "list_tags",
    "list_targets",
    "load_site",
    "load_workload",
    "parse_image",
    "pin_paths",
    "render_workload",
    "resolve_image",
    "schema",
    "search_catalog",
]

if TYPE_CHECKING:
    from ngcflow.api import (
        Artifact,
        ImageRef,
        Recipe,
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
    from ngcflow.api.catalog import (
        Fit,
        ImageInfo,
        Listing,
        SearchResult,
        Tag,
        TagList,
        inspect_image,
        list_tags,
        resolve_image,
        search_catalog,
    )
    from ngcflow.api.pinning import (
        Change,
        CheckReport,
        Finding,
        LeftAlone,
        Reference,
        RewriteReport,
        SkippedFile,
        check_paths,
        find_outdated,
        pin_paths,
    )
    from ngcflow.errors import (
        Inconclusive,
        InputError,
        InvalidImage,
        NgcflowError,
        NoFit,
        NotFound,
        Problem,
        RefusedTag,
        ServiceError,
        Unreachable,
    )
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use, so that no command waits for what only another needs.
        from importlib import import_module

        for module in ("errors", "api", "api.catalog", "api.pinning") if name in __all__ else ():
            if hasattr(loaded := import_module(f"ngcflow.{module}"), name):
                return getattr(loaded, name)
        raise AttributeError(f"module 'ngcflow' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
