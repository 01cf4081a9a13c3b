"""The part of an upgrade that is done where its site is: finding the new image, and measuring both."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ngcflow.bench import result_file, sweep, sweeping
from ngcflow.bench.frozen_code import with_frozen_code
from ngcflow.bench.results import BenchResult
from ngcflow.bench.runner import PlannedPoint, SweepListener, SweepRunner
from ngcflow.bench.storage import ResultWriter
from ngcflow.bench.sweep import Variant
from ngcflow.bench.upgrade import rounds
from ngcflow.bench.upgrade.candidate import image_named, newest_image
from ngcflow.bench.upgrade.results import Upgrade, UpgradeOptions
from ngcflow.bench.upgrade.sequential import compare_images, rounds_of
from ngcflow.errors import InputError, NgcflowError, Problem, ServiceError, fault, short_digests
from ngcflow.images.reference import ImageRef
from ngcflow.jobs.images.check import check_image
from ngcflow.jobs.launch import check_and_fix
from ngcflow.jobs.listener import OnNote
from ngcflow.jobs.packages import store
from ngcflow.jobs.packages.identity import content_identity, image_identity
from ngcflow.jobs.packages.installing import install
from ngcflow.jobs.request import Request
from ngcflow.jobs.submission import plan_request
from ngcflow.workload.hardware import site_of
from ngcflow.workload.packages import requirements_of
from ngcflow.workload.paths import JobPath
from ngcflow.workload.workload import Workload


class _Side(NamedTuple):
    named: ImageRef | JobPath
    fixed: ImageRef | JobPath
    """With the digest that every run takes, if a registry told it."""
    identity: object = None
    """What tells its versions apart, if it came from no registry."""

    @property
    def digest(self) -> str | None:
        if isinstance(self.fixed, ImageRef):
            return self.fixed.digest
        return None


def try_quietly(
    request: Request, candidate: str | None, terms: UpgradeOptions, output: str, on_note: OnNote = None
) -> Upgrade:
    return ImageTrial(request, terms, output, SweepListener(on_note)).run(candidate)


class ImageTrial:
    def __init__(self, request: Request, options: UpgradeOptions, path: str, listener: SweepListener) -> None:
        self._options = options
        self._path = path
        self._listener = listener
        self._workload = request.read()
        self._variants = sweep.variants(self._workload)
        self._budget = rounds.Budget(options, sweep.repeats_of(self._workload), 2 * len(self._variants))
        self._site = site_of(request.site)
        self._request = request._replace(overrides=())
        if request.site:
            self._request = self._request._replace(site=self._site)

    def run(self, candidate: str | None) -> Upgrade:
        """Without a `candidate`, the newest image that fits is tried."""
        image = self._workload.image
        plans = [point.plan for point in self._plan(self._variants) if point.plan]
        if not plans[0].has_container:
            raise fault("on this target no image is run.", "Choose another --target.")
        if candidate:
            return self._compare(image_named(candidate))
        newest = newest_image(plans, self._options, self._listener, offline=self._request.offline)
        if newest.image is None:
            return Upgrade("newest", str(image), reason=newest.why_none)
        return self._compare(newest.image)

    def _plan(self, variants: Sequence[Variant]) -> list[PlannedPoint]:
        self._request, points = sweeping.plan_points(self._request, variants, self._listener)
        if not all(point.plan for point in points):
            raise fault("a point cannot run, so no upgrade would pass.", "Take it out of the sweep.")
        return points

    def _compare(self, new_image: ImageRef | JobPath) -> Upgrade:
        old = self._side(self._workload.image)
        new = self._side(new_image)
        if new.fixed == old.fixed:
            return Upgrade("newest", str(old.named), reason="that is the workload's own image")
        if _has_digest(old.named) and isinstance(new_image, ImageRef) and not new.digest:
            message = f"the workload pins a digest, and no registry has told that of {new_image}."
            raise ServiceError(Problem(message, "Give it:  --to TAG@sha256:…"))
        variants = self._in_pairs(old, new)
        points = self._plan(variants)
        fresh = self._empty_result(variants, points, old, new)
        upgrade = Upgrade("not-comparable", str(old.named), str(new.named), new.digest)
        self._listener.say(short_digests(f"Comparing {old.fixed}\n     with {new.fixed}"))

        with result_file.locked(self._path):
            result = rounds.starting_result(fresh, points, self._path, self._options, self._listener)
            result = replace(result, upgrade_threshold=self._options.threshold)
            if self._budget.is_over(result):
                ResultWriter(self._path).save(result)
            else:
                result = rounds.with_a_round_to_run(result)
                result, points = with_frozen_code(result, points, self._path, self._listener)
                refusal = self._refusal_of_pip(points[1::2])
                if refusal:
                    return replace(upgrade, reason=refusal)
                result = self._run_rounds(result, points)

        comparison = compare_images(result, self._options.threshold)
        upgrade = replace(
            upgrade,
            verdict=comparison.verdict,
            rounds=rounds_of(result),
            comparison=comparison,
            path=self._path,
        )
        if _has_digest(old.named) or (upgrade.is_accepted and self._may_have_moved(new)):
            return replace(upgrade, new_image=str(new.fixed))
        return upgrade

    def _side(self, image: ImageRef | JobPath) -> _Side:
        """Raises if the image does not exist, or does not fit."""
        workload = replace(self._variants[0].workload, image=image)
        submission = plan_request(self._request._replace(workload=workload), self._listener)
        checked = check_image(submission, self._listener, starting=True)
        if checked is None or checked.is_own_build:
            return _Side(image, image, image_identity(submission.plan))
        return _Side(image, submission.with_image(checked.image).plan.workload.image)

    def _in_pairs(self, old: _Side, new: _Side) -> list[Variant]:
        labels = [_without_digest(old.named, self._options.tag), _without_digest(new.named)]
        if labels[0] == labels[1]:
            labels = [short_digests(str(side.fixed)) for side in (old, new)]
        return [
            Variant({**settings, "image": label}, replace(workload, image=side.fixed))
            for settings, workload in self._variants
            for side, label in zip((old, new), labels, strict=True)
        ]

    def _empty_result(
        self, variants: Sequence[Variant], points: Sequence[PlannedPoint], old: _Side, new: _Side
    ) -> BenchResult:
        assert points[0].plan
        result = sweeping.empty_result(variants, points, 1, self._site, points[0].plan)
        packages = [content_identity(requirements_of(one)) for one in _one_for_each_pip(points)]
        fingerprint = store.digest(result.fingerprint, packages, old.identity, new.identity)
        return replace(result, fingerprint=fingerprint, jobs_fingerprint=None)

    def _refusal_of_pip(self, points: Sequence[PlannedPoint]) -> str | None:
        """The packages are installed before any job waits for a GPU. The runs then find them there."""
        for workload in _one_for_each_pip(points):
            planned = plan_request(self._request._replace(workload=workload), self._listener)
            submission, image, _ = check_and_fix(planned, self._listener)
            try:
                install(submission, image, self._listener)
            except InputError as error:
                if not any(problem.field == "pip" for problem in error.problems):
                    raise
                self._listener.run_refused(error)
                return error.problems[0].message.rstrip(".")
        return None

    def _run_rounds(self, result: BenchResult, points: Sequence[PlannedPoint]) -> BenchResult:
        assert points[0].plan
        # Jobs that run at once may slow each other, so here that has to be asked for.
        at_once = sweeping.jobs_at_once(points[0].plan, self._options.at_once or 1)
        while not self._budget.is_over(result):
            result = rounds.with_a_round_to_run(result)
            self._listener.say(f"Round {len(result.points[0].runs)} of at most {self._budget.max_rounds}.")
            result = SweepRunner(result, self._path, self._request, points, at_once, self._listener).run()
        return result

    def _may_have_moved(self, side: _Side) -> bool:
        """Whether its name alone may no longer stand for what was measured."""
        if side.fixed == side.named:
            return False
        if isinstance(side.named, ImageRef) and side.named.floating:
            return True
        try:
            if self._side(side.named).fixed == side.fixed:
                return False
        except NgcflowError:
            pass
        message = f"{side.named} may no longer be the image that was measured, so it keeps its digest."
        self._listener.note(Problem(message))
        return True


def _has_digest(image: ImageRef | JobPath) -> bool:
    return isinstance(image, ImageRef) and image.digest is not None


def _without_digest(image: ImageRef | JobPath, commented_tag: str | None = None) -> str:
    if isinstance(image, ImageRef) and (image.tag or commented_tag):
        return str(replace(image, tag=image.tag or commented_tag, digest=None))
    return short_digests(str(image))


def _one_for_each_pip(points: Sequence[PlannedPoint]) -> list[Workload]:
    return list({point.workload.pip: point.workload for point in points if point.workload.pip}.values())
