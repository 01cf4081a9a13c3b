"""Where no line names the fault, each log's end is searched again, in ways too slow for all of it."""

from __future__ import annotations

import re

from ngcflow.explain.first_failure import FirstFailure
from ngcflow.explain.lines import Line
from ngcflow.explain.pasted import rejoined, restored, table_rows
from ngcflow.explain.patterns import any_matches
from ngcflow.explain.rules import Rule, Rulebook
from ngcflow.explain.scanner import LAST_LINES, RuleScanner
from ngcflow.explain.tracebacks import Raised

# A library in C may print its reason this many lines above the traceback.
_LINES_ABOVE_TRACEBACK = 10
# Words alone are a weak sign, so they count only this near the end.
_LAST_WORDS = 10
# A guess goes by this much of a line's end, as its patterns are slow on a long one.
_GUESSED_WIDTH = 600
# Both of these are matched against a line in lower case.
_ERROR_WORDS = re.compile(
    r"error(?!s?\W{1,4}(?:0|none)\b|[_=]|s\b)|fatal|exception(?![_s])|panic|\bfail(?:ed|ure)\b(?!\W{1,4}0\b)"
    r"|\bcan(?:not|'t)\b|\bcould(?: not|n't)\b|\bunable to\b|^e\d{4} |\[e[\] ]|^file \""
    r"|no such file|permission denied|undefined symbol|command not found|core dumped|^traceback |what\(\): "
    r"|connection refused|^(?:invalid|unsupported|unrecognized|unknown) |: (?:not found|does not exist)"
    r"|\btimed out\b|\bdid(?: not|n't) (?:start|become|respond|finish)\b"
    r"|\b(?:is|are) not (?:supported|allowed)|\bbad request\b"
    r"|\bunauthorized\b|\bforbidden\b|access denied|\bcrash(?:ed|loop)|\baborting\b|\bunhealthy\b"
    r"|\b(?:was|were|is) not found\b|non-?zero (?:exit|status)|exited with (?:code|status) [1-9]"
    r"|^e: |: line \d+: |operation not permitted|invalid argument"
    r"|\bunavailable: |^no \w+ (?:were |was )?found"
    # The shell reports a signal in the user's language.
    r"|已杀死|已砍掉|強制終了|getötet|убито|错误|fehler|erreur"
)
_HARMLESS_WORDS = re.compile(
    r"warn(?!ing +failed)(?<!nccl warn)|\b(?:info|debug|note|hint|tip|verbose)\b|^[wi]\d{4} "
    r"|(?:^|[\[ ])[wi][\] ]|^if |^# |^\$ "
    r"|retry|\bfall(?:ing|s)? ?back|\bignor|\bskip|\bcontinuing|\binstead\b|non-?fatal"
)
_DECLARED_ERROR = re.compile(r"error|fatal|exception|\bfailed|^E\d{4} |\[E\]|what\(\): ", re.IGNORECASE)
# A metric, and what jobs that succeed print.
_ROUTINE = re.compile(r"error\W+[+-]?\d*\.\d|PMIX ERROR|Unable to register cu|dlerror", re.IGNORECASE)


def hits_in_log_ends(
    scanner: RuleScanner, failure: FirstFailure | None, *, has_failed: bool
) -> dict[Rule, Line]:
    """The hits that the scanner lacks: those in restored lines, and at most one guess for each log."""
    book = scanner.book
    found: dict[Rule, Line] = {}
    raised = None
    if failure:
        raised = failure.own_exception
    for tail in scanner.tails.values():
        lines = restored(tail, book.ignore)
        already_scanned = {line.text for line in tail}
        changed = [line for line in lines if line.text not in already_scanned]
        joined = rejoined(tail, book.ignore) + table_rows(tail)
        found = _hits_in(changed + joined, book) | found
        first_number = _first_line_to_guess_from(tail, raised, has_failed)
        near_the_end = [line for line in lines if (line.number or 0) >= first_number]
        if raised and raised.line.source == tail[0].source:
            found |= _guess(near_the_end, raised, book)
        else:
            found |= _guess(near_the_end, None, book)
    return {rule: line for rule, line in found.items() if rule not in scanner.hits}


def _first_line_to_guess_from(tail: list[Line], raised: Raised | None, has_failed: bool) -> int:
    if raised and raised.line.source == tail[0].source:
        return raised.start - _LINES_ABOVE_TRACEBACK
    if has_failed:
        return 0
    # Unless a job is known to have failed, only its last words say that it did.
    return tail[-LAST_LINES:][0].number or 0


def error_like_lines(scanner: RuleScanner) -> list[Line]:
    """Those of each log's last lines that read as errors, in whatever form."""
    lines = [line for end in scanner.ends.values() for line in end[-_LAST_WORDS:]]
    lines = [line for line in lines if not _ROUTINE.search(line.text)]
    return [
        line
        for line in lines
        if _reads_as_an_error(line.text.strip()) and not any_matches(scanner.book.ignore, line.text)
    ]


def _hits_in(lines: list[Line], book: Rulebook) -> dict[Rule, Line]:
    scanner = RuleScanner(book)
    scanner.read(["".join(f"{line.text}\n" for line in lines).encode()], "")
    hits = {}
    for rule, hit in scanner.hits.items():
        # A clue is shown for want of a cause, and must then be the log's own line.
        if rule.rank != "clue":
            original = lines[(hit.number or 1) - 1]
            hits[rule] = original._replace(text=hit.text, column=hit.column)
    return hits


def _guess(lines: list[Line], raised: Raised | None, book: Rulebook) -> dict[Rule, Line]:
    """The earliest rule that fits the exception's frame, or a line which reads as an error."""
    errors = [line for line in lines if _reads_as_an_error(line.text)]
    by_scope = {"near": errors, "final": _final_errors(errors, lines, raised)}
    for rule in book.guesses:
        if rule.raised_in:
            if raised and _fits_origin(rule, raised):
                return {rule: raised.line}
            continue
        for line in by_scope[rule.scope]:
            if _fits(rule, line.text[-_GUESSED_WIDTH:]):
                return {rule: line}
    return {}


def _final_errors(errors: list[Line], lines: list[Line], raised: Raised | None) -> list[Line]:
    """The exception; without one, the last line and those that call themselves errors."""
    if raised:
        return [raised.line._replace(text=raised.text)]
    return [line for line in errors if line is lines[-1] or _DECLARED_ERROR.search(line.text)]


def _fits_origin(rule: Rule, raised: Raised) -> bool:
    if not raised.frames:
        return False
    return any_matches(rule.raised_in, raised.frames[-1].text) and _fits(rule, raised.text)


def _reads_as_an_error(text: str) -> bool:
    lowered = text.lower()
    return bool(_ERROR_WORDS.search(lowered)) and not _HARMLESS_WORDS.search(lowered)


def _fits(rule: Rule, text: str) -> bool:
    if not any_matches(rule.match, text):
        return False
    if rule.also and not any_matches(rule.also, text):
        return False
    return not any_matches(rule.unless, text)
