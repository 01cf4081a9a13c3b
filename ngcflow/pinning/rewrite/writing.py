"""Writing several files, all or none."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress

from ngcflow.errors import InputError, Problem


def write_all(contents: Mapping[str, tuple[bytes, bytes]]) -> None:
    """Each path has what was read from it, and what is to be written. Links, modes and owners stay."""
    staged: dict[str, str] = {}
    done: list[str] = []
    try:
        for path, (old, new) in contents.items():
            with open(path, "rb") as file:
                if file.read(len(old) + 1) != old:
                    raise OSError(0, "it changed in the meantime")
            staged[path] = _stage(path, new)
        for path, (_, new) in contents.items():
            done.append(path)
            _commit(path, staged[path], new)
    except BaseException as error:
        stuck = [one for one in done if not _restore(one, contents[one][0])]
        if not isinstance(error, OSError):
            raise
        state = f"These could not be put back: {', '.join(stuck)}" if stuck else "No file was changed."
        raise InputError(Problem(f"cannot write it: {error.strerror}.", state, path)) from None
    finally:
        for partial in staged.values():
            with suppress(FileNotFoundError):
                os.unlink(partial)


def _stage(path: str, content: bytes) -> str:
    real = os.path.realpath(path)
    facts = os.stat(real)
    descriptor, partial = tempfile.mkstemp(dir=os.path.dirname(real), prefix=".ngcflow.")
    try:
        with open(descriptor, "wb") as file:
            for owner in ((facts.st_uid, facts.st_gid), (-1, facts.st_gid)):
                with suppress(PermissionError):
                    os.fchown(descriptor, *owner)
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        shutil.copystat(real, partial)
        os.utime(partial)
    except BaseException:
        os.unlink(partial)
        raise
    return partial


def _commit(path: str, partial: str, content: bytes) -> None:
    if os.stat(path).st_nlink == 1:
        os.replace(partial, os.path.realpath(path))
        return
    # A rename would part a hard link from its twins. The staged copy has shown that there is room.
    os.unlink(partial)
    with open(path, "r+b") as file:
        file.write(content)
        file.truncate()


def _restore(path: str, content: bytes) -> bool:
    with suppress(OSError):
        with open(path, "rb") as file:
            if file.read() == content:
                return True
        _commit(path, _stage(path, content), content)
        return True
    return False
