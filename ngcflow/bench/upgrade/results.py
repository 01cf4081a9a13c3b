"""What is asked of an upgrade, and what comes of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ngcflow.bench.comparison import DEFAULT_THRESHOLD, EXIT_CODES, Comparison


class UpgradeOptions(NamedTuple):
    threshold: float = DEFAULT_THRESHOLD
    max_rounds: int | None = None
    budget: int | None = None
    """The seconds that all its jobs together may run."""
    version: str | None = None
    level: str = "major"
    at_once: int | None = None
    restart: bool = False
    retry: bool = False
    ranges: Sequence[str] = ()
    """Those that the project's policy has for the image."""
    tag: str | None = None
    """For an image that has only a digest, the tag in the comment beside it."""


@dataclass(frozen=True)
class Upgrade:
    """Whether a workload can move to a newer image."""

    verdict: str
    """One of `bench compare`'s, or `newest` if there was no other image to try."""
    image: str
    """The workload's own."""
    new_image: str | None = None
    """As it is written: with a digest if `image` has one, or if the tag alone may name another image."""
    digest: str | None = None
    """Of the new image as it was measured, if a registry told it."""
    reason: str | None = None
    """Why nothing was run."""
    rounds: int = 0
    comparison: Comparison | None = None
    path: str | None = None
    """The result's file, which has the runs of both images."""
    written: tuple[str, ...] = ()
    """The workload's file, if it has been changed."""

    @property
    def is_accepted(self) -> bool:
        return self.verdict in ("same", "faster")

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get(self.verdict, 0)
