"""docker run, nvidia-docker run and podman run."""

from __future__ import annotations

import json
import re
from collections.abc import Callable

from ngcflow.errors import fault
from ngcflow.importer import images, units
from ngcflow.importer.draft import IF_A_SLIP, WorkloadDraft
from ngcflow.importer.flags import Flag, values_of
from ngcflow.importer.gap_notes import listed
from ngcflow.importer.runtimes import docker_gpus, docker_mounts, docker_serving
from ngcflow.importer.runtimes.docker_flags import GRAMMARS
from ngcflow.importer.shell.commands import looks_like_image
from ngcflow.importer.shell.gaps import GID, UID, known
from ngcflow.importer.shell.words import word_at
from ngcflow.redaction import RANDOM, is_secret_name

# What ngcflow does anyway, or what only concerns the terminal.
_NOT_NEEDED = re.compile(
    r"--(rm|it|interactive|tty|init|attach|detach-keys|sig-proxy|quiet|replace|expose)(=.*)?|--ipc=host|--runtime=runc"
    r"|--ulimit=(memlock=-1(:-1)?|stack=67108864(:67108864)?)|--network=(bridge|default)"
)
# For each flag that is left out: the reason, and the remedy.
_LEFT_OUT = {
    "restart": ("a workload ends with its program", "On a cluster, see retries."),
    "hooks-dir": ("it runs code on the host", ""),
    "init-path": ("ngcflow chooses the init", ""),
}
_READ_AFTER_THE_OTHERS = ("entrypoint", "detach")
_SURELY_DOCKERS = ("--gpus", "--rm", "-it", "--shm-size", "--ipc", "--runtime", "--volume", "--entrypoint")
_UP_TO_16G = re.compile(r"[0-9.]+[KM]|([0-9]|1[0-6])G")
_NUMERIC_USER = re.compile(r"[0-9]+(:[0-9]+)?")
_WHOLE_NUMBER = re.compile(r"([1-9][0-9]*)(\.0*)?")


def translate(draft: WorkloadDraft) -> None:
    launch = draft.launch
    flags, operands = GRAMMARS[launch.runtime].parse(launch.words, draft.gaps)
    if not operands:
        raise fault(
            f"this {launch.program} run names no image.", "Check that each line but the last ends in \\."
        )
    _require_no_key_as_image(flags, operands)
    is_detached = any(flag.name == "detach" and flag.is_on for flag in flags)
    translate_flags(draft, flags, operands, is_long_lived=is_detached)
    if is_detached and "serve" not in draft.fields:
        draft.note("the original ran in the background.", "To do the same:  ngcflow run --detach")
    if _image_is_misplaced(operands):
        message = f"{launch.program} takes {operands[0]} for the image, and all after it for the command."
        draft.note(message, IF_A_SLIP, "image")


def translate_flags(
    draft: WorkloadDraft, flags: list[Flag], operands: list[str], *, is_long_lived: bool
) -> None:
    """`operands` are the image and its arguments. What is long-lived, and has a port, is a service."""
    launch = draft.launch
    images.from_engine(draft, operands[0])
    draft.argv = operands[1:]
    draft.fields["user"] = "image"
    if launch.wrappers.clears_env:
        _note_cleared_variables(draft, flags)
    for flag in launch.global_flags:
        draft.leave_out(flag, f"it is for {launch.program} itself, not for run")
    _set_entrypoint(draft, values_of(flags, "entrypoint"))
    is_service = docker_serving.is_service(draft, flags, is_long_lived=is_long_lived)
    remaining = flags
    if is_service:
        remaining = docker_serving.without_own_flags(draft, flags)
    for flag in remaining:
        _read_flag(draft, flag)
    docker_gpus.translate(draft, [flag for flag in flags if docker_gpus.is_for_gpus(flag)])

    if Flag("ipc", "host") in flags and _UP_TO_16G.fullmatch(draft.fields.get("shm", "")):
        del draft.fields["shm"]  # It had the host's, and the default is larger.
    if is_service:
        docker_serving.translate(draft, flags)


def _require_no_key_as_image(flags: list[Flag], operands: list[str]) -> None:
    """After `-e NGC_API_KEY= abc`, the key would be printed as the image."""
    if not flags or flags[-1].name != "env":
        return
    name = flags[-1].text.removesuffix("=")
    if not name.isidentifier() or not is_secret_name(name):
        return
    if re.fullmatch(RANDOM, operands[0][:300]) and any(map(looks_like_image, operands[1:])):
        raise fault(
            f"a space parts {name} from its value, which stands as the image.", f"Write -e {name} alone."
        )


def _note_cleared_variables(draft: WorkloadDraft, flags: list[Flag]) -> None:
    launch = draft.launch
    passed = set(values_of(flags, "env")) & launch.exported().keys()
    lost = sorted(passed - launch.wrappers.assigned.keys())
    if lost:
        draft.note(f"sudo or env -i may have kept {listed(lost)} from the original; the workload has each.")


def _image_is_misplaced(operands: list[str]) -> bool:
    if word_at(operands, 1).partition("=")[0] in _SURELY_DOCKERS:
        return True
    return not looks_like_image(operands[0]) and any(word.startswith("nvcr.io/") for word in operands[1:])


def _set_entrypoint(draft: WorkloadDraft, entrypoints: list[str]) -> None:
    if not entrypoints:
        return
    draft.argv = [*_entrypoint_words(entrypoints[-1]), *draft.argv]
    if draft.argv:
        draft.fields["entrypoint"] = False


def _entrypoint_words(text: str) -> list[str]:
    if not text:
        return []
    if not text.startswith("["):
        return [text]
    # Podman also takes a JSON list.
    try:
        words = json.loads(text)
    except (ValueError, RecursionError):
        return [text]
    if not all(isinstance(word, str) for word in words):
        return [text]
    return [word for word in words if known(word) and word.isprintable()]


def _read_flag(draft: WorkloadDraft, flag: Flag) -> None:
    if flag.name in _LEFT_OUT:
        reason, remedy = _LEFT_OUT[flag.name]
        draft.leave_out(flag, reason, remedy)
        return
    if flag.name in _READ_AFTER_THE_OTHERS or docker_gpus.is_for_gpus(flag):
        return
    if _NOT_NEEDED.fullmatch(str(flag)):
        return
    is_handled = flag.name in _HANDLERS and _HANDLERS[flag.name](draft, flag.text)
    if not is_handled:
        draft.add_option(f"{draft.launch.runtime}.options", flag)


def _user(draft: WorkloadDraft, text: str) -> bool:
    user, _, group = text.partition(":")
    gap = draft.gaps.whole(user)
    draft.fields["user"] = None  # The default is the caller.
    if user == UID or (gap and gap.name == "USER"):
        if group not in ("", GID, user):
            draft.note(f"the container runs as you, with your own groups in place of {group}.", field="user")
    elif user in ("0", "root") and group in ("", "0", "root"):
        draft.fields["user"] = "root"
    elif _NUMERIC_USER.fullmatch(text):
        draft.fields["user"] = f"{user}:{group or user}"
        if not group:
            draft.note(f"user needs a group too, which is taken to be {user}.", field="user")
    elif known(text):
        message = f"only {draft.launch.runtime} can run as {text} by name; other targets run as you."
        draft.note(message, field="user")
        return False
    else:
        draft.note(f"the user {text} is taken to be you.", "For another, set user.", "user")
    return True


def _userns(draft: WorkloadDraft, text: str) -> bool:
    if text != "keep-id":
        return False
    if draft.fields["user"] == "image":
        draft.fields["user"] = None
    return True


def _publish(draft: WorkloadDraft, text: str) -> bool:
    parts = text.removesuffix("/tcp").rsplit(":", 2)
    if known(text) and not all(map(str.isdigit, parts[-2:])):
        return False
    if len(parts) < 3:
        message = "ports are published only to this machine, but the original opened them to the network."
        draft.note(message, "For other machines to reach one, write it as 0.0.0.0:HOST:CONTAINER.", "ports")
    if len(parts) == 2 and parts[0] == parts[1]:
        parts.pop()
    draft.add("ports", ":".join(parts))
    return True


def _env(draft: WorkloadDraft, text: str) -> bool:
    draft.add_variable(text)
    return True


def _env_file(draft: WorkloadDraft, text: str) -> bool:
    remedy = "For other targets, put its variables in env and secrets."
    draft.note(f"{text} is not read, so only {draft.launch.runtime} will get its variables.", remedy, "env")
    return False


def _name(draft: WorkloadDraft, text: str) -> bool:
    if known(text) and not draft.fields.get("name"):
        draft.fields["name"] = text
    return True


def _cpus(draft: WorkloadDraft, text: str) -> bool:
    whole = _WHOLE_NUMBER.fullmatch(text)
    if not whole:
        return False
    draft.fields["cpus"] = whole[1]
    return True


def _set_field(draft: WorkloadDraft, name: str, value: str) -> bool:
    if not value:
        return False
    draft.fields[name] = value
    return True


# Each returns whether it has dealt with the flag. If it has not, the flag goes to the runtime's options.
_HANDLERS: dict[str, Callable[[WorkloadDraft, str], bool]] = {
    "volume": docker_mounts.volume,
    "mount": docker_mounts.mount,
    "user": _user,
    "userns": _userns,
    "publish": _publish,
    "env": _env,
    "env-file": _env_file,
    "name": _name,
    "cpus": _cpus,
    "workdir": lambda draft, text: _set_field(draft, "workdir", text),
    "shm-size": lambda draft, text: _set_field(draft, "shm", units.size(text)),
    "memory": lambda draft, text: _set_field(draft, "memory", units.size(text)),
}
