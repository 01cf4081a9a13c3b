"""The variables that an install gets: the user's way to an index, and the workload's own for pip."""

from __future__ import annotations

import configparser
import os
import re
from contextlib import suppress

from ngcflow.errors import InputError, Problem
from ngcflow.inputs import read_start
from ngcflow.jobs.secrets import secret_values
from ngcflow.resources import xdg_folder
from ngcflow.text import decode
from ngcflow.workload.plan import Plan
from ngcflow.workload.requirements import Requirements, file_url, local_paths

INDEX_VARIABLES = tuple(
    """
    PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_NO_INDEX PIP_FIND_LINKS PIP_TRUSTED_HOST PIP_PROXY PIP_TIMEOUT
    PIP_DEFAULT_TIMEOUT PIP_RETRIES
    """.split()
)
_FILE_VARIABLES = ("PIP_CERT", "PIP_CLIENT_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "NETRC")
_MAX_BYTES = 1 << 20
_PROXY = r"(?i)(http|https|all|no)_proxy"
_FOR_THE_BUILD = (
    r"PIP_.*|NGCFLOW_PIP_REPLACE|PATH|PYTHONPATH|LD_LIBRARY_PATH|CUDA_HOME|TORCH_CUDA_ARCH_LIST|MAX_JOBS"
    r"|CMAKE_.*|CC|CXX|(C|CXX|CPP|LD)FLAGS|FORCE_CUDA|.*_BUILD(_.*)?"
)


def build_variables(plan: Plan) -> dict[str, str]:
    """Those of `env` that may change what is installed. Any other may differ without a new install."""
    return {name: value for name, value in plan.env.items() if re.fullmatch(_FOR_THE_BUILD, name)}


def network_variables(plan: Plan) -> dict[str, str]:
    """Those of `env` that only say how to get there."""
    return {name: value for name, value in plan.env.items() if _is_for_the_network(name)}


def proxies() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if re.fullmatch(_PROXY, name)}


def users_variables(plan: Plan, requirements: Requirements) -> dict[str, str]:
    """As pip on this machine would have them, unless `env` has its own. They may hold logins."""
    given = {**_from_config_files(), **os.environ, **secret_values(plan)}
    given.setdefault("NETRC", os.path.expanduser("~/.netrc"))
    named = re.findall(r"\$\{(\w+)\}", " ".join(requirements.lines))
    asked = (*plan.workload.pass_env, *plan.workload.secrets)
    passed = [name for name in asked if re.fullmatch(_FOR_THE_BUILD, name) or _is_for_the_network(name)]

    variables = {name: given[name] for name in (*INDEX_VARIABLES, *named, *passed) if given.get(name)}
    for name in _FILE_VARIABLES:
        path = os.path.expanduser(given.get(name, ""))
        if os.path.exists(path):
            variables[name] = os.path.abspath(path)
    variables |= {name: plan.env[name] for name in named if name in plan.env}
    variables = {name: value for name, value in variables.items() if name in named or name not in plan.env}
    if "PIP_FIND_LINKS" in variables:
        variables["PIP_FIND_LINKS"] = " ".join(map(_as_url, variables["PIP_FIND_LINKS"].split()))
    return variables


def paths_in(variables: dict[str, str]) -> list[str]:
    """The files and folders that these settings name."""
    paths = [variables[name] for name in _FILE_VARIABLES if name in variables]
    paths += [word for word in variables.get("PIP_FIND_LINKS", "").split() if word.startswith("/")]
    return paths + local_paths(variables.values())


def _is_for_the_network(name: str) -> bool:
    return name in _FILE_VARIABLES or bool(re.fullmatch(_PROXY, name))


def _as_url(place: str) -> str:
    if "://" in place:
        return place
    return file_url(os.path.abspath(os.path.expanduser(place)))


def _from_config_files() -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    for path in _config_files():
        # Its error would quote a line, which may hold a password.
        with suppress(OSError, configparser.Error):
            parser.read_file(_text_of(path).splitlines())
    variables = {}
    for section in filter(parser.has_section, ("global", "install")):
        for key, value in parser.items(section):
            name = key.lstrip("-").upper().replace("-", "_")
            variables[f"PIP_{name}"] = " ".join(value.split())
    return variables


def _text_of(path: str) -> str:
    content = read_start(path, _MAX_BYTES)
    if len(content) > _MAX_BYTES:
        message = f"it is over {_MAX_BYTES >> 20} MiB, which is too much for pip's settings."
        raise InputError(Problem(message, "Shorten it, or set PIP_CONFIG_FILE to another file.", path))
    return decode(content)


def _config_files() -> list[str]:
    """In pip's own order: a later one wins."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    system = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    files = [*(os.path.join(folder, "pip", "pip.conf") for folder in system), "/etc/pip.conf"]
    if not os.path.exists(named):
        files.append(os.path.expanduser("~/.pip/pip.conf"))
        files.append(os.path.join(xdg_folder("XDG_CONFIG_HOME", "~/.config"), "pip", "pip.conf"))
    if os.environ.get("VIRTUAL_ENV"):
        files.append(os.path.join(os.environ["VIRTUAL_ENV"], "pip.conf"))
    return [*files, named]
