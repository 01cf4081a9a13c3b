"""The Plan: a workload on one site and target, with every default and override applied."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ngcflow.images.reference import ImageRef
from ngcflow.runtimes import runtime_named
from ngcflow.runtimes.protocol import Runtime
from ngcflow.schedulers import scheduler_named
from ngcflow.schedulers.protocol import Scheduler
from ngcflow.workload import paths
from ngcflow.workload.blocks import BLOCK_NAMES
from ngcflow.workload.common_fields import Mount
from ngcflow.workload.findings import Findings
from ngcflow.workload.frozen import Frozen, code_mounts, frozen_of
from ngcflow.workload.kinds import merge
from ngcflow.workload.packages import package_mounts
from ngcflow.workload.paths import JobPath
from ngcflow.workload.service import Service, completed, service_of
from ngcflow.workload.site import Site
from ngcflow.workload.stalls import MEETING_PLACE, needs_meeting_place
from ngcflow.workload.strictness import awaiting_its_signal, bash_flags
from ngcflow.workload.targets import Target, partition_of, site_scheduler, site_target
from ngcflow.workload.values import Gpus
from ngcflow.workload.workload import Workload

CACHE_FIELD = "serve.cache"
_DEFAULT_ULIMITS = {"memlock": "-1", "stack": "67108864"}
_HOST_NETWORK_OPTION = r"--net(work)?[= ]host\b"


class Plan(NamedTuple):
    workload: Workload
    """For the fields that no site changes. Where the Plan has a field of the same name, use that."""
    site: Site
    target: Target
    name: str
    """Letters, digits, `.`, `_` and `-` only."""
    job_id: str | None
    gpus: Gpus
    tasks: int
    time: int | None
    user: str
    workdir: JobPath | None
    output: JobPath | None
    mounts: tuple[Mount, ...]
    """All of them, `code`, `output` and `home` included, parents first."""
    env: Mapping[str, str]
    ulimits: Mapping[str, str]
    blocks: Mapping[str, Mapping[str, Any]]
    interactive: bool = False
    """For a shell: the container has the terminal, and nothing is logged."""
    service: Service | None = None

    @property
    def image(self) -> ImageRef | JobPath:
        """What is pulled and run: the workload's image, in the site's mirror if there is one."""
        if isinstance(self.workload.image, ImageRef):
            return self.site.mirrors.mirrored(self.workload.image)
        return self.workload.image

    @property
    def original_image(self) -> ImageRef | JobPath:
        """The name by which the image is judged, also where the workload names the mirror itself."""
        if isinstance(self.workload.image, ImageRef):
            return self.site.mirrors.original(self.workload.image)
        return self.workload.image

    @property
    def scheduler(self) -> Scheduler:
        return scheduler_named(self.target.scheduler)

    @property
    def runtime(self) -> Runtime | None:
        """None where the scheduler starts the containers itself."""
        if not self.scheduler.uses_runtimes:
            return None
        return runtime_named(self.target.runtime)

    @property
    def scheduler_settings(self) -> Mapping[str, Any]:
        """The scheduler's own block, if it has one."""
        return self.blocks.get(self.target.scheduler, {})

    @property
    def runtime_options(self) -> Sequence[str]:
        """The `options` of the runtime's own block, if it has one."""
        options: Sequence[str] = self.blocks.get(self.target.runtime, {}).get("options", ())
        return options

    @property
    def folders(self) -> list[JobPath]:
        """Those that are made before the start."""
        folders = [self.output, self.workload.home]
        if self.service:
            folders.append(self.service.cache)
        if needs_meeting_place(self.workload, is_batch=self.scheduler.is_batch):
            folders.append(MEETING_PLACE.source)
        return [folder for folder in folders if folder]

    @property
    def is_tracked(self) -> bool:
        """Whether the script itself must record how the job went."""
        return bool(self.job_id) and self.scheduler.is_batch and not self.interactive

    @property
    def has_container(self) -> bool:
        return _has_container(self.target)

    @property
    def frozen(self) -> Frozen | None:
        """None if the job gets the code folder itself."""
        return frozen_of(self.workload)

    @property
    def setup(self) -> list[str]:
        return list(self.site.settings.get("setup", ()))

    @property
    def devices(self) -> list[str]:
        return list(dict.fromkeys(self.site.settings.get("devices", ())))

    @property
    def image_cache(self) -> JobPath | None:
        return self.site.settings.get("image_cache")

    @property
    def argv(self) -> tuple[str, ...]:
        """The command as arguments; empty for the image's own."""
        command = self.workload._swept_flags or self.workload.command
        if isinstance(command, str):
            # Without the final line break, bash replaces itself with the last program, so signals reach that.
            return ("bash", "-c", command.strip("\n"))
        return command or ()

    @property
    def launched(self) -> list[str]:
        """The arguments that the container gets: `argv`, with a bash that stops at a failure."""
        if not isinstance(self.workload.command, str):
            return list(self.argv)
        text = self.argv[-1]
        flags = bash_flags(text)
        if self.scheduler.is_batch:
            text = awaiting_its_signal(text)
        return ["bash", *flags, text]

    @property
    def checkpoints(self) -> bool:
        """Whether the program should expect to be stopped, and started again."""
        if self.service:
            return False
        if self.workload.retries is None:
            return bool(self.workload.preemptible)
        return self.workload.retries > 0

    @property
    def grace(self) -> int:
        """The seconds from SIGTERM to SIGKILL, where we choose. Slurm and Kubernetes give 30."""
        return 120 if self.checkpoints else 30

    @property
    def shares_network(self) -> bool:
        """Whether the program listens on the host's own addresses."""
        if self.runtime is None:
            return False
        if not self.runtime.has_own_network or self.workload.nodes > 1:
            return True
        return bool(re.search(_HOST_NETWORK_OPTION, " ".join(self.runtime_options)))

    @property
    def address(self) -> str:
        """Where the program must listen for its first port to be reached as `ports` says, and no further."""
        if self.shares_network and not self.workload.ports[0].is_public:
            return "127.0.0.1"
        return "0.0.0.0"

    @property
    def takes_address(self) -> bool:
        return paths.ADDRESS in " ".join(self.argv)

    @property
    def image_file(self) -> JobPath | None:
        image = self.workload.image
        if isinstance(image, ImageRef) or not self.has_container:
            return None
        return image

    def provides(self, path: str) -> bool:
        """Whether the user's own mounts or options put something at a path of the container."""
        if any(f"{path}/".startswith(f"{mount.target}/") for mount in self.mounts):
            return True
        return any(path in word for word in self.runtime_options)

    def names_folder(self, folder: str) -> bool:
        """Whether the command or a variable has a path that starts with this folder."""
        as_start_of_path = rf"(?<![\w./~$}}-]){folder}(?![\w.-])"
        return any(re.search(as_start_of_path, text) for text in (*self.argv, *self.env.values()))

    def field_of(self, mount: Mount) -> str:
        """The field that asked for a mount."""
        if mount in self.workload.mounts or mount in self.site.settings.get("mounts", ()):
            return "mounts"
        if mount == MEETING_PLACE:
            return "stall"
        target = str(mount.target)
        if self.service and target == self.service.server.cache:
            return CACHE_FIELD
        if self.frozen and (target == paths.LIVE_CODE or target.startswith(f"{paths.CODE}/")):
            return "code"
        return paths.FOLDER_FIELDS.get(target, "mounts")


def make_plan(
    workload: Workload,
    site: Site,
    target: Target | None,
    job_id: str | None,
    findings: Findings,
    *,
    interactive: bool = False,
) -> Plan | None:
    """Join them; None if there is no telling which target is meant."""
    if target is None and any(findings.is_unread(field) for field in ("extends", "scheduler", "runtime")):
        return None
    scheduler = scheduler_named(target.scheduler if target else site_scheduler(site))
    site = site.on(partition_of(site, scheduler.name, workload.blocks))
    findings.origins = {**site._origins, **workload._origins}

    blocks = _merged_blocks(workload, site, scheduler, target)
    if target is None:
        kind = scheduler.rules.default_kind(blocks.get(scheduler.name, {}))
        target = site_target(site, kind, findings)
    if target is None:
        return None

    service = service_of(workload, site, target)
    if service and not interactive:
        workload = completed(workload, service)
    name = slug(workload.name)
    output = _output(workload, name, job_id)
    gpus = workload.gpus
    if gpus.number is None and not scheduler.is_local:
        gpus = Gpus(site.settings.get("gpus_per_node"))

    plan = Plan(
        workload=workload,
        site=site,
        target=target,
        name=name,
        job_id=job_id,
        gpus=gpus,
        tasks=_tasks(workload, gpus, site, findings),
        time=workload.time or site.settings.get("default_time"),
        user=workload.user or scheduler.rules.default_user,
        workdir=_workdir(workload),
        output=output,
        mounts=_mounts(workload, site, target, output, service),
        env={},
        ulimits=site.settings.get("ulimits", _DEFAULT_ULIMITS),
        blocks=blocks,
        interactive=interactive,
        service=service,
    )
    return plan._replace(env=_environment(plan))


def _has_container(target: Target) -> bool:
    return not scheduler_named(target.scheduler).uses_runtimes or runtime_named(target.runtime).has_container


def _merged_blocks(
    workload: Workload, site: Site, scheduler: Scheduler, target: Target | None
) -> dict[str, Mapping[str, Any]]:
    blocks: dict[str, Mapping[str, Any]] = {}
    for name in BLOCK_NAMES:
        blocks[name] = merge(site.settings.get(name, {}), workload.blocks.get(name, {}))
    if scheduler.has_block:
        blocks[scheduler.name] = scheduler.rules.complete_settings(blocks[scheduler.name], target)
    return blocks


def slug(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", plain)[:100].strip("._-") or "job"


def _output(workload: Workload, name: str, job_id: str | None) -> JobPath | None:
    if not workload.output:
        return None
    output = workload.output.bind(paths.NAME, name)
    if job_id:
        output = output.bind(paths.JOB_ID, job_id)
    return output


def _workdir(workload: Workload) -> JobPath | None:
    if workload.code and not workload.workdir:
        return paths.literal(paths.CODE)
    return workload.workdir


def _tasks(workload: Workload, gpus: Gpus, site: Site, findings: Findings) -> int:
    """For one node."""
    if not workload.tasks:
        if workload.mpi and gpus.number != 0:
            return _one_per_gpu(gpus, site, findings)
        return 1
    if isinstance(workload.tasks, int):
        return workload.tasks
    return _one_per_gpu(gpus, site, findings)


def _one_per_gpu(gpus: Gpus, site: Site, findings: Findings) -> int:
    number = gpus.number
    if number is None:
        number = site.settings.get("gpus_per_node")
    if number:
        return number
    reason = "there are no GPUs"
    if number is None:
        reason = "the number of GPUs is not known"
    field = "tasks" if "tasks" in findings.origins else "mpi"
    findings.error(field, f"one task per GPU, but {reason}.", "Give gpus or tasks as a number.", needs="gpus")
    return 1


def _mounts(
    workload: Workload, site: Site, target: Target, output: JobPath | None, service: Service | None
) -> tuple[Mount, ...]:
    folders = {paths.OUTPUT: output, paths.HOME: workload.home}
    if service:
        folders[service.server.cache] = service.cache
    named = [Mount(source, paths.literal(place)) for place, source in folders.items() if source]
    is_batch = scheduler_named(target.scheduler).is_batch
    if needs_meeting_place(workload, is_batch=is_batch) and _has_container(target):
        named.append(MEETING_PLACE)
    # The last mount on a target wins, so a workload can replace one of the site's.
    code = code_mounts(workload, has_container=_has_container(target))
    mounts = (*site.settings.get("mounts", ()), *code, *named, *package_mounts(workload), *workload.mounts)
    by_target = {mount.target: mount for mount in mounts}
    return tuple(sorted(by_target.values(), key=lambda mount: str(mount.target).count(os.sep)))


def _environment(plan: Plan) -> dict[str, str]:
    """The literal variables: a service's, then the site's, then the workload's."""
    env = {}
    service = plan.service
    if service and service.cache and plan.has_container:
        for name, below in service.cache_variables().items():
            env[name] = service.server.cache + below
    if service:
        env.update(service.nim_variables())
    env.update(plan.site.settings.get("env", {}))
    env.update(plan.workload.env)
    for name in (*plan.workload.pass_env, *plan.workload.secrets):
        env.pop(name, None)
    return env
