"""Finding the newest tag that runs on some hardware, with as few requests as can be."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ngcflow.catalog.repository import Repository
from ngcflow.errors import NotFound, Unreachable
from ngcflow.image.facts import Facts
from ngcflow.image.fit import Fit, cuda_that_it_lacks, judge, judge_gpu
from ngcflow.image.hardware import Hardware

_AT_ONCE = 8


class Outcome(NamedTuple):
    chosen: str | None
    native: str | None
    """The newest that needs no compatibility mode."""
    passed_over: dict[str, Fit]
    """The tags that are newer than the chosen one, newest first."""


class Resolver:
    def __init__(self, repository: Repository, hardware: Hardware) -> None:
        self._repository = repository
        self._hardware = hardware
        self._fits: dict[str, Fit] = {}
        self._too_old: set[str] = set()
        self._without_cuda: set[str] = set()

    def newest(self, tags: list[str], accepted: tuple[str, ...]) -> Outcome:
        """The first of `tags` with an accepted verdict."""
        chosen = None
        passed_over: dict[str, Fit] = {}
        for tag in self._in_order(tags):
            # The snapshot may rule a tag out, but only its own config rules one in.
            fit = self._fit(tag)
            if chosen is None and fit.verdict in accepted:
                fit = self._from_config(tag)
                chosen = tag if fit.verdict in accepted else None
            if fit.verdict == "native":
                return Outcome(chosen, tag, passed_over)
            if chosen is None:
                passed_over[tag] = fit
            if tag in self._too_old or (tag == tags[0] and tag in self._without_cuda):
                break  # Older tags would be older still, or would say no more.
        return Outcome(chosen, None, passed_over)

    def _in_order(self, tags: list[str]) -> Iterator[str]:
        """Each tag, with its config fetched ahead wherever it is sure to be needed.

        The search ends at the first native tag. Older tags ask less of a driver, so if one some way down is
        not native, those above it will all be judged, and can be fetched together. One look ahead is wasted.
        """
        yield from tags[:1]
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            start, step = 1, _AT_ONCE
            while start < len(tags):
                batch = tags[start : start + step]
                if step > 1 and self._fit(batch[-1]).verdict == "native":
                    # The end is near. Nothing more is risked, but for what the snapshot knows.
                    known = [at for at, tag in enumerate(batch) if self._rules_out(tag)]
                    batch, step = batch[: max(known, default=0) + 1], 1
                list(pool.map(self._fit, batch))
                yield from batch
                start += len(batch)

    def _rules_out(self, tag: str) -> bool:
        fit = self._from_snapshot(tag)
        return fit is not None and fit.verdict != "native"

    def _fit(self, tag: str) -> Fit:
        return self._fits.get(tag) or self._from_snapshot(tag) or self._from_config(tag)

    def _judge(self, tag: str, facts: Facts, platforms: Sequence[str]) -> Fit:
        if self._hardware.gpu and cuda_that_it_lacks(facts, self._hardware.gpu):
            self._too_old.add(tag)
        return judge(facts, platforms, self._hardware)

    def _from_snapshot(self, tag: str) -> Fit | None:
        """None if the config could tell more."""
        snapshot, hardware = self._repository.snapshot, self._hardware
        entry = snapshot.entry(tag, hardware.arch) if snapshot else None
        if entry is None:
            return None
        fit = self._judge(tag, entry.facts, entry.platforms)
        gaps = (
            not entry.facts.cuda
            or (hardware.arch and not entry.platforms)
            or (hardware.gpu and judge_gpu(entry.facts, hardware.gpu).verdict == "unknown")
        )
        return None if fit.verdict == "unknown" and gaps else fit

    def _from_config(self, tag: str) -> Fit:
        if tag not in self._fits:
            try:
                answer = self._repository.describe(tag, self._hardware.arch)
            except NotFound:
                self._fits[tag] = Fit("incompatible", "It is listed, but the registry no longer has it.")
            except Unreachable as error:
                self._fits[tag] = Fit("unknown", f"Its config cannot be read: {error.problems[0].message}")
            else:
                fit = self._fits[tag] = self._judge(tag, answer.value.facts, answer.value.platforms)
                if answer.source != "snapshot" and fit.verdict == "unknown" and not answer.value.facts.cuda:
                    self._without_cuda.add(tag)
        return self._fits[tag]
