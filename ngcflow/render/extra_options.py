"""The user's own options, where they meet the options that come from fields."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ngcflow.render import shell
from ngcflow.render.shell import Option
from ngcflow.workload.findings import Findings
from ngcflow.workload.plan import Plan


def extra_options(
    plan: Plan,
    key: str,
    findings: Findings,
    *,
    overruled: Mapping[str, str] | None = None,
    refused: Mapping[str, str] | None = None,
) -> list[Option]:
    """The options under a dotted `key`. Both mappings give, for a field, the pattern of its options.

    A field that is set wins over an `overruled` option, which is often the site's default. A `refused` one
    would get round a limit, or make the variables that describe the job wrong.
    """
    block, _, name = key.partition(".")
    kept = []
    for option in shell.user_options(plan.blocks[block].get(name, ())):
        text = " ".join(map(str, option.words))
        flag = re.split(r"[= ]", text)[0]
        if field := _field_of(text, overruled):
            findings.note(key, f"{key}: {flag} is left out, as the field {field} says otherwise.")
        elif field := _field_of(text, refused):
            findings.error(
                key, f"{key}: {flag} cannot be checked against the job.", f"Use the field {field}."
            )
        else:
            kept.append(option)
    return kept


def _field_of(text: str, patterns: Mapping[str, str] | None) -> str | None:
    return next((field for field, pattern in (patterns or {}).items() if re.match(pattern, text)), None)


def where_set(patterns: Mapping[str, tuple[object, str]]) -> dict[str, str]:
    """The patterns of those fields whose value, given beside each, is set."""
    return {field: pattern for field, (value, pattern) in patterns.items() if value}
