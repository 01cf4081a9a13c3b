"""podman run, with or without root."""

from __future__ import annotations

from ngcflow.image.reference import ImageRef
from ngcflow.render import shell
from ngcflow.render.job import Job, Launch
from ngcflow.render.runtimes import _docker_like
from ngcflow.render.shell import Expr, Raw, option

PER_TASK = False


def launch(job: Job) -> Launch:
    plan, image = job.plan, job.workload.image
    before = [
        "# Podman's own init, catatonit, is an optional package; tini does the same job.",
        "init=$(command -v /usr/libexec/podman/catatonit catatonit tini-static docker-init | sed q) || true",
    ]
    options = [
        option("--init", Raw('${init:+"--init-path=$init"}'), why="so that SIGTERM stops the program"),
        option("--http-proxy=false", why="host variables stay out"),
    ]
    if plan.mounts or plan.gpus.number != 0:
        options.append(option("--security-opt", "label=disable", why="SELinux would hide mounts and GPUs"))
    if isinstance(image, ImageRef) and image.on_loopback:
        options.append(option("--tls-verify=false", why="the registry is on this machine"))

    ids, why = _docker_like.gpu_ids(job), "CDI; before Podman 5, --gpus does nothing"
    if isinstance(ids, Expr) and plan.gpus.number:
        before.append(f"IFS=, read -ra gpus <<<{shell.quote(ids)}")
        options.append(option(Raw('"${gpus[@]/#/--device=nvidia.com/gpu=}"'), why=why))
    elif plan.gpus.number != 0:
        for number, name in enumerate(str(ids or "all").split(",")):
            options.append(option("--device", f"nvidia.com/gpu={name}", why="" if number else why))

    if plan.user == "caller":
        before += [
            'user=(--user "$(id -u):$(id -g)")',
            "((EUID == 0)) || user+=(--userns keep-id --group-add keep-groups) # only without root",
        ]
        options.append(option(Raw('"${user[@]}"'), why="new files are yours, and you keep your groups"))
    elif plan.user != "image":
        options.append(option("--user", "0:0" if plan.user == "root" else plan.user))
    return _docker_like.launch(job, "podman", options, before)
