"""A workload in the making. Its text still has gaps, and its host paths are absolute."""

from __future__ import annotations

import re
import shlex
from typing import Any, NamedTuple

from ngcflow.errors import Problem
from ngcflow.importer import slurm
from ngcflow.importer.flags import Flag
from ngcflow.importer.launches import FoundLaunch
from ngcflow.importer.shell.computed import absolute
from ngcflow.importer.shell.gaps import HOME
from ngcflow.importer.shell.secrets import SecretFilter
from ngcflow.importer.shell.words import is_name

IF_A_SLIP = "If that is a typo, correct the line and import it again."

_MAX_NOTES = 100
_TILDE = re.compile(r"^~(?=/|$)")
_HOME_IN_A_TARGET = re.compile(f"^~(?=/|$)|^/{HOME}")
_SPLIT_BY_A_SHELL = re.compile(r"""[\s'"\\]""")


class Bind(NamedTuple):
    source: str
    target: str
    read_only: bool = False


class WorkloadDraft:
    def __init__(self, launch: FoundLaunch, secrets: SecretFilter) -> None:
        self.launch = launch
        self.secrets = secrets
        self.gaps = secrets.gaps
        self.cwd = launch.cwd
        self.fields: dict[str, Any] = {}
        """By dotted name."""
        self.remarks: dict[str, str] = {}
        """A short comment to write beside a field."""
        self.argv: list[str] = []
        self.env: dict[str, str] = {}
        self.passed_by_name: set[str] = set()
        """The variables that the original, too, passed by name alone."""
        self.explained_secrets: set[str] = set()
        """The secrets that need no note of their own, such as those that were in a Kubernetes Secret."""
        self.unknown_names: list[str] = []
        """The gaps that stand for more such names."""
        self.container_variables: set[str] = set()
        """The variables whose value in the container is the one that is meant."""
        self.mounts: list[Bind] = []
        self.made_if_missing: list[str] = []
        """The sources that the original's runtime would have created."""
        self.moved: dict[str, str] = {}
        """The host's folders that have another path in the container than they had in the original."""
        self.open_fields: set[str] = set()
        """The fields with a blank to fill in."""
        self.left_out: list[str] = []
        self.notes: list[Problem] = []

    @property
    def scheduler(self) -> str:
        if not self.launch.runtime:
            return "kubernetes"
        wrappers = self.launch.wrappers
        prefixes = {directive.prefix for directive in self.launch.header}
        if "SBATCH" in prefixes or wrappers.has_srun or wrappers.allocation:
            return "slurm"
        if "PBS" in prefixes:
            return "pbs"
        return "local"

    @property
    def job_flags(self) -> list[Flag]:
        """Slurm's flags for the job, from the header and from an sbatch or salloc."""
        return slurm.header_flags(self.launch.header, self.gaps) + self.launch.wrappers.allocation

    @property
    def is_scheduled(self) -> bool:
        return self.scheduler != "local"

    @property
    def skips_entrypoint(self) -> bool:
        return self.fields.get("entrypoint") is False

    @property
    def mount_targets(self) -> list[str]:
        return [bind.target for bind in self.mounts]

    @property
    def workdir(self) -> str:
        """Empty if there is none."""
        return str(self.fields.get("workdir") or "")

    def note(self, message: str, remedy: str = "", field: str | None = None) -> None:
        message = self.secrets.masked(self.gaps.shown(message))
        remedy = self.secrets.masked(self.gaps.shown(remedy))
        note = Problem(message, remedy, line=self.launch.command.line, field=field)
        if len(self.notes) < _MAX_NOTES and note not in self.notes:
            self.notes.append(note)

    def quoted(self, text: object, limit: int = 70) -> str:
        """The user's words, shortened and without secrets, for a note."""
        shown = " ".join(self.secrets.shown_code(str(text)[:2000]).split())
        if len(shown) > limit:
            return f"{shown[: limit - 3]}..."
        return shown

    def leave_out(self, what: object, why: str, remedy: str = "") -> None:
        self.left_out.append(str(what))
        self.note(f"{self.quoted(what)} is left out: {why}.", remedy)

    def add(self, field: str, item: str) -> None:
        self.fields.setdefault(field, []).append(item)

    def add_option(self, field: str, flag: Flag) -> None:
        """Hand a flag on to its tool, as no field says the same."""
        if not flag.name:
            remedy = "If it holds flags, write them in its place and import again."
            self.leave_out(flag.value, "the text does not say what it stands for", remedy)
            return
        if self._holds_secret(flag):
            self.leave_out(f"--{flag.name}", "it holds a secret")
            return
        if not re.fullmatch(r"\w[\w-]*", flag.name):
            self.leave_out(flag, "it is not a flag that ngcflow knows")
            return
        if not flag.is_known:
            self.note(
                f"{self.quoted(flag)} is not a flag that ngcflow knows.", f"Check it in {field}.", field
            )
        # An item with a space after its flag is split as a shell would split it.
        if len(flag.name) == 1 and _SPLIT_BY_A_SHELL.search(flag.text):
            flag = flag._replace(value=shlex.quote(flag.text))
        self.add(field, str(flag))

    def _holds_secret(self, flag: Flag) -> bool:
        if flag.name == "secret":  # Podman's --secret only names one.
            return self.secrets.holds_secret("", flag.text)
        return self.secrets.holds_secret(flag.name, flag.text)

    def host_path(self, path: str) -> str:
        return absolute(_TILDE.sub(HOME, path), self.cwd)

    def add_mount(self, source: str, target: str | None, read_only: bool = False) -> None:
        """Without a target, the source is mounted at the same path."""
        source = self.host_path(source or self.gaps.placeholder("<source>"))
        inside = re.sub("/+", "/", target or source)
        inside = _HOME_IN_A_TARGET.sub(HOME, inside)
        if re.match(r"[\w.]", inside):
            inside = absolute(inside, "")
            message = f"the mount's target {target} is not absolute, and is taken to be {inside}."
            self.note(message, "Check that the command looks for it there.", "mounts")
        self.mounts.append(Bind(source, inside.rstrip("/") or "/", read_only))

    def add_unknown_mount(self, text: str) -> None:
        """For a gap that stands for a whole mount, or for several."""
        self.add_mount(text, None)
        self.note(
            f"{text} is taken for one folder, at the same path.",
            "If it holds SRC:DST, or more, write that in mounts.",
        )

    def add_variable(self, pair: str) -> None:
        """`pair` is NAME=VALUE, or a NAME to take from the host."""
        name, equals, value = pair.partition("=")
        gap = self.gaps.whole(pair)
        if gap and not self.secrets.is_secret(gap.name):
            self.unknown_names.append(pair)
        elif not is_name(name):
            self.leave_out(f"--env {self._without_value(pair)}", "that is no name that a shell can set")
        elif equals:
            self.env[name] = value
        else:
            self._pass_by_name(name)

    def _without_value(self, pair: str) -> str:
        name, equals, _ = pair.partition("=")
        if self.gaps.whole(name):
            return name
        if equals:
            return f"{name}=..."
        return "..."

    def _pass_by_name(self, name: str) -> None:
        self.passed_by_name.add(name)
        exported = self.launch.exported().get(name)
        if exported:
            self.launch.doubts |= exported.doubts
            self.env[name] = exported.text
        else:
            self.env[name] = self.gaps.variable(name)
