"""The rules: the built-in ones, and those that a site or a user adds."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from glob import escape, glob
from typing import Any, NamedTuple

import yaml

from ngcflow.errors import InputError, Problem, closest
from ngcflow.explain.patterns import RulePattern
from ngcflow.explain.rule_files import RuleEntry, lines_in, read_rule_file
from ngcflow.resources import site_folders

BUILT_IN = os.path.join(os.path.dirname(__file__), "builtin")
_TEXTS = ("summary", "fix", "by_hand", "test")


@dataclass(frozen=True, eq=False)
class Rule:
    id: str
    match: tuple[RulePattern, ...]
    rank: str = "cause"
    summary: str = ""
    fix: str = ""
    by_hand: str = ""
    unless: tuple[RulePattern, ...] = ()
    also: tuple[RulePattern, ...] = ()
    """What a guess's line must have too; for a warning, the exception that ended the program."""
    raised_in: tuple[RulePattern, ...] = ()
    """For a guess: the frame that the first exception must come from."""
    scope: str = "near"
    """For a guess: with "final", an error that the program may have outlived does not count."""
    needs: Rule | None = None
    """What must be somewhere in the same log."""
    before: tuple[str, ...] = ()
    explains: tuple[str, ...] = ()
    against: Rule | None = None
    """What contradicts it, anywhere in the same log."""
    alternatives: tuple[str, ...] = ()
    test: str = ""
    names: tuple[RulePattern, ...] = ()
    """The first group of one of these is what the line is about, such as a file."""
    if_set: Mapping[str, str] = field(default_factory=dict)
    """More of the fix, by the setting that a job must have for it to apply."""
    if_unset: Mapping[str, str] = field(default_factory=dict)


class Rulebook(NamedTuple):
    rules: tuple[Rule, ...]
    """Of two that match one line, the earlier has it."""
    ignore: tuple[RulePattern, ...]
    guesses: tuple[Rule, ...] = ()
    """Their words are too common to look for in a whole log."""
    by_cause: Mapping[str, Rule] = {}
    """The built-in rule for each cause that a Fact may name."""

    def exclusion(self, rule: Rule, line: str) -> RulePattern | None:
        """The pattern, if any, for which a line does not count though the rule matches it."""
        patterns = rule.unless
        if rule.id:  # A rule without an id is another's condition, which ignored lines satisfy too.
            patterns += self.ignore
        for pattern in patterns:
            if pattern.exact.search(line):
                return pattern
        return None


def rule_folders() -> list[str]:
    """Beside the folders of site files: the user's, then the system's."""
    return [os.path.join(os.path.dirname(folder), "rules") for folder in site_folders()[:-1]]


def load_rules(paths: Iterable[str | os.PathLike[str]] = (), *, installed: bool = True) -> Rulebook:
    """The rules in `paths`, then the `installed` ones of the user and the site, then the built-in ones."""
    all_paths = [os.fspath(path) for path in paths]
    if installed:
        for folder in rule_folders():
            all_paths += _files_in(folder)
    return _rulebook([read_rule_file(path) for path in all_paths])


def known_causes(rules: Iterable[str]) -> dict[str, str]:
    """The summary of each cause, by its id. `rules` are the paths of more files of rules."""
    book = load_rules(rules)
    summaries: dict[str, str] = {}
    for rule in (*book.rules, *book.guesses):
        if rule.rank != "clue":
            summaries.setdefault(rule.id, book.by_cause.get(rule.id, rule).summary)
    return dict(sorted(summaries.items()))


def _rulebook(own_files: list[Mapping[str, Any]]) -> Rulebook:
    own = _entries_in(own_files)
    built_in = _entries_in(_built_in_files())
    amendments = [entry for entry in own if not entry.get("match")]
    own_definitions = [entry for entry in own if entry.get("match")]
    complete = [entry for entry in own_definitions + built_in if _is_complete(entry)]
    _check_ids(own + built_in, known={entry["id"] for entry in complete})

    def rule_of(entry: RuleEntry) -> Rule:
        rule = _rule(entry, complete)
        for amendment in reversed(amendments):  # The nearest file has the last word.
            rule = _amended(rule, amendment)
        return rule

    built_in_rules = [rule_of(entry) for entry in built_in]
    rules = [rule_of(entry) for entry in own_definitions] + built_in_rules
    return Rulebook(
        rules=tuple(rule for rule in rules if rule.rank not in ("guess", "off")),
        ignore=_ignored_in(own_files + _built_in_files()),
        guesses=tuple(rule for rule in rules if rule.rank == "guess"),
        by_cause=_by_cause(built_in, built_in_rules),
    )


def _entries_in(files: list[Mapping[str, Any]]) -> list[RuleEntry]:
    return [entry for file in files for entry in file.get("rules", ())]


def _ignored_in(files: list[Mapping[str, Any]]) -> tuple[RulePattern, ...]:
    return tuple(pattern for file in files for pattern in _patterns(file.get("ignore")))


def _by_cause(entries: list[RuleEntry], rules: list[Rule]) -> dict[str, Rule]:
    """An id stands for its first rule. One with a `variant` is a special case, named by that."""
    by_cause: dict[str, Rule] = {}
    for entry, rule in zip(entries, rules, strict=True):
        by_cause.setdefault(entry.get("variant", rule.id), rule)
    return {cause: rule for cause, rule in by_cause.items() if rule.rank not in ("guess", "off")}


def _amended(rule: Rule, amendment: RuleEntry) -> Rule:
    """A user's entry without patterns changes every rule of its id."""
    if rule.id != amendment["id"]:
        return rule
    changes = {name: amendment[name] for name in (*_TEXTS, "rank") if name in amendment}
    if "fix" in amendment:
        changes |= {"if_set": {}, "if_unset": {}}
    # A guess stays one, as its patterns alone would match much that is harmless.
    if rule.rank == "guess" and changes.get("rank") != "off":
        changes["rank"] = "guess"
    return replace(rule, **changes)


def _files_in(folder: str) -> list[str]:
    return sorted(glob(f"{escape(folder)}/*.yaml") + glob(f"{escape(folder)}/*.yml"))


@cache
def _built_in_files() -> list[Mapping[str, Any]]:
    """They are read without the checks, which take longer than a diagnosis. A test makes those."""
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    files = []
    for path in _files_in(BUILT_IN):
        with open(path, "rb") as file:
            files.append(yaml.load(file, loader))
    return files


def _patterns(value: str | list[str] | None) -> tuple[RulePattern, ...]:
    return tuple(_shared_pattern(line) for text in _as_list(value) for line in lines_in(text))


# Rules with the same text share one pattern, so that it is searched for once.
_shared_pattern = cache(RulePattern)


def _as_list(value: str | list[str] | None) -> list[str]:
    if isinstance(value, str):
        return [value]
    return value or []


def _rule(entry: RuleEntry, complete: list[RuleEntry]) -> Rule:
    # What an entry leaves unsaid comes from the first complete one of its id.
    defaults = _first_with_id(entry["id"], complete)
    summary = entry.get("summary") or defaults.get("summary", "")
    names = entry.get("names") or defaults.get("names")
    if "fix" in entry:
        defaults = {}  # The other's by_hand belongs to the other's fix.
    return Rule(
        entry["id"],
        _patterns(entry.get("match")),
        entry.get("rank", "cause"),
        summary=summary,
        fix=entry.get("fix", defaults.get("fix", "")),
        by_hand=entry.get("by_hand", defaults.get("by_hand", "")),
        unless=_patterns(entry.get("unless")),
        also=_patterns(entry.get("also")),
        raised_in=_patterns(entry.get("raised_in")),
        scope=entry.get("scope", "near"),
        needs=_condition(entry.get("needs")),
        before=tuple(_as_list(entry.get("before"))),
        explains=tuple(_as_list(entry.get("explains"))),
        against=_condition(entry.get("against")),
        alternatives=tuple(_as_list(entry.get("alternatives"))),
        test=entry.get("test", ""),
        names=_patterns(names),
        if_set=entry.get("if_set", defaults.get("if_set", {})),
        if_unset=entry.get("if_unset", defaults.get("if_unset", {})),
    )


def _condition(patterns: str | list[str] | None) -> Rule | None:
    if not patterns:
        return None
    return Rule("", _patterns(patterns))


def _first_with_id(rule_id: str, entries: list[RuleEntry]) -> RuleEntry:
    for entry in entries:
        if entry["id"] == rule_id and "variant" not in entry:
            return entry
    return {}


def _is_complete(entry: RuleEntry) -> bool:
    return entry.get("rank") == "clue" or ("summary" in entry and "fix" in entry)


def _check_ids(entries: list[RuleEntry], known: set[str]) -> None:
    problems = []
    for entry in entries:
        others = [name for key in ("before", "explains", "alternatives") for name in _as_list(entry.get(key))]
        for name in (entry["id"], *others):
            if name in known:
                continue
            remedy = "A new one needs match, summary and fix."
            match = closest(name, known)
            if match:
                remedy = f'Did you mean "{match}"? {remedy}'
            problems.append(Problem(f'there is no rule "{name}".', remedy, *entry.get("origin", ())))
    if problems:
        raise InputError(*problems)
