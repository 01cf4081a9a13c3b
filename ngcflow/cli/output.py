"""The result goes to stdout or a file, and all else to stderr."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import click

from ngcflow.errors import InputError, Problem, printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def print_text(text: str) -> None:
    """As UTF-8 in any locale, so that the same input gives the same bytes."""
    try:
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        # Python would try the write again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise InputError(Problem(f"cannot write the result: {error.strerror}.")) from None


def print_json(fields: Mapping[str, object], *, versioned: bool = True) -> None:
    import json

    print_text(json.dumps({"schema": 1, **fields} if versioned else fields, indent=2) + "\n")


def print_notes(notes: Iterable[Problem]) -> None:
    for note in notes:
        click.echo(replace(note, message=f"note: {note.message}"), err=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*headings, box=None, pad_edge=False)
    # The first column is what people copy, so it is never cut.
    table.columns[0].overflow = "fold"
    table.columns[0].no_wrap = True
    for row in rows:
        table.add_row(*map(printable, row))
    Console(markup=False, highlight=False).print(table)


def write_file(path: str, text: str, *, executable: bool = False) -> None:
    """Replace the file whole, or not at all."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "w", encoding="utf-8") as device:
                device.write(text)
        else:
            _replace(os.path.realpath(path), text, executable)
    except OSError as error:
        raise InputError(Problem(f"cannot write it: {error.strerror}.", "Choose another -o.", path)) from None


def _replace(path: str, text: str, executable: bool) -> None:
    partial = os.path.join(os.path.dirname(path), f".ngcflow.{os.getpid()}")
    descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if executable else 0o666)
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            if os.path.exists(path):
                os.fchmod(descriptor, stat.S_IMODE(os.stat(path).st_mode) | stat.S_IXUSR * executable)
            file.write(text)
        os.replace(partial, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(partial)
