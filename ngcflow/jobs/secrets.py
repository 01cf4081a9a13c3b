"""The values of a job's secrets, and an environment without them."""

from __future__ import annotations

import os
import shlex
from contextlib import suppress
from typing import TYPE_CHECKING

from ngcflow.catalog.credentials import NGC_USER, find_login
from ngcflow.images.reference import NGC, ImageRef
from ngcflow.workload.serve_fields import NGC_KEY

if TYPE_CHECKING:
    from ngcflow.workload.plan import Plan

# No new job inherits these: registry keys, and the paths of another job's private files.
_NEVER_INHERITED = (
    NGC_KEY,
    "NGC_CLI_API_KEY",
    "NGC_APP_KEY",
    "APPTAINER_DOCKER_PASSWORD",
    "SINGULARITY_DOCKER_PASSWORD",
    "NGCFLOW_RECORD",
    "NGCFLOW_PASSED",
)
_OTHERS_BITS = 0o077


def secret_file(name: str) -> str:
    config = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    folder = os.environ.get("NGCFLOW_SECRETS") or os.path.join(config, "ngcflow", "secrets")
    return os.path.join(folder, name)


def secret_value(name: str) -> str | None:
    """By the same rule as a rendered script: the variable, or else a file that nobody else can read."""
    if os.environ.get(name):
        return os.environ[name]
    try:
        with open(secret_file(name), "rb") as file:
            if os.fstat(file.fileno()).st_mode & _OTHERS_BITS:
                return None
            return os.fsdecode(file.read(1 << 20)) or None
    except OSError:
        return None


def why_unusable(name: str) -> tuple[str, str]:
    """The message and the remedy for a secret that has no value."""
    file = secret_file(name)
    with suppress(OSError):
        if os.stat(file).st_mode & _OTHERS_BITS:
            message = f"the secret {name} is not used, because other users have access to its file."
            return message, f"Make it private:  chmod 600 {shlex.quote(file)}"
    return f"the secret {name} is not set.", f"Export it, or put it in {file} with mode 600."


def ngc_key() -> str | None:
    """From wherever the user keeps their login for NGC."""
    login = find_login(NGC)
    if login and login.user == NGC_USER:
        return login.password
    return None


def secret_values(plan: Plan) -> dict[str, str]:
    """Empty where one is not set. Only a NIM from NGC itself is given the key of the user's login."""
    values = {name: secret_value(name) or "" for name in plan.workload.secrets}
    image = plan.original_image
    is_from_ngc = isinstance(image, ImageRef) and image.registry == NGC
    if plan.service and plan.service.is_nim and is_from_ngc and values.get(NGC_KEY) == "":
        values[NGC_KEY] = ngc_key() or ""
    return values


def without_secrets(plan: Plan) -> dict[str, str]:
    hidden = {*plan.workload.secrets, *plan.workload._withheld, *_NEVER_INHERITED} - set(
        plan.workload.pass_env
    )
    return {name: value for name, value in os.environ.items() if name not in hidden}
