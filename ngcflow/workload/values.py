"""The small values of a workload that have a grammar of their own."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from ngcflow.errors import closest, fault
from ngcflow.workload.units import parse_count


class Gpus(NamedTuple):
    """The GPUs of one node."""

    number: int | None
    """None for all that the node has."""
    model: str | None = None
    devices: tuple[str, ...] = ()


class Port(NamedTuple):
    container: int
    host: int
    address: str | None = None


class Array(NamedTuple):
    first: int
    last: int
    step: int = 1
    limit: int | None = None
    """How many copies may run at once."""

    @property
    def size(self) -> int:
        return (self.last - self.first) // self.step + 1

    def __str__(self) -> str:
        step = f":{self.step}" if self.step > 1 else ""
        return f"{self.first}-{self.last}{step}" + (f"%{self.limit}" if self.limit else "")


def parse_gpus(text: str) -> Gpus:
    if text.lower() == "all":
        return Gpus(None)
    if re.fullmatch(r"[0-9]{1,4}", text):
        return Gpus(int(text))
    if re.fullmatch(r"0?\.[0-9]+|memory=.*|mig-.*|device=.*(mig-|:).*", text.lower()):
        raise fault("this version cannot request a share or a slice of a GPU.", "Ask for whole GPUs: 1.")
    if devices := re.fullmatch(r"device=((?:[0-9]+|GPU-[0-9a-f-]+)(?:, ?(?:[0-9]+|GPU-[0-9a-f-]+))*)", text):
        names = tuple(dict.fromkeys(devices[1].replace(" ", "").split(",")))
        return Gpus(len(names), devices=names)
    if typed := re.fullmatch(r"([A-Za-z0-9][A-Za-z0-9_.-]*):([1-9][0-9]{0,3})", text):
        return Gpus(int(typed[2]), model=typed[1])
    raise fault(f'"{text}" is not a request for GPUs.', "Write 8, 0, all, h100:8 or device=0,1.")


def parse_tasks(text: str) -> int | str:
    if text == "per-gpu":
        return text
    if not text.isdigit():
        raise fault(f'"{text}" is not a number of tasks.', "Write a whole number, or per-gpu.")
    return parse_count(text)


def parse_port(text: str) -> Port:
    byte = r"(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
    address = rf"(?:((?:{byte}\.){{3}}{byte}|\[[0-9A-Fa-f:]+\]):)?"
    match = re.fullmatch(rf"(?:{address}([0-9]{{1,5}}):)?([0-9]{{1,5}})(?:/tcp)?", text)
    port = match and Port(int(match[3]), int(match[2] or match[3]), match[1])
    if not port or not (0 < port.host < 65536 and 0 < port.container < 65536):
        raise fault(f'"{text}" is not a TCP port.', "Write 8888, HOST:CONTAINER or ADDRESS:HOST:CONTAINER.")
    return port


def parse_array(text: str) -> Array:
    if re.fullmatch(r"[0-9]+", text):
        raise fault(
            f'"{text}" is ambiguous.', f"Write 1-{text} for that many copies, or {text}-{text} for that one."
        )
    count = r"([1-9][0-9]{0,6})"
    match = re.fullmatch(rf"([0-9]{{1,7}})-([0-9]{{1,7}})(?::{count})?(?:%{count})?", text)
    if not match or int(match[1]) > int(match[2]):
        raise fault(f'"{text}" is not a range.', "Write FIRST-LAST[:STEP][%AT_ONCE], such as 1-20%4.")
    return Array(int(match[1]), int(match[2]), int(match[3] or 1), int(match[4]) if match[4] else None)


def parse_user(text: str) -> str:
    if text in ("caller", "image", "root"):
        return text
    if ids := re.fullmatch(r"([0-9]{1,10}):([0-9]{1,10})", text):
        uid, gid = int(ids[1]), int(ids[2])
        if max(uid, gid) < 2**31:
            return "root" if uid == gid == 0 else f"{uid}:{gid}"
    raise fault(f'"{text}" is not a user.', "Write caller, image, root or UID:GID.")


def parse_variable_name(text: str) -> str:
    name = re.match(r"[A-Za-z_][A-Za-z0-9_]*", text)
    if name and name[0] == text:
        return text
    # The text is not repeated: it may be a secret that was pasted in the place of its name.
    if name and text[name.end()] == "=":
        raise fault(f"{name[0]} comes with a value, where only a name belongs.", f"Write just {name[0]}.")
    raise fault("that is not a variable's name.", "Use letters, digits and _, and no digit first.")


def parse_job_id(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", text):
        raise fault(f'"{text}" is not a job id.', "Use up to 64 letters, digits, '.', '_' and '-'.")
    return text


def parse_version(text: str) -> int:
    if text != "1":
        raise fault(f'this ngcflow reads format 1, not "{text}".', "Upgrade ngcflow, or write version: 1.")
    return 1


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() in choices:
            return text.lower()
        match = closest(text, choices)
        guess = f'Did you mean "{match}"? ' if match else ""
        raise fault(f'"{text}" is not known.', f"{guess}The choices are: {', '.join(choices)}.")

    return parse


def matching(pattern: str, what: str, remedy: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise fault(f'"{text}" is not {what}.', remedy)
        return text

    return parse
