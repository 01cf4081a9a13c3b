"""Host paths as volumes: a claim, a hostPath, or for code ConfigMaps."""

from __future__ import annotations

import json
import posixpath
import re
from typing import NamedTuple

from ngcflow.schedulers.kubernetes.kind import kind_of
from ngcflow.schedulers.kubernetes.manifests import code_archive, config_map, quoting, start_up
from ngcflow.schedulers.kubernetes.manifests.code import STORAGE_REMEDY, CodeFile
from ngcflow.schedulers.kubernetes.manifests.local_facts import LocalFacts, covering_volume
from ngcflow.schedulers.kubernetes.manifests.manifest import Commented, Object, without_empty
from ngcflow.workload import paths
from ngcflow.workload.common_fields import Mount
from ngcflow.workload.findings import Findings
from ngcflow.workload.frozen import Frozen, by_position
from ngcflow.workload.paths import JobPath
from ngcflow.workload.plan import CACHE_FIELD, Plan
from ngcflow.workload.units import format_size

# The fields whose folders the job makes, if they are not there.
_MADE_BY_THE_JOB = ("output", "home", CACHE_FIELD)
_SERVER_SIDE = "It is too big for a plain `kubectl apply`: add --server-side."
_VARIABLE = r"\$\{(\w+)\}"


class _VolumePath(NamedTuple):
    """A folder as a volume and a path inside it, which may hold ${NGCFLOW_JOB_ID} and ${NGCFLOW_INDEX}."""

    source: Object
    inside: str = ""
    read_only: bool = False


class NewFolder(NamedTuple):
    """A folder that an init container must make."""

    mount: Object
    """A mount of its whole volume."""
    path: str
    """Its path in a container that has that mount."""


class Unpacking(NamedTuple):
    """How an init container fills /code."""

    command: list[str]
    mounts: list[Object]


class Storage:
    """The volumes of a Plan's pods, and their mounts."""

    def __init__(self, plan: Plan, facts: LocalFacts, name: str, findings: Findings) -> None:
        self._plan = plan
        self._findings = findings
        self._names_by_source: dict[str, str] = {}
        self.volumes: list[Object] = []
        self.mounts: list[Object] = []
        self.config_maps: list[Object] = []
        self.needs_server_side = False
        self.unpacking: Unpacking | None = None
        self.new_folders: list[NewFolder] = []

        if all(str(mount.target) != "/dev/shm" for mount in plan.mounts):
            self._mount_shared_memory()
        for mount in plan.mounts:
            field = plan.field_of(mount)
            if field == "code" and facts.code is not None:
                self._mount_packed_code(mount, facts.code, name)
            elif field == "code" and plan.frozen and plan.frozen.jobs:
                self._mount_frozen_code(mount, plan.frozen)
            elif field == CACHE_FIELD and not self._has_volume_for(mount):
                self._mount_empty_cache(mount)
            elif self._check_path(mount, field):
                self._mount(mount, field, self._locate(mount, field))
        if start_up.is_wanted(plan):
            self.mounts.append({"name": self._volume("start-up", start_up.VOLUME), **start_up.MOUNT})

    def _mount_shared_memory(self) -> None:
        source: Object = {
            "medium": Commented("Memory", "the default /dev/shm, 64 MB, crashes NCCL and data loaders")
        }
        if self._plan.workload.shm:
            source["sizeLimit"] = format_size(self._plan.workload.shm, "Mi", "Gi")
        self.mounts.append({"name": self._volume("shm", {"emptyDir": source}), "mountPath": "/dev/shm"})

    def _mount_packed_code(self, mount: Mount, files: list[CodeFile], name: str) -> None:
        if config_map.holds(files):
            packed = config_map.pack(files, name)
        else:
            packed = code_archive.pack(files, name, self._findings)
        self.config_maps = packed.config_maps
        self.needs_server_side = packed.needs_server_side
        remedy = _SERVER_SIDE if packed.needs_server_side else ""
        carried = "no volume holds code, so it travels in the manifest"
        # Knative allows an init container only if a flag is on.
        if kind_of(self._plan) == "knative" and config_map.holds(files):
            self._findings.note("code", f"{carried}, and /code is read-only.", remedy)
            self._mount(mount, "code", _VolumePath(packed.volume, packed.inside))
            return

        self._findings.note("code", f"{carried}. What a pod writes to /code is lost when it ends.", remedy)
        source = {"name": self._volume("packed-code", packed.volume), "mountPath": config_map.PACKED}
        source |= without_empty(subPath=packed.inside, readOnly=True)
        self._mount(mount, "code", _VolumePath({"emptyDir": {}}))
        self.unpacking = Unpacking(packed.command, [source, self.mounts[-1]])

    def _mount_frozen_code(self, mount: Mount, frozen: Frozen) -> None:
        """The job's own /code or a live part of it. Each lies in the code folder, and so on its volume."""
        plan = self._plan
        assert plan.workload.code
        whole = Mount(plan.workload.code, mount.target)
        if not self._check_path(whole, "code"):
            return
        source = str(mount.source)
        array = plan.workload.array
        if str(mount.target) == paths.CODE and plan.job_id:
            source = str(mount.source.bind(paths.JOB_ID, plan.job_id))
            if array and array.size > 1:
                source = by_position(frozen, plan.job_id, "${JOB_COMPLETION_INDEX}")
        place = self._locate(whole, "code")
        inside = place.inside + source.removeprefix(str(whole.source))
        self._mount(mount, "code", place._replace(inside=inside.strip("/")))

    def _has_volume_for(self, mount: Mount) -> bool:
        plan = self._plan
        if covering_volume(plan, mount.source):
            return True
        if mount.source.variables or kind_of(plan) == "knative":
            return False
        return bool(plan.scheduler_settings.get("host_paths"))

    def _mount_empty_cache(self, mount: Mount) -> None:
        """A cache only saves time, so one that belongs to another kind of machine is no error."""
        message = f"{CACHE_FIELD}: no claim holds {mount.source}, so the model is downloaded for each run."
        self._findings.note(CACHE_FIELD, message, "Choose a folder on one of the site's kubernetes.volumes.")
        self.mounts.append({"name": self._volume("cache", {"emptyDir": {}}), "mountPath": str(mount.target)})

    def _volume(self, name: str, source: Object) -> str:
        """Add a volume and give its name. A claim may be listed only once, however often it is mounted."""
        key = json.dumps(source, sort_keys=True)
        if "emptyDir" not in source and key in self._names_by_source:
            return self._names_by_source[key]
        if name == "mounts":
            name = f"mount-{len(self.volumes)}"
        self.volumes.append({"name": name, **source})
        self._names_by_source[key] = name
        return name

    def _mount(self, mount: Mount, field: str, place: _VolumePath) -> None:
        label = field.rpartition(".")[2]
        name = self._volume(label, place.source)
        expression = _expression(place.inside)
        entry: Object = {"name": name, "mountPath": str(mount.target)}
        if "${" in place.inside:
            entry["subPathExpr"] = expression
        elif place.inside:
            entry["subPath"] = place.inside
        if mount.read_only or place.read_only:
            entry["readOnly"] = True
        self.mounts.append(entry)

        if field not in _MADE_BY_THE_JOB:
            return
        if place.read_only:
            message = f"{field} is on a volume that the site makes read-only."
            self._findings.error(field, message, "Choose a folder on another volume.")
        elif place.inside:
            top = f"/mnt/{label}"
            self.new_folders.append(NewFolder({"name": name, "mountPath": top}, f"{top}/{expression}"))

    def _check_path(self, mount: Mount, field: str) -> bool:
        """Whether a pod can be given the mount's folder. If not, that is an error."""
        folder = covering_volume(self._plan, mount.source)
        inside = _path_inside(mount.source, folder)
        unknown = re.findall(_VARIABLE, inside)
        if field == "output":
            unknown = [name for name in unknown if name not in (paths.JOB_ID, paths.INDEX)]
        elif field == "mounts" and self._plan.workload.array:
            unknown = [name for name in unknown if name != paths.INDEX]
        unknown += mount.target.variables

        item = mount if field == "mounts" else None
        if unknown:
            message = f"{field}: a pod has no ${{{unknown[0]}}} to expand in {mount.source}."
            self._findings.error(field, message, "Write the path in full, without ~ or variables.", item=item)
            return False
        if ".." in inside.split("/"):
            message = f"{field}: {mount.source} leaves its volume."
            self._findings.error(field, message, "Remove the ..", item=item)
            return False
        if not folder and not self._plan.scheduler_settings.get("host_paths"):
            message = f"{field}: a pod cannot see the host path {mount.source}."
            remedy = f"Leave it out on this target.\n{STORAGE_REMEDY}"
            self._findings.error(field, message, remedy, item=item, needs="kubernetes")
            return False
        return True

    def _locate(self, mount: Mount, field: str) -> _VolumePath:
        """On the claim that covers it, or else on the node."""
        folder = covering_volume(self._plan, mount.source)
        if folder:
            volume = self._plan.scheduler_settings["volumes"][folder]
            inside = posixpath.join(volume.get("sub_path", ""), _path_inside(mount.source, folder))
            claim = {"persistentVolumeClaim": {"claimName": volume["pvc"]}}
            return _VolumePath(claim, inside.rstrip("/"), volume.get("read_only", False))
        if field in _MADE_BY_THE_JOB:
            return _new_folder_on_node(str(mount.source), self._plan.workload.folder)
        if paths.INDEX in mount.source.variables:
            return _new_folder_on_node(str(mount.source), self._plan.workload.folder)
        return _VolumePath({"hostPath": {"path": str(mount.source)}})


def _path_inside(path: JobPath, folder: JobPath | None) -> str:
    """Relative to `folder`, or without one to the root."""
    return str(path).removeprefix(str(folder or "")).lstrip("/")


def _new_folder_on_node(path: str, workload_folder: str) -> _VolumePath:
    """A folder that may not exist yet, as a path below one that does: kubelet would make that as root."""
    parent = workload_folder
    if parent == "/" or not path.startswith(f"{parent}/"):
        parent = posixpath.dirname(path.partition("${")[0])
    source = {"hostPath": {"path": parent, "type": "DirectoryOrCreate"}}
    return _VolumePath(source, path.removeprefix(parent).lstrip("/"))


def _expression(path: str) -> str:
    """The path with each ${NAME} as $(NAME), which Kubernetes expands."""
    expression = ""
    start = 0
    for variable in re.finditer(_VARIABLE, path):
        expression += quoting.literal(path[start : variable.start()]) + f"$({variable[1]})"
        start = variable.end()
    return expression + quoting.literal(path[start:])
