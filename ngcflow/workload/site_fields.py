"""The fields of a site file."""

from __future__ import annotations

from ngcflow import runtimes, schedulers
from ngcflow.images.mirrors import parse_prefix
from ngcflow.workload.blocks import block_fields, top_level_hints
from ngcflow.workload.common_fields import (
    COUNT,
    COUNT_OR_ZERO,
    DURATION,
    ENV,
    HOST_PATH,
    MOUNTS,
    NAME,
    SIZE_OR_NONE,
    VERSION,
    choice,
)
from ngcflow.workload.kinds import Field, FieldSet, KeyHint, ListOf, MapOf, Scalar, did_you_mean
from ngcflow.workload.units import parse_cpus_or_none
from ngcflow.workload.values import matching, one_of

_ULIMITS = (
    "as core cpu data fsize locks memlock msgqueue nice nofile nproc rss rtprio rttime sigpending stack"
)
_parse_limit = matching(r"(-1|\d{1,19})(:(-1|\d{1,19}))?", "a limit", "Write a number, -1 or SOFT:HARD.")

_PER_PARTITION = {
    "runtime": Field(
        choice(*runtimes.NAMES),
        "The container runtime, or host for none. The default is docker locally and apptainer on PBS.",
    ),
    "gpu": Field(
        Scalar(matching(r"\w[\w .-]*", "a GPU model", "Write a name such as H100.")),
        "The GPU model, such as H100, which images must fit.",
    ),
    "gpus_per_node": Field(
        COUNT_OR_ZERO, "How many GPUs a node has, and what `gpus: all` means under a scheduler."
    ),
    "cpus_per_gpu": Field(
        Scalar(parse_cpus_or_none, "number", "string"),
        "The CPUs to request per GPU, or none. By default `run` works it out.",
    ),
    "memory_per_gpu": Field(
        SIZE_OR_NONE,
        "The memory to request per GPU, or none. By default `run` works it out.",
    ),
    "driver": Field(
        Scalar(matching(r"\d{3,4}(\.\d+){0,2}", "a driver version", "Write 535.161.08."), "string", "number"),
        "The NVIDIA driver's version, which images must fit.",
    ),
    "arch": Field(choice("amd64", "x86_64", "arm64", "aarch64", "ppc64le"), "The nodes' CPU architecture."),
    "max_time": Field(DURATION, "The longest time limit that a job may ask for."),
    "default_time": Field(DURATION, "The time limit for workloads that set none."),
    "max_queued": Field(COUNT, "How many waiting or running jobs one user may have."),
    "image_cache": Field(HOST_PATH, "The folder for .sif and .sqsh files, which every node must see."),
    "image_compression": Field(
        choice("gzip", "lz4", "lzo", "zstd"),
        "How .sif and .sqsh files are compressed. Every node must be able to read it, "
        "so the default is cautious: usually gzip for Apptainer and lzo for Enroot.",
    ),
    "cache_owners": Field(
        ListOf(
            Scalar(matching(r"\w[\w.@-]*", "a user", "Write a user's name or number."), "string", "integer")
        ),
        "The users, besides you and root, whose files in image_cache are trusted.",
    ),
    "package_cache": Field(HOST_PATH, "The folder for what `pip` installs, which every node must see."),
    "pull_on": Field(
        choice("login", "compute"),
        "Where images are pulled and packages installed. By default the login node is tried first.",
    ),
    "setup": Field(ListOf(Scalar(str)), "Shell text run in a login bash on every node, and before a pull."),
    "env": Field(ENV, "Variables for every workload."),
    "mounts": Field(MOUNTS, "Mounts for every workload."),
    "devices": Field(
        ListOf(Scalar(matching(r"/dev/[\w./-]+", "a device", "Write a path such as /dev/infiniband."))),
        "Device files for Docker and Podman. Other runtimes see all of /dev.",
    ),
    "ulimits": Field(
        MapOf(
            Scalar(one_of(*_ULIMITS.split())),
            Scalar(lambda text: _parse_limit(text.replace("unlimited", "-1")), "integer", "string"),
        ),
        "Limits for Docker and Podman. They replace the default, {memlock: -1, stack: 67108864}.",
    ),
    **block_fields(for_site=True),
}

# For each key that people bring from other tools, the field that they mean.
_MEANT = {
    "volumes": "mounts",
    "registry": "mirrors",
    "registry_mirrors": "mirrors",
    "gpus": "gpus_per_node",
    "cpus": "cpus_per_gpu",
    "memory": "memory_per_gpu",
    "mem_per_gpu": "memory_per_gpu",
}
_HINTS: dict[str, str | KeyHint] = {
    **top_level_hints(_MEANT, for_site=True),
    "modules": "Write setup: [module load NAME]",
    "time": did_you_mean("default_time", "max_time"),
    **dict.fromkeys(("image", "command", "code", "nodes"), "It belongs in a workload file."),
}
_PARTITIONS = MapOf(NAME, FieldSet(_PER_PARTITION, _HINTS))

parse_ssh_host = matching(
    r"[\w\[][\w.@:/%+=\[\]-]*",
    "a host for ssh",
    "Write an alias, USER@HOST or ssh://USER@HOST:PORT. Options belong in ~/.ssh/config.",
)
SSH_FIELDS = {
    "ssh": Field(Scalar(parse_ssh_host), "The login node, as you name it to ssh."),
    "ssh_python": Field(Scalar(str), "Shell text that starts Python 3.10 or later on the login node."),
    "ssh_folder": Field(HOST_PATH, "The cluster's folder for files sent over ssh; default ~/ngcflow-work."),
}

SITE = FieldSet(
    {
        "version": VERSION,
        "extends": Field(Scalar(str), "The name or path of a site that this one builds on."),
        "scheduler": Field(choice(*schedulers.NAMES), "The scheduler that runs the jobs; default local."),
        **SSH_FIELDS,
        "mirrors": Field(
            MapOf(Scalar(parse_prefix), Scalar(parse_prefix)),
            "The mirror to use for each registry, as in nvcr.io: harbor.example.com/ngc.",
        ),
        **_PER_PARTITION,
        "partitions": Field(
            _PARTITIONS, "For each partition, the fields that differ there, such as gpu or max_time."
        ),
        "queues": Field(_PARTITIONS, "Another name for partitions."),
    },
    _HINTS,
)
