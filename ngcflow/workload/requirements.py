"""Reading what `pip` asks for, with the files that it includes."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from ngcflow.errors import InputError, Problem, fault
from ngcflow.inputs import read_start
from ngcflow.redaction import without_secrets
from ngcflow.text import decode
from ngcflow.workload.findings import Origin
from ngcflow.workload.paths import JobPath

ARCHIVES = (".whl", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")
LOCAL_URL = r"file://(?:localhost)?(/[^\s#;@]*)"
_SHORT_FLAGS = {"--requirement": "-r", "--constraint": "-c", "--find-links": "-f", "--editable": "-e"}
_OPTION = r"(--[\w-]+|-\w)[= ]*(.*)"
# Each starts only at the first of several spaces, or a long run of them would take quadratic time.
_BEFORE_OPTIONS = r"(?<!\s)\s+--[a-z]"
_AFTER_A_REQUIREMENT = rf"{_BEFORE_OPTIONS}|(?<!\s)\s*;"
_COMMENT = re.compile(r"(^|\s)#.*")
_OWN_CODE = (
    "Your own code is at /code, and needs no install: for a src layout, add  env: {PYTHONPATH: /code/src}\n"
    "For another package, name a wheel, or a git URL without -e."
)
# These hold for a file together with those that it includes.
_MAX_BYTES = 4 << 20
_MAX_FILES = 100
_MAX_LINES = 10_000


@dataclass
class Requirements:
    """Lines of pip's format. A local path in them is a file: URL."""

    options: list[str] = field(default_factory=list)
    """Where pip looks, and what it accepts."""
    packages: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list, compare=False)
    """Those that were read."""

    @property
    def lines(self) -> list[str]:
        return [*self.options, *self.packages, *self.constraints]


def local_paths(lines: Iterable[str]) -> list[str]:
    # An @ in a path is quoted, so one that is left starts a revision.
    return [unquote(path) for line in lines for path in re.findall(LOCAL_URL, line)]


def file_url(path: str) -> str:
    return f"file://{quote(os.fsencode(path))}"


def read_requirements(pip: JobPath | tuple[str, ...], origin: Origin, folder: str) -> Requirements:
    """`origin` is that of the field. A path that is not beside its file is looked for in `folder`."""
    reader = _Reader(folder)
    if isinstance(pip, JobPath):
        lines = [f"-r {shlex.quote(os.path.expandvars(str(pip)))}"]
    else:
        lines = list(pip)
    for line in lines:
        reader.add(line, origin, [], is_constraint=False)
    return reader.requirements


def anchored(line: str, *folders: str) -> str:
    """The line, checked, with a local path in it made absolute from the first of the folders that has it."""
    if "://" in line and without_secrets(line) != line:
        remedy = "Write ${NAME} in its place and export NAME, or give the index in PIP_INDEX_URL or pip.conf."
        raise fault("a URL holds a password, which would be in the job's record.", remedy)
    if line.startswith("-"):
        return _anchored_option(line, folders)
    requirement = re.split(_AFTER_A_REQUIREMENT, line)[0]
    if "://" in requirement or "${" in requirement:
        return line
    if not _is_path(requirement):
        _check_requirement(re.split(_BEFORE_OPTIONS, line)[0])
        return line

    path, bracket, extras = requirement.partition("[")
    url = file_url(_absolute(path, folders))
    if bracket:
        name = re.split(r"-\d", os.path.basename(path))[0]
        url = f"{name}[{extras} @ {url}"
    return f"{url} {line.removeprefix(requirement).strip()}".rstrip().replace(" ;", " ; ")


def _is_path(requirement: str) -> bool:
    name = requirement.partition("[")[0]
    return "@" not in name and (name.startswith(".") or "/" in name or name.endswith(ARCHIVES))


def _check_requirement(text: str) -> None:
    from packaging.requirements import InvalidRequirement, Requirement  # Most commands do not need it.

    try:
        Requirement(text)
    except InvalidRequirement:
        remedy = "Write one such as einops or einops==0.8.1; several go in a list."
        raise fault(f'"{text}" is not a requirement.', remedy) from None


def _split_option(line: str) -> tuple[str, list[str]]:
    option = re.fullmatch(_OPTION, line)
    if not option:
        raise fault(f'"{line}" is not an option of pip.', "Write one such as -r FILE or --index-url URL.")
    try:
        return _SHORT_FLAGS.get(option[1], option[1]), shlex.split(option[2])
    except ValueError:
        raise fault("a quote is not closed.", "Close it.") from None


def _anchored_option(line: str, folders: tuple[str, ...]) -> str:
    flag, words = _split_option(line)
    if flag == "-e":
        raise fault("an editable package cannot be installed once for many jobs.", _OWN_CODE)
    if flag in ("-r", "-c") and len(words) != 1:
        raise fault(f"{flag} takes one file.", "Put a name that has spaces in quotes.")
    if flag in ("-r", "-c") and "://" not in words[0]:
        return shlex.join([flag, _absolute(words[0], folders)])

    # One line may have several options, as in --no-index -f wheels.
    words = [flag, *(part for word in words for part in re.split(r"(?<=^--find-links)=", word))]
    for position, word in enumerate(words[1:]):
        is_place = words[position] in ("-f", "--find-links")
        if is_place and "://" not in word and "${" not in word:
            words[position + 1] = file_url(_absolute(word, folders))
    return " ".join(words)


def _absolute(path: str, folders: tuple[str, ...]) -> str:
    candidates = [os.path.normpath(os.path.join(folder, os.path.expanduser(path))) for folder in folders]
    return next(filter(os.path.exists, candidates), candidates[0])


class _Reader:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._bytes_left = _MAX_BYTES
        self._lines_left = _MAX_LINES
        self.requirements = Requirements()

    def add(self, line: str, origin: Origin, chain: list[str], *, is_constraint: bool) -> None:
        """`chain` has the files that are being read, the outermost first."""
        try:
            folders = [os.path.dirname(path) for path in reversed(chain)]
            self._add(anchored(line, *folders, self._folder), chain, is_constraint)
        except InputError as error:
            problem = error.problems[0]
            if problem.source:
                raise
            message = f"pip: {problem.message}"
            raise InputError(Problem(message, problem.remedy, *origin, "pip")) from None

    def _add(self, line: str, chain: list[str], is_constraint: bool) -> None:
        self._lines_left -= 1
        if self._lines_left < 0:
            raise fault(f"there are over {_MAX_LINES:,} requirements.", "List only what the image lacks.")
        if line.startswith(("-r ", "-c ")):
            self._include(line, chain)
        elif line == "--require-hashes":  # A repeat keeps the options, and its versions have no hashes.
            self.requirements.packages.append(line)
        elif line.startswith("-"):
            self.requirements.options.append(line)
        elif "git+file:" not in line and any(map(os.path.isdir, local_paths([line]))):
            raise fault("a local folder cannot be installed once for many jobs.", _OWN_CODE)
        elif is_constraint:
            self.requirements.constraints.append(line)
        else:
            self.requirements.packages.append(line)

    def _include(self, line: str, chain: list[str]) -> None:
        flag, (path,) = _split_option(line)
        if "://" in path:
            self.requirements.packages.append(line)  # pip fetches it.
            return
        if os.path.realpath(path) in map(os.path.realpath, chain):
            raise fault(f"{path} includes itself.", "Remove one line of the circle.")
        self.requirements.files.append(path)
        if len(self.requirements.files) > _MAX_FILES:
            raise fault(f"over {_MAX_FILES} files are included.", "Join them into fewer.")
        content = _content_of(path, self._bytes_left)
        self._bytes_left -= len(content)
        for number, text in _lines_of(decode(content)):
            self.add(text, Origin(path, number), [*chain, path], is_constraint=flag == "-c")


def _content_of(path: str, limit: int) -> bytes:
    if path.endswith((".toml", ".py", ".cfg", ".yml", ".yaml", ".json", "Pipfile", "uv.lock", "poetry.lock")):
        raise fault(f"{path} is not a requirements file.", "Export one from it, or list the packages.")
    try:
        content = read_start(path, limit)
    except OSError as error:
        raise fault(f"cannot read {path}: {error.strerror}.", "Create it, or correct the path.") from None
    if len(content) > limit:
        message = f"with {path}, the requirements are over {_MAX_BYTES >> 20} MiB."
        raise fault(message, "Check that it is a requirements file.")
    return content


def _lines_of(text: str) -> Iterator[tuple[int, str]]:
    """Without comments, and with continued lines joined."""
    parts = []
    for number, line in enumerate([*text.splitlines(), ""], 1):
        part = _COMMENT.sub("", line)
        parts.append(part.removesuffix("\\"))
        if part.endswith("\\"):
            continue
        joined = "".join(parts).strip()
        parts.clear()
        if joined:
            yield number, joined
