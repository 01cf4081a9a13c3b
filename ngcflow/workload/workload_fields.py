"""The fields of a workload file."""

from __future__ import annotations

from ngcflow.errors import fault
from ngcflow.workload import values
from ngcflow.workload.arrays import Array, parse_array
from ngcflow.workload.bench_fields import BENCH
from ngcflow.workload.blocks import block_fields, top_level_hints
from ngcflow.workload.code_fields import CODE_FIELDS
from ngcflow.workload.common_fields import (
    BOOL,
    COUNT,
    COUNT_OR_ZERO,
    DURATION,
    ENV,
    HOST_PATH,
    MOUNTS,
    NAMES,
    PRIORITY,
    SIZE,
    TEXT,
    VERSION,
    host_path,
)
from ngcflow.workload.document import YamlNode
from ngcflow.workload.image_field import IMAGE
from ngcflow.workload.kinds import Context, Custom, Field, FieldSet, ListOf, Scalar, text_of
from ngcflow.workload.paths import CODE, JobPath, parse_path
from ngcflow.workload.pip_fields import PIP_FIELDS
from ngcflow.workload.serve_fields import SERVE
from ngcflow.workload.sweep_fields import SWEEP_FIELDS


def _command(node: YamlNode, field: str, context: Context) -> str | tuple[str, ...]:
    if isinstance(node.value, list):
        words = tuple(text_of(item) for item in node.value)
        if words and words[0]:
            return words
    else:
        text = text_of(node)
        if text.strip():
            return text
    raise fault("it names no program.", "Leave the field out to run the image's own command.")


def _output(node: YamlNode, field: str, context: Context) -> JobPath:
    return host_path(node, context, placeholders=True)


def _workdir(node: YamlNode, field: str, context: Context) -> JobPath:
    return parse_path(text_of(node), CODE)


def _array(node: YamlNode, field: str, context: Context) -> Array:
    if isinstance(node.value, str) and node.value.isdecimal():
        context.findings.origins[field, LONE_NUMBER] = node.origin
    return parse_array(",".join(text_of(item) for item in node.as_list()))


# Among the origins, it marks an array that was written as one number, which may have been meant as a count.
LONE_NUMBER = "lone number"
_PATH = {"type": "string"}
_FIELDS = {
    "version": VERSION,
    "name": Field(TEXT, "The job's name. The default is the file's name."),
    "image": Field(
        IMAGE,
        "The container image, with a fixed tag or a digest, or the path of a .sif or .sqsh file.",
    ),
    "command": Field(
        Custom(_command, {"type": ["string", "array"], "items": TEXT.schema(), "minItems": 1}),
        "What to run, as a bash script or a list of arguments. The default is the image's own command.",
    ),
    "entrypoint": Field(BOOL, "Set it to false to skip the image's entrypoint; default true."),
    "code": Field(HOST_PATH, "The folder that the job gets at /code. `run` freezes it at submission."),
    **CODE_FIELDS,
    **PIP_FIELDS,
    "output": Field(
        Custom(_output, _PATH),
        "A folder such as runs/{name}-{id}, which is mounted at /output and also gets the log.",
    ),
    "home": Field(
        HOST_PATH, "A folder to keep as $HOME, mounted at /userhome. Without it, $HOME is temporary."
    ),
    "mounts": Field(
        MOUNTS, "Host paths to mount, each as PATH, SRC:DST[:ro] or {source, target, read_only}."
    ),
    "workdir": Field(
        Custom(_workdir, _PATH),
        "The folder in which the command starts. The default is /code, or else the image's own.",
    ),
    "gpus": Field(
        Scalar(values.parse_gpus, "number", "string"),
        "The GPUs of each node: a number, all, a model (h100:8), devices (device=0,1), "
        "part of a GPU (0.5 or memory=20G) or a MIG slice (mig-1g.10gb:1). The default is 1.",
    ),
    "nodes": Field(COUNT, "The number of nodes. The default is 1."),
    "tasks": Field(
        Scalar(values.parse_tasks, "integer", "string", pattern="^(per-gpu|[0-9]+)$"),
        "The processes to start on each node: a number or per-gpu. The default is 1.",
    ),
    "mpi": Field(BOOL, "Starts the tasks as MPI ranks, by default one for each GPU."),
    "time": Field(DURATION, "The time limit, such as 90m, 4h, 2d or 04:00:00."),
    "cpus": Field(COUNT, "The CPUs of each node. On a cluster, the default is the GPUs' share of the node."),
    "memory": Field(
        SIZE, "The memory of each node, with a default as for `cpus`. G, GB and Gi all mean 2^30 bytes."
    ),
    "shm": Field(SIZE, "The size of /dev/shm. The default is 16G, or a pod's memory."),
    "env": Field(ENV, "Environment variables. The values are literal, so $VAR is not expanded."),
    "pass_env": Field(
        NAMES,
        "Variables to copy from the host, if set there, or else over ssh from your machine.",
    ),
    "secrets": Field(NAMES, "The names of secret variables, whose values are read at launch."),
    "ports": Field(
        ListOf(Scalar(values.parse_port, "integer", "string")),
        "Ports to publish, each as 8888 or [ADDRESS:]HOST:CONTAINER. The default address is 127.0.0.1.",
    ),
    "user": Field(
        Scalar(values.parse_user),
        "The user to run as: caller, image, root or UID:GID. The default is caller (on Kubernetes, image).",
    ),
    "array": Field(
        Custom(_array, {"type": ["string", "integer", "array"], "items": {"type": ["string", "integer"]}}),
        "The numbers of the copies to run, such as 1-20, 0-90:10 or 3,4,10. Add %4 for four at a time.",
    ),
    **SWEEP_FIELDS,
    "retries": Field(
        COUNT_OR_ZERO, "How often to restart after preemption, a node failure, the time limit or a stall."
    ),
    "stall": Field(DURATION, "Stops the job once it has shown no work for this long, such as 20m."),
    "priority": Field(PRIORITY, "One of the site's priorities, or the name of a QOS or PriorityClass."),
    "preemptible": Field(BOOL, "Lets the job borrow idle GPUs, and be stopped when they are needed."),
    "serve": Field(SERVE, "Makes it a service."),
    "bench": Field(BENCH, "How `bench run` measures it. With this, the job samples its GPUs."),
    **block_fields(for_site=False),
}

_OTHER_NAMES = {
    "mounts": "volumes volume binds bind",
    "env": "environment envs environ variables",
    "command": "cmd args run script",
    "time": "walltime timeout time_limit",
    "workdir": "working_dir workingdir cwd pwd",
    "memory": "mem ram",
    "shm": "shm_size",
    "gpus": "gpu gres ngpus accelerators gpus_per_node",
    "cpus": "ncpus cores cpus_per_task",
    "nodes": "nnodes num_nodes",
    "tasks": "ntasks ntasks_per_node",
    "image": "container container_image",
    "name": "job_name",
    "stall": "stall_timeout hang_timeout idle_timeout watchdog",
    "priority": "qos priority_class priorityclassname",
    "serve": "service",
    "serve.replicas": "replicas",
}
_MEANT = {other: name for name, others in _OTHER_NAMES.items() for other in others.split()}
_SITE_ONLY = (
    "setup scheduler runtime driver max_time default_time image_cache cache_owners pull_on ulimits devices "
    "extends partitions"
)

WORKLOAD = FieldSet(
    _FIELDS,
    {
        **top_level_hints(_MEANT, for_site=False),
        **dict.fromkeys(_SITE_ONLY.split(), "It belongs in a site file, given with --site."),
        "target": "Choose the target with --target, or in a site file.",
    },
)
