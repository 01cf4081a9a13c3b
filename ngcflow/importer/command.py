"""What the host's shell did around the container's command, and what a job cannot do the same way."""

from __future__ import annotations

import posixpath
import re

from ngcflow.importer.command_text import is_shell, script_index
from ngcflow.importer.draft import WorkloadDraft
from ngcflow.importer.shell.commands import LAUNCH
from ngcflow.importer.shell.gaps import MARK

_FILL_IN_BRACES = ("parallel", "xargs", "find")
_SETS_A_VARIABLE = re.compile(
    r"(?:^|[;&(\n]|\b(?:export|do|then) )[ \t]{0,80}(?P<assigned>\w+)=\S*|\bfor (?P<looped>\w+) in "
)


def prepare(draft: WorkloadDraft) -> None:
    _leave_out_other_programs(draft)
    if LAUNCH.search(" ".join(word for word in draft.argv[1:] if " " not in word)):
        remedy = "If that is a typo, such as an extra \\, correct the line and import it again."
        draft.note("another launch is among the command's arguments.", remedy, "command")
    if any(posixpath.basename(word) in _FILL_IN_BRACES for word in draft.launch.wrappers.others):
        blank = draft.gaps.placeholder("{}")
        draft.argv = [type(word)(word.replace("{}", blank)) for word in draft.argv]
    _leave_out_script_arguments(draft)
    if _is_interactive(draft):
        _note_interactive(draft)
    _note_redirections(draft)


def _leave_out_other_programs(draft: WorkloadDraft) -> None:
    """For srun and mpirun, a `:` starts another program."""
    wrappers = draft.launch.wrappers
    if ":" in draft.argv and (wrappers.has_srun or wrappers.has_mpirun):
        at = draft.argv.index(":")
        draft.leave_out(" ".join(draft.argv[at:]), "all the tasks of a workload run one command")
        draft.argv = draft.argv[:at]


def _leave_out_script_arguments(draft: WorkloadDraft) -> None:
    if not draft.argv or script_index(draft.argv):
        return
    last = draft.gaps.whole(draft.argv[-1])
    if last and last.name in ("@", "*"):
        draft.argv = draft.argv[:-1]
        draft.note("the script's own arguments, $@, are left out.", "Add them to command.", "command")


def _is_interactive(draft: WorkloadDraft) -> bool:
    if draft.launch.stdin is not None:
        return False
    if draft.argv:
        return len(draft.argv) == 1 and is_shell(draft.argv[0])
    words = set(draft.launch.words)
    if "ports" in draft.fields or words & {"-d", "--detach"}:
        return False  # It is a server.
    return bool(words & {"-it", "-ti", "-i", "--interactive"})


def _note_interactive(draft: WorkloadDraft) -> None:
    launch = draft.launch
    remedy = "Set command, or open it with:  ngcflow shell"
    if any(other.line > launch.command.last_line for other in launch.host_code):
        remedy += "\nIf the lines after it were typed in that shell, they are the command."
    draft.note("the original was interactive, and a job has no terminal.", remedy, "command")


def _note_redirections(draft: WorkloadDraft) -> None:
    written = draft.launch.command
    for sign, word in written.redirects:
        if "<" not in sign and word not in ("/dev/null", "1", "2", "-"):
            draft.leave_out(f"{sign} {word}", "the host's shell did that", "To keep the log, set output.")
    if written.after == "(":
        draft.note("the launch is read up to a bracket, which no shell would accept there.", "Check its end.")
    if written.after in ("|", "|&"):
        draft.note("the pipe after the launch is left out: the host's shell did that.")


def copy_shadowed_variables(draft: WorkloadDraft) -> None:
    """The host's shell filled a gap before the script ran. The container's does so after its assignments."""
    at = script_index(draft.argv)
    if not at:
        return
    script = draft.argv[at]
    first_set_at: dict[str, int] = {}
    for found in _SETS_A_VARIABLE.finditer(script):
        first_set_at.setdefault(found["assigned"] or found["looped"], found.end())

    copies = ""
    for mark in dict.fromkeys(MARK.findall(script)):
        name = draft.gaps[mark].name
        if name in first_set_at and mark in script[first_set_at[name] :]:
            copy = f"HOST_{name}"
            copies += f"{copy}={mark}\n"
            script = script.replace(mark, draft.gaps.variable(copy))
            draft.container_variables.add(copy)
            message = f"the command sets {name}, but the original read the host's {mark}, as ${copy} does."
            draft.note(message, f"If the new value was meant, write ${name} there.", "command")
    draft.argv[at] = copies + script


def note_entrypoint(draft: WorkloadDraft) -> None:
    remedy = "If it is a shell, or takes them as its own, name it in command and set entrypoint: false."
    draft.note("command is bash text, so the image's entrypoint must run its arguments.", remedy, "command")
