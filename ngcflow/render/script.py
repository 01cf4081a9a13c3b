"""A bash script under construction.

Its parts are lists of statements. A statement that holds line breaks is the user's text, and only its
first line is ever indented.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ngcflow.errors import printable
from ngcflow.render import shell, templates
from ngcflow.render.shell import Expr
from ngcflow.workload.checks import LONGEST_ARGUMENT
from ngcflow.workload.findings import Findings
from ngcflow.workload.plan import Plan

# The scripts' own variables, which would hide a host variable of the same name.
SCRIPT_VARIABLES = frozenset(
    """
    activate_packages capabilities child children code conf copier daemon ending failed file for_enroot
    gpu_ids gpus groups head hosts image index init keep_node_log left log_pipe login master_addr master_port
    mig_slices names node node_logs node_rank odd_nodes options part partial program prologue quoted rank
    rc_local record relay restarts rootfs sample_gpus scratch scratch_name security seen setup shared shown
    start_tasks start_up status stop_file stopped sweep terminal unpack usable user variable variables verb
    waiting watch_for_stall watched workdir key_in login_in user_in
    """.split()
)
# `exit` in a login shell runs ~/.bash_logout, whose failure would replace the exit code.
BEFORE_LOGOUT = "set +e; "
_SHELLCHECK_HINT = "# shellcheck disable=SC2317,SC2329 # functions are also run by name"


def paragraphs(*parts: Iterable[str]) -> list[str]:
    """The parts that are not empty, with a blank line between them."""
    lines: list[str] = []
    for part in map(list, parts):
        if lines and part:
            lines.append("")
        lines += part
    return lines


def indented(lines: Iterable[str]) -> list[str]:
    """Blank lines stay blank."""
    return [f"  {line}" if line else "" for line in lines]


class Script:
    """The definitions at the top of a script, and the names that another shell needs from it."""

    def __init__(self) -> None:
        self._definitions: list[list[str]] = []
        self._functions: list[str] = []
        self._shared_variables: list[str] = []
        self._has_handover = False
        self.texts: list[str] = []
        """The variables that hold a piece of script."""
        self.runs_functions_by_name = False
        """Whether a trap or another shell calls a function, which shellcheck would then take for unused."""

    def define(self, name: str, lines: list[str]) -> str:
        """Put a function's definition at the top, once. Returns its name."""
        if name not in self._functions:
            self._functions.append(name)
            self._definitions.append(lines)
        return name

    def defines(self, name: str) -> bool:
        return name in self._functions

    def helper(self, name: str, **slots: object) -> str:
        """Define the function that the shared template of that name holds. Returns its name."""
        return self.define(name, templates.lines(name, **slots))

    def function(self, name: str, body: Iterable[str]) -> list[str]:
        """The statements that define a part of the job as a function, for something else to run."""
        self.runs_functions_by_name = True
        return [f"{name}() {{", *indented(body), "}"]

    def text(self, name: str, text: str, why: str) -> Expr:
        """Keep a piece of script for the container in a variable."""
        self.private_text(name, text, why)
        self.texts.append(name)
        return self.share(name)

    def private_text(self, name: str, text: str, why: str) -> None:
        """Keep a piece of script in a variable that is not handed over to other shells."""
        self._definitions.append([f"# {why}", shell.text_variable(name, text)])

    def share(self, name: str) -> Expr:
        """Mark a variable that is set once for the job and read on each node."""
        if name not in self._shared_variables:
            self._shared_variables.append(name)
        return shell.var(name)

    def handover(self, *first: str, function: str, variables: list[str] | None = None) -> str:
        """The statement that sets $shared to the text from which another bash can run `function`.

        `first` are commands that print what that bash runs before. `variables` default to the shared ones.
        `export -f` is no way to do this, as it would not survive a wrapper in sh.
        """
        self._has_handover = True
        if variables is None:
            variables = self._shared_variables
        commands = list(first)
        if variables:
            commands.append(f"declare -p {' '.join(variables)}")
        commands.append(f"declare -f {' '.join([*self._functions, function])}")
        return f"shared=$({'; '.join(commands)})"

    def finish(
        self, plan: Plan, usage: str, body: list[str], directives: Sequence[str] = (), is_login: bool = False
    ) -> str:
        """The whole text. `usage` is a sentence for the header, and `directives` are whole lines."""
        header = list(directives)
        if self.runs_functions_by_name:
            header.append(_SHELLCHECK_HINT)
        image = "no container"
        if plan.has_container:
            image = printable(str(plan.image))
        text = templates.text(
            "script",
            login=" -l" if is_login else "",
            name=plan.name,
            image=image,
            target=plan.target.name,
            usage=usage,
            directives="\n".join(header),
            body="\n".join(paragraphs(*self._definitions, body)),
        )
        return text + "\n"

    def check_size(self, plan: Plan, text: str, findings: Findings) -> None:
        """Another shell, or mpirun, gets the command and the variables together, as one argument."""
        is_one_argument = self._has_handover or plan.workload.mpi
        if not is_one_argument or findings.errors:
            return
        if len(text.encode(errors="replace")) >= LONGEST_ARGUMENT:
            message = f"command and env together are over 128 KiB, which {plan.target.name} cannot pass on."
            findings.error("command", message, "Put the long text in a file under code.")
