"""The arguments of a call, as the host needs them. Whatever they name on this machine is read here."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ngcflow.errors import InputError, Problem
from ngcflow.images.reference import NGC
from ngcflow.jobs.request import Request
from ngcflow.remote import memory
from ngcflow.remote.handover import Needs
from ngcflow.remote.paths import Rebasing
from ngcflow.remote.server.queries import FoundJob
from ngcflow.workload.export import workload_fields
from ngcflow.workload.loading import load_workload
from ngcflow.workload.overrides import Override
from ngcflow.workload.workload import Workload

_ANY_IMAGE = "unread.invalid/image:0"
_FIELDS_WITH_INPUTS = ("code", "pip", "mounts", "image")


def read_here(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """With the workload read, before any connection: it may come from stdin, or be faulty."""
    read = dict(arguments)
    request = read.get("request")
    is_only_an_image = (
        request and read.get("job") is None and any(change.key == "image" for change in request.overrides)
    )
    if request and (request.workload is not None or is_only_an_image):
        read["request"] = request.with_workload(request.read())
    if read.get("workload") is not None:
        read["workload"] = Request(read["workload"]).read()
    return read


def workload_in(arguments: Mapping[str, Any]) -> Workload | None:
    """Of arguments that `read_here` has read."""
    holder = arguments.get("request")
    workload: Workload | None = holder.workload if holder else arguments.get("workload")
    return workload


class Translation:
    """Each method gives a value for the host, and notes the files and the secrets that go with it."""

    def __init__(self, rebasing: Rebasing, needs: Needs) -> None:
        self._rebasing = rebasing
        self._needs = needs

    def arguments(self, given: Mapping[str, Any]) -> dict[str, Any]:
        by_name = {
            "workload": self._workload,
            "request": self._request,
            "options": self._doctors_options,
            "overrides": self._fields,
            "rules": self._files,
            "candidate": lambda image: self._value("image", image),
        }
        translated = dict(given)
        for name, translate in by_name.items():
            if given.get(name):
                translated[name] = translate(given[name])  # type: ignore[operator]
        return translated

    def earlier_job(self, found: FoundJob, changed_fields: Sequence[str]) -> None:
        """For one that is run again. If that is with its code as it is now, the code is sent anew."""
        self._needs.secrets.update(found.secrets)
        self._needs.pass_env.update(found.pass_env)
        self._needs.add_images([found.image])
        takes_new_code = found.is_live or {"frozen", "live"} & set(changed_fields)
        if not found.code or not takes_new_code or "code" in changed_fields:
            return
        _, folder = memory.as_a_copy(found.code) or ("", "")
        if not self._rebasing.send_again(folder, is_live=found.is_live):
            message = (
                f"code: this machine did not send that job's, so it runs {found.code} as the cluster has it."
            )
            self._rebasing.notes.append(
                Problem(message, "To send a folder:  --set code=FOLDER", field="code")
            )

    def _workload(self, workload: Workload) -> Workload:
        self._needs.add_workload(workload)
        for sweep in (workload.sweep or {}, (workload.bench or {}).get("sweep") or {}):
            for key in sweep.keys() & _FIELDS_WITH_INPUTS:
                for value in sweep[key]:
                    self._value(key, value)
        return self._rebasing.whole_workload(workload)

    def _request(self, request: Request) -> Request:
        if isinstance(request.workload, Workload):
            return request._replace(workload=self._workload(request.workload))
        return request._replace(overrides=self._changes(request.overrides))

    def _doctors_options(self, options: Any) -> Any:
        self._needs.registries.add(NGC)
        return options._replace(overrides=self._changes(options.overrides))

    def _changes(self, changes: Sequence[Override]) -> list[Override]:
        return [change._replace(value=self._value(change.key, change.value)) for change in changes]

    def _fields(self, fields: Mapping[str, object]) -> dict[str, object]:
        return {key: self._value(key, value) for key, value in fields.items()}

    def _value(self, key: str, value: object) -> object:
        """Of one field alone. A relative path can stay, as the host works in the copy of this folder."""
        if key not in (*_FIELDS_WITH_INPUTS, "output", "secrets", "pass_env"):
            return value
        with suppress(InputError):  # The host reports it, with the flag's name.
            alone = load_workload({"image": _ANY_IMAGE}, overrides={key: value})
            self._needs.add_workload(alone)
            fields = workload_fields(self._rebasing.whole_workload(alone))
            if key in ("code", "pip"):
                return fields.get(key, value)
        return value

    def _files(self, paths: Any) -> list[str]:
        if isinstance(paths, str | os.PathLike):
            paths = [paths]
        return [self._rebasing.named_file(os.path.abspath(path)) for path in paths]
