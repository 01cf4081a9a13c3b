"""A batch job's secrets and registry login, as private files: a scheduler stores its variables."""

from __future__ import annotations

import base64
import json
import os
import shlex
import stat
from typing import TYPE_CHECKING

from ngcflow.image.reference import DOCKER_HUB, NGC

if TYPE_CHECKING:
    from ngcflow.catalog.credentials import Login
    from ngcflow.workload.plan import Plan

_KEYS = (
    "NGC_API_KEY",
    "NGC_CLI_API_KEY",
    "NGC_APP_KEY",
    "APPTAINER_DOCKER_PASSWORD",
    "SINGULARITY_DOCKER_PASSWORD",
)


def secret_file(name: str) -> str:
    config = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(os.environ.get("NGCFLOW_SECRETS") or os.path.join(config, "ngcflow", "secrets"), name)


def secret_value(name: str) -> str | None:
    """By the same rule as a rendered script."""
    if value := os.environ.get(name):
        return value
    try:
        with open(secret_file(name), "rb") as file:
            is_private = stat.S_IMODE(os.fstat(file.fileno()).st_mode) & 0o77 == 0
            return os.fsdecode(file.read(1 << 20)) or None if is_private else None
    except OSError:
        return None


def secret_files(plan: Plan) -> dict[str, str]:
    return {f"secrets/{name}": secret_value(name) or "" for name in plan.workload.secrets}


def without_secrets(plan: Plan) -> dict[str, str]:
    hidden = {*plan.workload.secrets, *_KEYS, "NGCFLOW_RECORD"} - set(plan.workload.pass_env)
    return {name: value for name, value in os.environ.items() if name not in hidden}


def login_files(login: Login, registry: str, folder: str) -> dict[str, str]:
    """The login in each runtime's own form. A pull sources `env`; `folder` is where they will all be."""
    name = registry.rpartition(":")[0] if registry.count(":") == 1 else registry
    realms = {
        NGC: ["authn.nvidia.com"],
        DOCKER_HUB: ["registry-1.docker.io", "auth.docker.io"],
        "127.0.0.1": ["localhost"],
    }
    machines = [name, *realms.get(name, [])]
    basic = base64.b64encode(os.fsencode(f"{login.user}:{login.password}")).decode()
    variables = {
        "APPTAINER_DOCKER_USERNAME": login.user,
        "APPTAINER_DOCKER_PASSWORD": login.password,
        "ENROOT_CONFIG_PATH": folder,
    }
    return {
        "env": "".join(f"export {key}={shlex.quote(value)}\n" for key, value in variables.items()),
        ".credentials": "".join(
            f"machine {host} login {login.user} password {login.password}\n" for host in machines
        ),
        "auth.json": json.dumps({"auths": {registry: {"auth": basic}}}),
    }
