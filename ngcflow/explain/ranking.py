"""From the lines that rules matched to causes, likeliest first; or else to the lines worth reading."""

from __future__ import annotations

import re
from typing import NamedTuple

from ngcflow.explain.first_failure import FirstFailure
from ngcflow.explain.lines import Line
from ngcflow.explain.log_ends import error_like_lines, hits_in_log_ends
from ngcflow.explain.patterns import any_matches
from ngcflow.explain.rule_files import RANKS
from ngcflow.explain.rules import Rule, Rulebook
from ngcflow.explain.scanner import RuleScanner
from ngcflow.explain.tracebacks import Raised

# Errors within this many lines after a job is stopped are effects of that.
_LINES_AFTER_STOP = 500
# A rule with `before` counts if the other cause follows within this many lines.
_LINES_BEFORE_EFFECT = 3000
# A warning did no harm if the log went on for more lines than this, with no error.
_LINES_AFTER_WARNING = 25
# An error was caught if the log went on for more lines than this, and ended without one.
_LINES_AFTER_CAUGHT_ERROR = 200
# A crash within this many lines after an exception happened as the program ended.
_LINES_BEFORE_CRASH = 5
_FIRST_CODE_OF_THE_SHELL = 126
_MAX_LINES_SHOWN = 5
_OFTEN_CAUGHT = re.compile(r"(?:Import|ModuleNotFound|OS|Permission)Error: ")
# The other ranks, and the launcher as it ends them, report these after any failure.
_AFTERMATH = {
    "segfault",
    "host-oom",
    "peer-lost",
    "nccl-timeout",
    "nccl-error",
    "rendezvous-failure",
    "pmix-mismatch",
    "worker-died",
}


class Hit(NamedTuple):
    rule: Rule
    line: Line


def causes_and_guess(
    scanner: RuleScanner,
    failure: FirstFailure | None,
    *,
    has_failed: bool = False,
    was_restarted: bool = False,
) -> tuple[list[Hit], Hit | None]:
    """A guess is wrong too often to be a cause, and beside a better answer it is only noise."""
    hits = _ranked(scanner, scanner.hits, failure, has_failed, was_restarted)
    if hits and hits[0].rule.rank == "cause":
        return hits, None
    more = hits_in_log_ends(scanner, failure, has_failed=has_failed)
    if more:
        hits = _ranked(scanner, scanner.hits | more, failure, has_failed, was_restarted)
    causes = [hit for hit in hits if hit.rule.rank != "guess"]
    if failure:
        hits = _aftermath_last(hits, failure, scanner.book)
        causes = _aftermath_last(causes, failure, scanner.book)
    if hits and hits[0].rule.rank == "guess":
        return causes, hits[0]
    return causes, None


def contradictions_in(scanner: RuleScanner) -> list[tuple[Hit, Line]]:
    """Each hit that is no cause because of another line, with that line."""
    found = []
    for hit in _in_order_of_rules(scanner.book, scanner.hits):
        against = _line_against(hit, scanner.hits)
        if against and hit.rule.rank != "warning":
            found.append((hit, against))
    return found


def _line_against(hit: Hit, found: dict[Rule, Line]) -> Line | None:
    """What another node's log shows does not count."""
    if hit.rule.against not in found:
        return None
    line = found[hit.rule.against]
    if line.source != hit.line.source:
        return None
    return line


def _ranked(
    scanner: RuleScanner,
    found: dict[Rule, Line],
    failure: FirstFailure | None,
    has_failed: bool,
    was_restarted: bool,
) -> list[Hit]:
    hits = _in_order_of_rules(scanner.book, found)
    doubted = {hit.rule.id for hit in hits if _line_against(hit, found)}
    hits = [hit for hit in hits if hit.rule.id not in doubted]
    hits = _without_harmless(hits, scanner, has_failed)
    if failure and failure.own_exception:
        hits = [hit for hit in hits if not _is_beside_the_point(hit, failure.own_exception)]
    if was_restarted:
        # A stop that is in the log ended an earlier attempt, and not the job.
        hits = [hit for hit in hits if not (hit.rule.rank == "stop" and hit.line.number)]
    hits = _one_for_each_line(hits)
    sources = [*scanner.ends, *(line.source for line in found.values())]
    return _roots_first(_by_rank_and_place(hits, sources))


def _in_order_of_rules(book: Rulebook, found: dict[Rule, Line]) -> list[Hit]:
    """It leaves out each rule whose `needs` was not found."""
    guesses = [rule for rule in found if rule.rank == "guess"]
    hits = []
    for rule in (*book.rules, *guesses):
        if rule in found and (rule.needs is None or rule.needs in found):
            hits.append(Hit(rule, found[rule]))
    return hits


def _without_harmless(hits: list[Hit], scanner: RuleScanner, has_failed: bool) -> list[Hit]:
    """It also leaves out the clues, which count here only as a sign of failure."""
    if not has_failed and not _ends_with_an_error(scanner):
        hits = [hit for hit in hits if not _was_caught(hit, scanner)]
    if any(hit.rule.rank not in ("warning", "guess") and not hit.rule.before for hit in hits):
        has_failed = True
    kept = []
    for hit in hits:
        if hit.rule.rank == "clue":
            continue
        if hit.rule.before and not _precedes_its_effect(hit, hits):
            continue
        if (
            hit.rule.rank == "warning"
            and not has_failed
            and _lines_after(hit.line, scanner) > _LINES_AFTER_WARNING
        ):
            continue
        kept.append(hit)
    return kept


def _is_beside_the_point(hit: Hit, raised: Raised) -> bool:
    """Whether the program outlived this line, to die of something else."""
    if hit.rule.rank == "warning" and hit.rule.also:
        return not any_matches(hit.rule.also, raised.text)
    is_above = _distance(hit.line, raised.line._replace(number=raised.start)) > 0
    if hit.rule.rank != "symptom" or not is_above or any_matches(hit.rule.match, raised.text):
        return False
    return bool(_OFTEN_CAUGHT.search(hit.line.text)) and not _OFTEN_CAUGHT.search(raised.text)


def _aftermath_last(hits: list[Hit], failure: FirstFailure, book: Rulebook) -> list[Hit]:
    """Where nothing else is left to account for the first failure, it is itself the cause."""
    aftermath = [hit for hit in hits if _is_aftermath(hit, failure)]
    if not aftermath:
        return hits
    others = [hit for hit in hits if hit not in aftermath and hit.rule.id != "program-error"]
    rule = book.by_cause.get("program-error" if failure.raised else "silent-exit")
    if rule and not (others and others[0].rule.rank != "warning"):
        others.insert(0, Hit(rule, failure.line))
    return others + aftermath


def _is_aftermath(hit: Hit, failure: FirstFailure) -> bool:
    if hit.rule.id not in _AFTERMATH or hit.rule.rank == "cause":
        return False
    if failure.own_exception:
        return _follows(hit, failure.own_exception, is_confirmed=failure.exit is not None)
    if failure.raised or not failure.exit or hit.line.is_same_line(failure.line):
        return False
    if failure.exit.code == 1:  # It may have had a traceback, which this log lacks.
        return failure.left_others_waiting and hit.rule.id == "peer-lost"
    # A program in C exits with a code of its own after the very error that a rule has found.
    is_python = failure.left_others_waiting or failure.exit.is_from_torchrun
    return is_python and 1 < failure.exit.code < _FIRST_CODE_OF_THE_SHELL


def _follows(hit: Hit, raised: Raised, *, is_confirmed: bool) -> bool:
    """`is_confirmed` means that a launcher reports the exit, so the exception was not caught."""
    if any_matches(hit.rule.match, raised.text):
        return False
    if hit.rule.id == "peer-lost":
        return True
    is_a_crash = hit.rule.id in ("segfault", "host-oom")
    if hit.line.source != raised.line.source:
        return not is_a_crash  # There is no telling whether a crash on another node came first.
    if is_a_crash and not is_confirmed and _distance(raised.line, hit.line) > _LINES_BEFORE_CRASH:
        return False
    return _distance(raised.line._replace(number=raised.start), hit.line) > 0


def _one_for_each_line(hits: list[Hit]) -> list[Hit]:
    """The earlier rule has a line. A guess stays, as it may find the reason in a line that wraps it."""
    kept: list[Hit] = []
    for hit in hits:
        is_taken = any(earlier.line.is_same_line(hit.line) for earlier in kept)
        if not is_taken or hit.rule.rank == "guess":
            kept.append(hit)
    return kept


def _by_rank_and_place(hits: list[Hit], sources: list[str]) -> list[Hit]:
    stops = [hit.line for hit in hits if hit.rule.rank == "stop"]
    just_below_stop = RANKS.index("stop") + 0.5

    def order(hit: Hit) -> tuple[float, int, int]:
        rank: float = RANKS.index(hit.rule.rank)
        if hit.rule.rank != "stop" and any(_is_effect_of_stop(hit, stop) for stop in stops):
            rank = max(rank, just_below_stop)
        return rank, sources.index(hit.line.source), hit.line.number or 0

    return sorted(hits, key=order)


def _is_effect_of_stop(hit: Hit, stop: Line) -> bool:
    if stop.number:
        return 0 < _distance(stop, hit.line) <= _LINES_AFTER_STOP
    # What a scheduler says has no place in the log, so it accounts for any mere symptom.
    return hit.rule.rank == "symptom"


def _roots_first(hits: list[Hit]) -> list[Hit]:
    """Moves each hit ahead of those that its rule `explains`, and keeps one hit for each id."""
    waiting = list(hits)
    by_id: dict[str, Hit] = {}
    while waiting:
        root = _root_of(waiting[0], waiting[1:])
        waiting.remove(root)
        by_id.setdefault(root.rule.id, root)
    return list(by_id.values())


def _root_of(hit: Hit, others: list[Hit]) -> Hit:
    for other in others:
        explains_it = hit.rule.id in other.rule.explains and other.rule.id not in hit.rule.explains
        follows_this_stop = hit.rule.rank == "stop" and _distance(hit.line, other.line) > 0
        if explains_it and not follows_this_stop:
            return _root_of(other, [rest for rest in others if rest is not other])
    return hit


def _distance(first: Line, second: Line) -> int:
    """How many lines later the second is; 0 if there is no telling which came first."""
    if first.source == second.source and first.number and second.number:
        return second.number - first.number
    return 0


def _precedes_its_effect(hit: Hit, hits: list[Hit]) -> bool:
    return any(
        other.rule.id in hit.rule.before
        and not other.line.is_same_line(hit.line)
        and 0 <= _distance(hit.line, other.line) <= _LINES_BEFORE_EFFECT
        for other in hits
    )


def _lines_after(line: Line, scanner: RuleScanner) -> int:
    """How many lines its log went on for."""
    end = scanner.ends.get(line.source)
    if not end:
        return 0
    return _distance(line, end[-1])


def _was_caught(hit: Hit, scanner: RuleScanner) -> bool:
    """Libraries print the traceback of an optional import, and go on."""
    if _lines_after(hit.line, scanner) <= _LINES_AFTER_CAUGHT_ERROR:
        return False
    if hit.rule.rank == "symptom":
        return bool(_OFTEN_CAUGHT.search(hit.line.text))
    return hit.rule.rank == "clue"


def _ends_with_an_error(scanner: RuleScanner) -> bool:
    book = scanner.book
    rules = [rule for rule in book.rules if rule in scanner.hits and rule.rank != "warning"]
    lines = scanner.last_lines()
    return any(_matches(rule, line, book) for rule in rules for line in lines)


def likeliest_lines(scanner: RuleScanner) -> list[Line]:
    """The lines that look like errors: near each log's end, and failing that, anywhere."""
    book = scanner.book
    last_lines = scanner.last_lines()
    found: list[Line] = []
    for rule in book.rules:
        if rule.rank != "clue":
            continue
        # The first line of the gravest kind is often the root of what the end shows.
        if not found and rule in scanner.hits:
            found.append(scanner.hits[rule])
        found += [line for line in last_lines if _matches(rule, line, book)]
    found = found or error_like_lines(scanner)
    by_shape: dict[str, Line] = {}
    for line in found:
        by_shape.setdefault(re.sub(r"\d+", "", line.text), line)
    shown = list(by_shape.values())[:_MAX_LINES_SHOWN]
    return sorted(shown, key=lambda line: (line.source, line.number or 0))


def _matches(rule: Rule, line: Line, book: Rulebook) -> bool:
    return any_matches(rule.match, line.text) and not book.exclusion(rule, line.text)
