"""From a draft to a file's fields: each gap is filled, handed to the job, or left visible with a note."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
from typing import Any

from ngcflow.importer.command import note_entrypoint
from ngcflow.importer.command_text import can_be_bash_text, command_field, for_sh, has_bash, lacks_bash
from ngcflow.importer.draft import WorkloadDraft
from ngcflow.importer.gap_notes import GapNotes, listed
from ngcflow.importer.gap_writer import GapWriter, ImportContext
from ngcflow.importer.shell.gaps import CWD, GID, HOME, MARK, UID, Gap, known
from ngcflow.importer.writing import EXAMPLE_VALUE
from ngcflow.workload import paths
from ngcflow.workload.image_field import IMAGE_FILES

_SET_BY_NGCFLOW = ("MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE", "RANK", "LOCAL_RANK", "CUDA_VISIBLE_DEVICES")
_THE_CONTAINERS_OWN = re.compile(
    r"(?:SLURM|PMIX?|OMPI)_\w+|PBS_(?:JOB|ARRAY_)\w+|MASTER_(?:ADDR|PORT)|(?:LOCAL_)?RANK|WORLD_SIZE"
    r"|CUDA_VISIBLE_DEVICES|PATH|LD_LIBRARY_PATH|RANDOM|HOSTNAME|SECONDS"
)
_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")
_SINGLE_QUOTED = re.compile(r"'[^']*'")
_VARIABLE_READ = re.compile(r"\$\{?([A-Za-z_]\w*)", re.ASCII)


class FieldBuilder:
    def __init__(self, draft: WorkloadDraft, context: ImportContext) -> None:
        self.draft = draft
        self.context = context
        self.notes = GapNotes(draft)
        self.writer = GapWriter(draft, context, self.notes)
        self._pass_env: list[str] = []
        self._secrets: list[str] = []
        self._exports: dict[str, str] = {}
        """The variables that the command sets, as only the job knows their values."""

    def build(self) -> dict[str, Any]:
        draft = self.draft
        for name, value in draft.env.items():
            draft.secrets.safe_value(name, value)  # So that the same value is known under any other name.
        draft.argv = draft.secrets.safe_arguments(draft.argv)
        fields = {name: self._value(name, value) for name, value in draft.fields.items() if value is not None}
        if fields.get("workdir") == paths.CODE and "code" in fields:
            del fields["workdir"]
        fields["mounts"] = self._mounts()
        self._note_missing_sources()
        fields["env"] = self._env()
        if draft.argv:
            fields["command"] = self._command(fields)
        fields["pass_env"] = [name for name in dict.fromkeys(self._pass_env) if name not in self._secrets]
        fields["pass_env"] += [self.writer.literal(names, "pass_env") for names in draft.unknown_names]
        fields["secrets"] = self._secrets
        self.notes.report()
        return fields

    def _value(self, name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self._value(name, item) for item in value]
        if name == "kubernetes.volumes":
            return {self.writer.host_path(folder, name): claim for folder, claim in value.items()}
        if not isinstance(value, str):
            return value
        if name in ("code", "home", "serve.cache") or (name == "image" and value.endswith(IMAGE_FILES)):
            return self.writer.host_path(value, name)
        if name == "workdir":
            return self.writer.path(self.writer.moved(value), name)
        text = self.writer.literal(value, name)
        if name not in ("name", "image") and _NUMBER.fullmatch(text):
            return int(text)
        return text

    def _mounts(self) -> list[str | dict[str, Any]]:
        by_target: dict[str, str | dict[str, Any]] = {}
        for bind in self.draft.mounts:
            inside = self.writer.moved(bind.target)
            source = self.writer.host_path(bind.source, "mounts")
            target = self.writer.path(inside, "mounts")
            is_same_path = bind.source == inside and source != "~"
            mount = _mount_item(source, target, read_only=bind.read_only, is_same_path=is_same_path)
            if by_target.setdefault(target, mount) != mount:
                self.draft.leave_out(f"{bind.source}:{bind.target}", "another mount has its target")
        return list(by_target.values())

    def _note_missing_sources(self) -> None:
        missing = []
        for path in dict.fromkeys(self.draft.made_if_missing):
            if path.startswith(CWD):
                path = path.replace(CWD, os.path.relpath(self.context.current_folder), 1)
            path = path.replace(HOME, os.path.expanduser("~"))
            if known(path) and not EXAMPLE_VALUE.search(path) and not self.context.exists(path):
                missing.append(shlex.quote(path))
        if missing:
            message = f"a mount's source does not exist here: {listed(missing)}."
            self.draft.note(message, "Docker would make the folder. Create it before ngcflow run.", "mounts")

    @property
    def _inherits_host_variables(self) -> bool:
        return self.draft.launch.runtime in ("apptainer", "pyxis")

    def _env(self) -> dict[str, str]:
        draft = self.draft
        env = {}
        for name, value in draft.env.items():
            if draft.secrets.holds_secret(name, value):
                self._add_secret(name, value)
            elif self._is_left_to_ngcflow(name, value):
                draft.note(f"{name} is left to ngcflow, which sets it for the job.", field="env")
            elif self._is_hosts_own(name, value):
                self._pass_env.append(name)
                gap = draft.gaps[value]
                if gap.line or name not in draft.passed_by_name:
                    self.notes.add_passed(gap)
            elif self._can_export(value):
                self._exports[name] = value
            else:
                env[name] = self.writer.literal(self.writer.moved(value), f"env.{name}")
        return env

    def _is_left_to_ngcflow(self, name: str, value: str) -> bool:
        if name not in _SET_BY_NGCFLOW or known(value):
            return False
        return self._inherits_host_variables and self.draft.is_scheduled

    def _is_hosts_own(self, name: str, value: str) -> bool:
        """Whether the value is just the host's variable of the same name, which `pass_env` can bring in."""
        gap = self.draft.gaps.whole(value)
        if gap is None or value == CWD or name in self.context.reserved:
            return False
        return gap.kind == "variable" and gap.name == name

    def _can_export(self, value: str) -> bool:
        """`env` is literal text. A value that only the job knows can be set by the command instead."""
        gaps = [self.writer.gap(mark) for mark in MARK.findall(value) if mark not in (CWD, HOME, UID, GID)]
        if not gaps or any(gap.kind != "variable" for gap in gaps):
            return False
        is_from_job = all(gap.name.startswith(("NGCFLOW_", "SLURM_")) for gap in gaps)
        if not is_from_job and not self._inherits_host_variables:
            return False
        return can_be_bash_text(self.draft.argv, self.draft.skips_entrypoint)

    def _add_secret(self, name: str, value: str) -> None:
        if name in self._secrets:
            return
        self._secrets.append(name)
        gap = self.draft.gaps.whole(value)
        if name in self.draft.explained_secrets:
            return
        if gap and gap.kind == "variable" and name not in (gap.name, gap.name.partition("ENV_")[2]):
            change = f"it had the value of {value}"
        elif not gap or not gap.name or gap.name in self.draft.secrets.names:
            change = "its value is dropped"
        else:
            return  # The original passed it by name too.
        remedy = f"Export {name} before the launch."
        self.draft.note(f"{name} is a secret, listed by name: {change}.", remedy, "secrets")

    def _command(self, fields: dict[str, Any]) -> str | list[str]:
        argv = [self._in_container(word) for word in self.draft.argv]
        exports = {name: self._in_container(value) for name, value in self._exports.items()}
        command = command_field(argv, exports, self.draft.skips_entrypoint, self.writer.gap)
        if isinstance(command.value, str) and "entrypoint" not in fields and argv[0].endswith(".sh"):
            note_entrypoint(self.draft)

        gaps = [self.writer.gap(mark) for mark in MARK.findall("".join([*exports.values(), *argv]))]
        if command.expands:
            for gap in dict.fromkeys(gaps + self._variables_in_code(gaps, fields)):
                self._provide(gap, str(command.value), fields)
        else:
            for gap in dict.fromkeys(gaps):
                self.notes.add_blank(gap, "command")
                if self._is_secret(gap, fields):
                    self._add_secret(gap.name, self.draft.gaps.variable(gap.name))
        if command.adds_bash:
            return self._in_a_shell_that_is_there(str(command.value))
        return command.value

    def _in_a_shell_that_is_there(self, text: str) -> str | list[str]:
        """The original's image needed no shell, and may have none but sh."""
        draft = self.draft
        image = draft.fields["image"]
        if has_bash(image) or posixpath.basename(draft.argv[0]) == "bash":
            return text
        says_nothing = image.endswith(IMAGE_FILES) or not known(image[:1])
        if says_nothing and not lacks_bash(image):
            draft.remarks["command"] = "needs bash in the image"
            return text
        in_sh = for_sh(text)
        shell = "sh" if in_sh else "bash"
        message = f"command needs {shell} in the image, to do what the host did for the original."
        draft.note(message, "For an image without it, write a list of plain arguments.", "command")
        return in_sh or text

    def _in_container(self, word: str) -> str:
        """The word keeps its type, which says how it is quoted."""
        return type(word)(self.writer.with_host_values(self.writer.moved(word)))

    def _is_secret(self, gap: Gap, fields: dict[str, Any]) -> bool:
        return (
            gap.kind == "variable"
            and self.draft.secrets.is_secret(gap.name)
            and gap.name not in fields["env"]
        )

    def _provide(self, gap: Gap, command: str, fields: dict[str, Any]) -> None:
        """See that the container's shell has what it needs to fill this gap, or that a note says so."""
        if gap.name in self.draft.container_variables:
            return
        if self._is_secret(gap, fields):
            self._add_secret(gap.name, self.draft.gaps.variable(gap.name))
        elif gap.name not in fields["env"] and _extends_search_path(command, gap):
            remedy = "To add to the image's instead, take it out of pass_env."
            self.draft.note(f"{gap.name} starts from the host's, as in the original.", remedy, "pass_env")
            self._pass_env.append(gap.name)
        elif gap.kind in ("placeholder", "argument"):
            self.notes.add_blank(gap, "command")
        elif gap.name.startswith("NGCFLOW_") or (gap.name == "USER" and "user" not in fields):
            return  # Every job has it.
        elif gap.kind != "variable" or _THE_CONTAINERS_OWN.fullmatch(gap.name) or gap.name in fields["env"]:
            self.notes.add_filled_in_container(gap)
        else:
            self.notes.add_passed(gap)
            self._pass_env.append(gap.name)

    def _variables_in_code(self, gaps: list[Gap], fields: dict[str, Any]) -> list[Gap]:
        """The host's variables inside a `$(...)`, which the container's shell will need."""
        code = " ".join(_SINGLE_QUOTED.sub("", gap.text) for gap in gaps if gap.kind == "code")
        provided = {*fields["env"], *self._exports, *self.context.reserved, "PWD", "HOME"}
        names = [name for name in _VARIABLE_READ.findall(code) if name not in provided]
        return [self.draft.gaps[self.draft.gaps.variable(name)] for name in names]


def _mount_item(source: str, target: str, *, read_only: bool, is_same_path: bool) -> str | dict[str, Any]:
    if ":" in source + target:
        return {"source": source, "target": target, "read_only": read_only}
    parts = [source]
    if not is_same_path:
        parts.append(target)
    if read_only:
        parts.append("ro")
    return ":".join(parts)


def _extends_search_path(command: str, gap: Gap) -> bool:
    """Whether the command adds to a search path of the host's, which must then come in first."""
    if gap.name not in ("PATH", "LD_LIBRARY_PATH"):
        return False
    return bool(re.search(rf"(?<!\w){gap.name}=\S*{re.escape(gap.text)}", command))
