"""The folders that Apptainer mounts without being asked: the current one, the home and /tmp."""

from __future__ import annotations

import re

from ngcflow.importer.draft import Bind, WorkloadDraft
from ngcflow.importer.flags import Flag, values_of
from ngcflow.importer.shell.computed import absolute
from ngcflow.importer.shell.gaps import CWD, HOME, MARK
from ngcflow.workload import paths

_OF_THE_IMAGE = re.compile(r"/(?:usr|opt|s?bin|lib\w*|etc|dev|proc|sys|var|root|ext3|workspace|code)(?:/|$)")
_ABSOLUTE_PATH = re.compile(r"""(?<![^\s='",;])/[\w.-]+(?:/[\w.-]+){0,20}(?=[/\s'",;]|$)""")
_GAP_THAT_STARTS_A_PATH = re.compile(rf"(?<![^\s=]){MARK.pattern}(?=/)")
_NAMES_THE_HOME = re.compile(rf"{HOME}|\$\{{?HOME\b|(?<![^\s=])~/")
_START_OF_A_RELATIVE_PATH = r"""(?<![^\s='",;:<>])(?:-[A-Za-z]|\./)?"""
_STEPS_UP = r"""(?:\.\.(?:/|(?![^\s'",;:])))+"""


def add_default_mounts(draft: WorkloadDraft, flags: list[Flag], has_clean_env: bool) -> None:
    switches = {flag.name for flag in flags if flag.is_on}
    not_mounted = set(",".join(values_of(flags, "no-mount")).split(","))
    if "no-home" in switches:
        not_mounted.add("home")
    is_contained = bool(switches & {"contain", "containall", "compat"})
    if is_contained:
        not_mounted |= {"cwd", "home", "tmp"}
    given_homes = values_of(flags, "home")

    if "cwd" not in not_mounted:
        _mount_current_folder(draft)
    elif not draft.workdir:
        _start_in_home(draft, given_homes)
    if given_homes:
        _use_given_home(draft, given_homes[-1])
    else:
        _use_default_home(draft, is_mounted="home" not in not_mounted)
    if "tmp" not in not_mounted:
        _mount_tmp(draft)
    draft.mounts = [bind for bind in draft.mounts if not _is_moved(draft, bind)]

    lost_home = "home" not in not_mounted and "home" not in draft.fields
    _note_what_else_was_given(draft, home=lost_home, folders=not is_contained, variables=not has_clean_env)


def _is_moved(draft: WorkloadDraft, bind: Bind) -> bool:
    return bind.source == bind.target and bind.target in draft.moved


def _mount_current_folder(draft: WorkloadDraft) -> None:
    cwd = draft.cwd
    _mount_folder_above(draft)
    is_replaced = any(bind.target == cwd and bind.source != cwd for bind in draft.mounts)
    if is_replaced or _has_own_path(draft):
        draft.fields["workdir"] = draft.workdir or cwd
        return
    if _can_be_code(draft):
        draft.fields["code"] = cwd
        if cwd.startswith(CWD):
            draft.moved[cwd] = paths.CODE
            return
        if cwd not in _text_in_container(draft):
            return
    else:
        draft.fields["workdir"] = draft.workdir or cwd
    if cwd not in draft.mount_targets:
        draft.add_mount(cwd, None)


def _has_own_path(draft: WorkloadDraft) -> bool:
    """Whether a mount keeps the current folder at its path. A plain `-B $PWD` does not count."""
    for folder in _mounted_at_own_path(draft):
        is_plain = folder == CWD and draft.cwd == CWD
        if _is_within(folder, draft.cwd) and not is_plain:
            return True
    return False


def _can_be_code(draft: WorkloadDraft) -> bool:
    is_taken = any(_holds(paths.CODE, target) for target in draft.mount_targets)
    return not is_taken and Bind(draft.cwd, draft.cwd, read_only=True) not in draft.mounts


def _mount_folder_above(draft: WorkloadDraft) -> None:
    """A `..` would lead out of /code, so the folder that it reaches keeps its own path."""
    starts = re.escape(draft.cwd) + "/"
    if draft.fields.get("workdir") in (None, draft.cwd):
        starts += f"|{_START_OF_A_RELATIVE_PATH}"
    ways_up = re.findall(f"(?:{starts})({_STEPS_UP})", _text_in_container(draft))
    if not ways_up:
        return
    above = absolute(max(ways_up, key=len), draft.cwd)
    if above == "/" or _OF_THE_IMAGE.fullmatch(above):
        draft.note("a path with .. leaves the current folder.", "Mount what it leads to.", "mounts")
    elif not any(_is_within(folder, above) for folder in _mounted_at_own_path(draft)):
        draft.add_mount(above, None)
        draft.note(f"{above} is mounted, as a path with .. leads there.", field="mounts")


def _start_in_home(draft: WorkloadDraft, given_homes: list[str]) -> None:
    if given_homes or HOME in draft.mount_targets:
        draft.fields["workdir"] = paths.HOME
    else:
        draft.fields["workdir"] = "/tmp"
    draft.remarks["workdir"] = "the original started in its home, not in the image's folder"


def _use_given_home(draft: WorkloadDraft, given: str) -> None:
    """`given` is the value of --home."""
    source, _, target = given.partition(":")
    source = draft.host_path(source)
    inside = target or source
    draft.fields["home"] = _source_mounted_at(draft, inside) or source
    if inside not in draft.moved and inside not in draft.mount_targets:
        draft.add_mount(source, target)


def _use_default_home(draft: WorkloadDraft, *, is_mounted: bool) -> None:
    source = _source_mounted_at(draft, HOME)
    if source:
        draft.mounts = [bind for bind in draft.mounts if bind.target != HOME]
    elif is_mounted and _names_the_home(draft):
        source = HOME
    else:
        return
    draft.fields["home"] = source
    draft.moved[HOME] = paths.HOME


def _names_the_home(draft: WorkloadDraft) -> bool:
    targets = [bind.target for bind in draft.mounts if bind.source != bind.target]
    return bool(_NAMES_THE_HOME.search(" ".join([_text_in_container(draft), *targets])))


def _mount_tmp(draft: WorkloadDraft) -> None:
    is_named = any(_holds("/tmp", path) for path in _ABSOLUTE_PATH.findall(_text_in_container(draft)))
    has_mount = any(_holds("/tmp", target) for target in draft.mount_targets)
    if is_named and not has_mount:
        draft.add_mount("/tmp", None)


def _note_what_else_was_given(draft: WorkloadDraft, *, home: bool, folders: bool, variables: bool) -> None:
    given = []
    remedy = ""
    if home:
        given.append("your home")
    if folders:
        given.append("the site's folders")
        missing = _unmounted_folders(draft)
        if missing:
            remedy = (
                f"No mount holds {', '.join(missing[:6])}: if any is a path on the host, add it to mounts."
            )
    if variables:
        given.append("your shell's variables")
    if not given:
        return
    things = given[-1]
    if len(given) > 1:
        things = f"{', '.join(given[:-1])} and {given[-1]}"
    message = f"{draft.launch.program} also gave the container {things}; the workload has only what it lists."
    draft.note(message, remedy)


def _unmounted_folders(draft: WorkloadDraft) -> list[str]:
    text = _text_in_container(draft)
    named = _ABSOLUTE_PATH.findall(text) + _GAP_THAT_STARTS_A_PATH.findall(text)
    targets = [*draft.moved, *draft.mount_targets]
    folders = []
    for path in named[:200]:
        has_mount = any(_holds(target, path) or _holds(path, target) for target in targets)
        if not has_mount and not _OF_THE_IMAGE.match(path):
            folders.append(_start_of(path, targets))
    return list(dict.fromkeys(folders))


def _start_of(path: str, targets: list[str]) -> str:
    """A path's first two folders, or as many more as tell it from every mount."""
    parts = path.split("/")
    for count in range(3, len(parts)):
        start = "/".join(parts[:count])
        if not any(_holds(start, target) for target in targets):
            return start
    return path


def _source_mounted_at(draft: WorkloadDraft, target: str) -> str | None:
    for bind in draft.mounts:
        if bind.target == target:
            return bind.source
    return None


def _mounted_at_own_path(draft: WorkloadDraft) -> list[str]:
    return [bind.source for bind in draft.mounts if bind.source == bind.target]


def _text_in_container(draft: WorkloadDraft) -> str:
    """All that names a path in the container, but the mounts."""
    return " ".join([*draft.argv, draft.launch.input_text, *draft.env.values(), draft.workdir])


def _is_within(folder: str, path: str) -> bool:
    """As `_holds`, but also where a `..` follows a gap, and so is still in the path."""
    folder_start, folder_steps = _split_steps_up(folder)
    path_start, path_steps = _split_steps_up(path)
    return _holds(folder_start, path_start) and folder_steps >= path_steps


def _split_steps_up(path: str) -> tuple[str, int]:
    """The path without each `/..` at its end, and how many there are."""
    start = re.sub(r"(/\.\.)+$", "", path)
    return start, path[len(start) :].count("/")


def _holds(folder: str, path: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")
