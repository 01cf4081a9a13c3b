"""The Python API. What `ngcflow.__all__` lists is public; the command line also uses the rest."""

from typing import TYPE_CHECKING

__all__ = [
    "Artifact",
    "ImageRef",
    "Override",
    "Recipe",
    "Site",
    "Workload",
    "image_notes",
    "list_recipes",
    "list_targets",
    "load_site",
    "load_workload",
    "parse_image",
    "render_source",
    "render_workload",
    "schema",
    "site_names",
]

if TYPE_CHECKING:
    from ngcflow.api.images import image_notes, parse_image
    from ngcflow.api.rendering import list_targets, render_source, render_workload
    from ngcflow.api.workloads import load_site, load_workload, schema
    from ngcflow.image.reference import ImageRef
    from ngcflow.render.artifact import Artifact
    from ngcflow.workload.overrides import Override
    from ngcflow.workload.recipes import Recipe, list_recipes
    from ngcflow.workload.site import Site, site_names
    from ngcflow.workload.workload import Workload
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use, so that `check` does not wait for what `render` needs.
        from importlib import import_module

        modules = ("api.images", "api.workloads", "api.rendering", "workload.recipes")
        for module in modules if name in __all__ else ():
            if hasattr(loaded := import_module(f"ngcflow.{module}"), name):
                return getattr(loaded, name)
        raise AttributeError(f"module 'ngcflow.api' has no attribute {name!r}")
