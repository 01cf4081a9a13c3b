"""A site: what differs between clusters and never between workloads."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ngcflow.errors import InputError, Problem, closest
from ngcflow.images.mirrors import Mirrors
from ngcflow.resources import site_files, site_folders
from ngcflow.workload import document, recipes
from ngcflow.workload.document import YamlNode
from ngcflow.workload.findings import Findings, Origin, Origins
from ngcflow.workload.kinds import Context, Values, merge
from ngcflow.workload.site_fields import SITE
from ngcflow.workload.workload import Source, current_folder, folder_of


@dataclass(frozen=True)
class Site:
    """The checked fields of a site file, merged with those of the sites that it extends."""

    name: str | None
    """What `--site` would be given to find it."""
    settings: Mapping[str, Any]
    """The fields by name. Times are in seconds."""
    _origins: Origins = field(repr=False, compare=False)

    @property
    def mirrors(self) -> Mirrors:
        return Mirrors.of(self.settings.get("mirrors", {}))

    def on(self, partition: str | None) -> Site:
        """The site as it is in one partition or queue."""
        changes = self.settings.get("partitions", {}).get(partition)
        if not changes:
            return self
        origins = dict(self._origins)
        for prefix in (f"partitions.{partition}.", f"queues.{partition}."):
            origins.update(_origins_below(self._origins, prefix))
        return Site(self.name, _layered(self.settings, changes), origins)

    def filled_with(self, found: Mapping[str, Any]) -> Site:
        """The site with the settings that its scheduler gave for one job. No partition overrides those."""
        settings = merge(self.settings, found)
        if "partitions" in settings:
            settings["partitions"] = {
                name: _without(own, found) for name, own in settings["partitions"].items()
            }
        return replace(self, settings=settings)

    def without(self, found: Mapping[str, Any]) -> Site:
        """Undoes `filled_with`."""
        return replace(self, settings=_without(self.settings, found))


def _origins_below(origins: Origins, prefix: str) -> Origins:
    """Those of the fields whose names start with `prefix`, keyed by the rest of the name."""
    below: dict[object, Origin] = {}
    for key, origin in origins.items():
        if isinstance(key, str) and key.startswith(prefix):
            below[key.removeprefix(prefix)] = origin
        elif isinstance(key, tuple) and key[0].startswith(prefix):
            name, item = key
            below[name.removeprefix(prefix), item] = origin
    return below


def _without(settings: Mapping[str, Any], removed: Mapping[str, Any]) -> Values:
    kept = {}
    for name, value in settings.items():
        if name not in removed:
            kept[name] = value
        elif isinstance(value, Mapping):
            kept[name] = _without(value, removed[name])
    return kept


NO_SITE = Site(None, {}, {})


def site_names(*, built_in: bool = True) -> list[str]:
    folders = site_folders()
    if not built_in:
        folders = folders[:-1]
    return sorted({name for folder in folders for name in recipes.names_in(folder)})


def read_site(source: Source, findings: Findings) -> Site:
    """A site from a name, a path or a mapping. Check `findings` before using it."""
    if isinstance(source, Mapping):
        name = None
        root = document.from_python(source, Origin("<site>"))
        settings = _read(root, current_folder(), [], findings)
    else:
        name = os.fspath(source)
        path = name
        if isinstance(source, str):
            path = _find(name, "", [], Origin("--site"))
        settings = _read_file(path, [], findings)
    return Site(name, settings, {key: origin for key, origin in findings.origins.items() if key != ""})


def _read_file(path: str, chain: list[str], findings: Findings) -> Values:
    label = path
    if os.path.dirname(path) == recipes.folder("site"):
        label = f"site {os.path.basename(path).removesuffix('.yaml')}"
    root = document.read_file(path, findings, label)
    if root.value == {}:
        raise InputError(
            Problem("the site file is empty.", "Start one with `ngcflow init bcm-slurm`.", label)
        )
    return _read(root, folder_of(path), [*chain, os.path.realpath(path)], findings)


def _read(root: YamlNode, base: str, chain: list[str], findings: Findings) -> Values:
    inherited = _read_parent(root, base, chain, findings)
    own = SITE.read(root, "", Context(base, findings)) or {}
    own.pop("extends", None)
    own.pop("version", None)
    if "queues" in own:
        own["partitions"] = merge(own.pop("queues"), own.get("partitions", {}))
    return _layered(inherited, own)


def _read_parent(root: YamlNode, base: str, chain: list[str], findings: Findings) -> Values:
    """The settings of the site that this one extends. `chain` has the files that are being read."""
    if not isinstance(root.value, dict) or "extends" not in root.value:
        return {}
    parent = root.value["extends"]
    if not isinstance(parent.value, str) or parent.is_null:
        return {}
    try:
        path = _find(parent.value, base, chain, parent.origin)
        return _read_file(path, chain, findings)
    except InputError as error:
        findings.errors += error.problems
        findings.mark_unread("extends")
        return {}


def _layered(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> Values:
    merged = merge(lower, upper)
    # An empty mapping is how a site asks for no limits.
    if upper.get("ulimits") == {}:
        merged["ulimits"] = {}
    return merged


def _find(name: str, base: str, chain: list[str], origin: Origin) -> str:
    """The file for a path or a name. A name skips the files in `chain`, so a site can extend its namesake."""
    if "\0" not in name and ("/" in name or name.endswith((".yaml", ".yml", ".json"))):
        found = [os.path.join(base, os.path.expanduser(name))]
    else:
        found = site_files(name)
    for path in found:
        if os.path.realpath(path) not in chain:
            if not os.path.exists(path):
                raise InputError(Problem(f"there is no site file {path}.", "Check the path.", *origin))
            return path
    if found:
        raise InputError(
            Problem(f'"{name}" extends itself.', "Remove extends from one of these sites.", *origin)
        )
    names = site_names()
    match = closest(name, names)
    remedy = f"The sites are: {', '.join(names)}."
    if match:
        remedy = f'Did you mean "{match}"?'
    remedy += f"\nGive a file by its path (./{name}.yaml), or put it in {site_folders()[0]}."
    raise InputError(Problem(f'there is no site named "{name}".', remedy, *origin))
