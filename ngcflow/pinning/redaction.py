"""A line of the user's file may hold a key, and what we print ends up in public CI logs."""

from __future__ import annotations

import re

_VALUE = r"""(?:"(?![$<{])[^"\n]{1,500}(?=")|'(?![$<{])[^'\n]{1,500}(?=')|(?![$<{"'\\-])[^\s"',;\\]+)"""
_NAME = r"key|token|secret|passw(?:or)?d|\bpass|_pass|auth|creds?|credentials?"
_FLAG = r"password|--(?:api-)?key|--token|--creds|Bearer|login\b[^\n]{0,200} -p|ENV \w*(?:KEY|TOKEN|SECRET)"
_SECRETS = (
    rf"""(?i)((?:{_NAME})\\?["']?[ \t]*[=:][ \t]*\\?){_VALUE}""",
    rf"(?i)((?:{_FLAG})[ \t]+){_VALUE}",
    rf"(echo +(?:-n +)?){_VALUE}(?=[^\n]{{0,200}}\blogin\b)",
    r"(://[^/\s:@]{1,200}:)[^/\s@]+(?=@(?!sha\d))",
    r"(\b(?:nvapi-|hf_|gh[pousr]_|glpat-|sk-))[\w-]{12,}",
)


def redacted(text: str) -> str:
    for pattern in _SECRETS:
        text = re.sub(pattern, _hidden, text)
    return text


def _hidden(found: re.Match[str]) -> str:
    first = found[0][len(found[1])]
    return found[1] + (first if first in "\"'" else "") + "***"
