"""The steps from a text to a workload: find the launches, choose one, translate it, and write the file."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, NamedTuple

from ngcflow.errors import InputError, Problem, fault
from ngcflow.importer import (
    choosing,
    command,
    defined,
    documents,
    makefiles,
    pasted,
    standard_input,
    steps,
    writing,
)
from ngcflow.importer.definitions import DEFINED, Definition
from ngcflow.importer.draft import WorkloadDraft
from ngcflow.importer.fields import FieldBuilder
from ngcflow.importer.finder import LaunchFinder
from ngcflow.importer.gap_notes import listed
from ngcflow.importer.gap_writer import ImportContext
from ngcflow.importer.launches import FoundLaunch
from ngcflow.importer.runtimes import apptainer, docker, pyxis
from ngcflow.importer.schedulers import job
from ngcflow.importer.shell.commands import LAUNCH
from ngcflow.importer.shell.gaps import require_few
from ngcflow.workload.image_field import IMAGE_FILES

_RUNTIMES = {"docker": docker, "podman": docker, "apptainer": apptainer, "pyxis": pyxis}
_MAX_CANDIDATES = 20
_MAX_COMMENTS = 12
_MAY_AFFECT_A_LAUNCH = re.compile(r"\w=| run |\bcd ")


class Conversion(NamedTuple):
    text: str
    fields: dict[str, Any]
    runtime: str
    scheduler: str
    is_defined: bool
    """Whether a Compose file or a manifest defined it."""
    line: int
    notes: list[Problem]
    open_fields: set[str]
    """The fields that a note already asks the user to mend."""


def convert(
    text: str, context: ImportContext, *, line: int | None, service: str | None, folder: str | None
) -> Conversion:
    """`folder` holds the text's file, if it has one."""
    text = pasted.plain_lines(text)
    nodes = documents.of_file(text)
    definitions = defined.definitions_in(nodes, folder)
    if nodes and not definitions and not LAUNCH.search(text):
        raise defined.why_none(nodes)
    if definitions:
        # A Compose file's paths start at its own folder.
        if folder and documents.is_compose(nodes[0]):
            context = context._replace(current_folder=folder)
        return _finish(defined.draft_of(definitions, service, line), context, {})

    text, retyped_lines = pasted.tidied(text)
    blocks = [node for node, lines in documents.embedded(text) if line is None or line in lines]
    definitions = defined.definitions_in(blocks, None)
    if definitions and (line or service or not LAUNCH.search(text)):
        return _from_block(definitions, service, line, context)
    if service is not None:
        raise fault("--service is for a Compose file or a manifest.", "Choose a launch with --line.")
    return _from_shell(text, line, context, retyped_lines, definitions)


def _from_block(
    definitions: list[Definition], service: str | None, line: int | None, context: ImportContext
) -> Conversion:
    draft = defined.draft_of(definitions, service, line)
    draft.note("this is YAML inside a page or a script, whose commands and variables are not read.")
    return _finish(draft, context, {})


def _from_shell(
    text: str,
    line: int | None,
    context: ImportContext,
    retyped_lines: set[int],
    definitions: list[Definition],
) -> Conversion:
    finder = LaunchFinder()
    scripts = steps.passages(text)
    for passage in scripts or makefiles.passages(text) or pasted.passages(text):
        finder.read(passage)
    line = choosing.line_of_use(finder, line)
    choosing.search_other_text(finder, text, line)
    if definitions and not finder.launches:
        return _from_block(definitions, None, None, context)

    errors = []
    for launch in choosing.candidates(finder, text, line)[:_MAX_CANDIDATES]:
        draft = WorkloadDraft(launch, finder.shell.secrets)
        _note_other_launches(draft, finder.launches, is_chosen=line is not None)
        _note_repairs(draft, finder, retyped_lines)
        if scripts:
            draft.note("this is one step of the file, and what the other steps do is not read.")
        if definitions:
            draft.note(
                f"the text also defines: {listed(map(str, definitions))}.", "Choose one with --service."
            )
        try:
            _translate(draft)
        except InputError as error:
            errors += [replace(problem, line=launch.command.line) for problem in error.problems]
        else:
            return _finish(draft, context, finder.shell.conditional)
    raise InputError(errors[0])


def _note_other_launches(draft: WorkloadDraft, launches: list[FoundLaunch], *, is_chosen: bool) -> None:
    others = [other for other in launches if other.command.line != draft.launch.command.line]
    if others and not is_chosen:
        message = f"this is one of several launches; the others are on: {choosing.lines_of(others)}."
        draft.note(message, "Choose another with --line.")
    if len(launches) > len(others) + 1:
        draft.note("this line launches more than once, and the workload is one of those launches.")


def _note_repairs(draft: WorkloadDraft, finder: LaunchFinder, retyped_lines: set[int]) -> None:
    """Say where the text is not read as a shell would read it."""
    written = draft.launch.command
    if draft.launch.out_of_place or written.unmarked:
        draft.note("the launch is in a comment or other text, where no shell runs it.", "Check all of it.")
    if written.mended:
        draft.note(
            "the line breaks were mended: a shell would not read this as one command.", "Check its end."
        )
    for skipped in finder.unclosed:
        if skipped.line <= written.line and _MAY_AFFECT_A_LAUNCH.search(skipped.text):
            draft.note(f"line {skipped.line} is skipped, as a quote or a bracket in it is never closed.")
    last_line = written.last_line
    if written.document:
        last_line += written.document.count("\n")
    if any(written.line <= number <= last_line for number in retyped_lines):
        draft.note("curly quotes, long dashes and odd spaces are read as plain ones.")


def _translate(draft: WorkloadDraft) -> None:
    launch = draft.launch
    _require_small(launch)
    job.translate(draft)
    _RUNTIMES[launch.runtime].translate(draft)
    if launch.wrappers.others:
        draft.leave_out(" ".join(launch.wrappers.others), "it started the launch on the host")
    command.prepare(draft)
    standard_input.translate(draft)
    command.copy_shadowed_variables(draft)


def _require_small(launch: FoundLaunch) -> None:
    words = [*launch.words, launch.input_text]
    words += [str(flag) for flag in launch.wrappers.step_flags + launch.wrappers.allocation]
    words += [name + value.text for name, value in launch.exported().items()]
    require_few(words)


def _finish(
    draft: WorkloadDraft, context: ImportContext, conditional: dict[str, dict[str, int]]
) -> Conversion:
    launch = draft.launch
    fields = writing.checked(draft, FieldBuilder(draft, context).build())
    if fields.get("gpus") == "all":
        draft.remarks["gpus"] = "a cluster needs a number, or a site with gpus_per_node"
    if launch.runtime != "pyxis":
        _note_cluster_needs(draft, fields)
    if launch.host_code:
        remedy = "Do what is needed by hand, in the command, or in a site's setup."
        draft.note("the text's other commands ran on the host, and are only a comment.", remedy)
    open_fields = set(draft.open_fields)
    if any(note.field == "image" for note in draft.notes):
        open_fields.add("image")
    return Conversion(
        text=writing.text_of(fields, draft.remarks, _closing_comments(draft, conditional)),
        fields=fields,
        runtime=launch.runtime,
        scheduler=draft.scheduler,
        is_defined=launch.verb == DEFINED,
        line=launch.command.line,
        notes=[replace(note, message=draft.secrets.masked(note.message)) for note in draft.notes],
        open_fields=open_fields,
    )


def _note_cluster_needs(draft: WorkloadDraft, fields: dict[str, Any]) -> None:
    """In a pipe nobody sees the file, so name the flags that stand for its fields."""
    flags_by_need = {}
    gpus = str(fields.get("gpus"))
    if not draft.is_scheduled:
        if gpus == "all":
            flags_by_need["a scheduler needs a number of GPUs"] = "--gpus N"
        elif gpus.startswith("device="):
            flags_by_need["a scheduler needs a number of GPUs"] = f"--gpus {gpus.count(',') + 1}"
    is_for_slurm = "serve" not in fields and draft.launch.verb != DEFINED
    if not is_for_slurm and not draft.is_scheduled and _can_do_without(fields):
        flags_by_need[f"a pod cannot get {listed(fields['pass_env'])} unless env has the value"] = (
            "--set pass_env="
        )
        draft.open_fields.add("pass_env")
    if is_for_slurm and "command" not in fields and not fields["image"].endswith(IMAGE_FILES):
        flags_by_need["Pyxis needs a command"] = "-- COMMAND"
    if flags_by_need:
        needs = ", and ".join(flags_by_need)
        flags = " ".join(flags_by_need.values())
        draft.note(f"on a cluster, {needs}.", f"Add to render or run:  {flags}")


def _can_do_without(fields: dict[str, Any]) -> bool:
    """Whether it has `pass_env`, and its command uses none of those names."""
    names = fields.get("pass_env", [])
    return bool(names) and not any(name in str(fields.get("command", "")) for name in names)


def _closing_comments(draft: WorkloadDraft, conditional: dict[str, dict[str, int]]) -> list[str]:
    """What was not imported: flags, assignments that may not be reached, and host code."""
    launch = draft.launch
    undecided = []
    for doubt in launch.doubts:
        if doubt.kind == "condition":
            undecided += [(line, text) for text, line in conditional.get(doubt.name, {}).items()]

    lines = list(draft.left_out)
    lines += [
        f"{text}  # line {line}" for line, text in sorted(undecided) if line <= launch.command.last_line
    ]
    lines += dict.fromkeys(item.text for item in launch.host_code)
    comments = [draft.quoted(line.replace("\\\n", " "), 100) for line in lines[:_MAX_COMMENTS]]
    if len(lines) > _MAX_COMMENTS:
        comments.append(f"... and {len(lines) - _MAX_COMMENTS} more")
    return comments
