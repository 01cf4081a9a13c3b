"""Where an answer comes from: the cache while it is fresh, else the registry, else what was last known."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timezone
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from ngcflow.catalog import cache
from ngcflow.errors import Problem, Unreachable

if TYPE_CHECKING:
    from ngcflow.catalog.transport import Transport

T = TypeVar("T")
Source = Literal["registry", "cache", "snapshot"]

HOUR = 3600
REQUESTS_AT_ONCE = 8
# With another answer at hand, this is the wait for a first reply. Start-up must fit in the rest of 5 seconds.
FIRST_REPLY_SECONDS = 3.5
_FALSE_VALUES = ("", "0", "false", "no")


class Answer(NamedTuple):
    value: Any
    source: Source
    as_of: str
    """A time in ISO 8601, or for the snapshot a date."""


class Sources:
    """The sources for one command. Once the network has failed, it is not waited for again."""

    def __init__(self, *, offline: bool = False, refresh: bool = False, impatient: bool = False) -> None:
        """`impatient` is for a caller that can go on without an answer."""
        self._impatient = impatient
        self._refresh = refresh
        self._lock = threading.Lock()
        self._transport: Transport | None = None
        self._failure: Problem | None = None
        self._has_fallback = False
        self.fell_back = False
        self.notes: list[Problem] = []
        self.offline = offline or os.environ.get("NGCFLOW_OFFLINE", "").lower() not in _FALSE_VALUES
        if self.offline:
            self._failure = Problem("ngcflow is offline.", "Leave out --offline, and unset NGCFLOW_OFFLINE.")

    @property
    def transport(self) -> Transport:
        # This spares requests, which takes longer to import than a whole answer from the cache does.
        from ngcflow.catalog.transport import Transport

        with self._lock:
            if self._transport is None:
                first_reply_seconds = None
                if self._has_fallback or self._impatient:
                    first_reply_seconds = FIRST_REPLY_SECONDS
                self._transport = Transport(first_reply_seconds)
            return self._transport

    def ask(self, fetch: Callable[[], T]) -> T:
        """Get an answer from the network, with no cache and no fallback."""
        if self._failure:
            raise Unreachable(self._failure)
        try:
            return fetch()
        except Unreachable as error:
            self._failure = error.problems[0]
            raise

    def answer(
        self,
        key: str,
        lifetime: float,
        fetch: Callable[[], Any],
        built_in: Answer | None,
        lesser_key: str | None = None,
    ) -> Answer:
        """Get an answer from the best source that has one. `fetch` gives a value that JSON can hold.

        The entry of `lesser_key` holds a part of the answer, so it serves only when there is no other.
        """
        fallbacks = []
        cached = cache.load(key)
        if cached:
            from_cache = Answer(cached.value, "cache", _timestamp(cached.saved))
            if cached.is_fresh(lifetime) and not self._refresh:
                return from_cache
            fallbacks.append(from_cache)
        if built_in:
            fallbacks.append(built_in)

        if self._failure is None:
            self._has_fallback = bool(fallbacks)
            with suppress(Unreachable):
                value = self.ask(fetch)
                cache.store(key, value)
                return Answer(value, "registry", _timestamp(time.time()))

        assert self._failure
        if lesser_key and not fallbacks:
            cached = cache.load(lesser_key)
            if cached:
                fallbacks.append(Answer(cached.value, "cache", _timestamp(cached.saved)))
        if not fallbacks:
            raise Unreachable(self._failure)
        newest = max(fallbacks, key=lambda answer: answer.as_of)
        if not self.fell_back:
            self.fell_back = True
            self.notes.append(Problem(f"{self._failure.message} {_how_old(newest)}"))
        return newest


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def _how_old(answer: Answer) -> str:
    day = answer.as_of[:10]
    days = (datetime.now(timezone.utc).date() - date.fromisoformat(day)).days
    age = f"{days} days"
    if days == 1:
        age = "1 day"
    where = "cache"
    if answer.source == "snapshot":
        where = "built-in snapshot"
    return f"This answer is from the {where} of {day}, {age} old."
