"""`bench upgrade`, with a registry in memory. tests/engines/test_upgrade.py runs real images."""

import json
import math
import os
import random
from collections import Counter
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import pytest

import ngcflow
from ngcflow.bench.job_logs import with_job_outcome
from ngcflow.bench.runner import SweepRunner
from ngcflow.bench.upgrade import rounds, sequential, trial
from ngcflow.bench.upgrade.results import UpgradeOptions
from tests.bench.logs import log_of, point_of
from tests.catalog.conftest import NEW, OLD, ngc, pauses
from tests.helpers import run, write

__all__ = ["ngc", "pauses"]
APP = "nvcr.io/team/app"
WAS = f"{APP}:23.10-py3"
NOW = f"{APP}:25.06-py3"
RESULT = "w.upgrade.bench.json"
SITE = {"scheduler": "slurm", "runtime": "apptainer"}


class Jobs:
    """Takes the place of each launch. A run lasts a minute, and has the next of its image's `rates`."""

    def __init__(self, registry):
        self.registry = registry
        self.workloads = []
        self.before_run = lambda: None
        self.rates([100], [100])

    def rates(self, old, new):
        self._old, self._new = cycle(old), cycle(new)

    def start(self, runner, index):
        self.before_run()
        self.workloads.append(runner._points[index.point].workload)
        rate = next(self._new if index.point % 2 else self._old)
        measurement = ngcflow.Measurement("failed", "it exited with 139")
        if isinstance(rate, ngcflow.Measurement):
            measurement = rate
        elif rate:
            measurement = point_of(rate).measured[0]
        times = ("2030-01-01T00:00:00+00:00", "2030-01-01T00:01:00+00:00")
        runner._finish(index, ngcflow.BenchRun(None, None, *times, measurement))

    def digest(self, tag):
        return self.registry.tags["team/app"][tag]

    @property
    def tags(self):
        return [workload.image.tag for workload in self.workloads]


@pytest.fixture
def jobs(ngc, monkeypatch):
    jobs = Jobs(ngc)
    monkeypatch.setattr(SweepRunner, "_start", lambda runner, index: jobs.start(runner, index))
    write("w.yaml", f"image: {WAS}\n")
    write("site.yaml", json.dumps(SITE))
    return jobs


def upgrade(*flags, workload="w.yaml", **options):
    return run("bench", "upgrade", workload, "--site", "./site.yaml", *flags, **options)


def outcome(*flags, **options):
    result = upgrade(*flags, "--json", **options)
    assert result.stdout, result.stderr
    return {"code": result.exit_code, **json.loads(result.stdout)}


def image_in_file():
    return str(ngcflow.load_workload("w.yaml").image)


@pytest.mark.parametrize(
    ("new", "verdict", "code", "round_count"),
    [
        ([99], "same", 0, 3),
        ([120], "faster", 0, 3),
        ([85], "regression", 1, 3),
        ([101, 97, 99], "same", 0, 4),
        ([80, 110], "too-noisy", 4, 10),
        ([None], "not-comparable", 4, 1),
        ([120, None], "not-comparable", 4, 2),
    ],
)
def test_it_stops_once_it_is_decided_and_writes_only_a_pass(jobs, new, verdict, code, round_count):
    jobs.rates([100], new)
    found = outcome("--write")
    assert (found["verdict"], found["code"], found["rounds"]) == (verdict, code, round_count)
    assert jobs.tags == ["23.10-py3", "25.06-py3"] * round_count
    assert {workload.image.digest for workload in jobs.workloads[1::2]} == {found["digest"]}
    assert (image_in_file(), found["written"]) == ((WAS, []) if code else (NOW, ["w.yaml"]))

    compared = run("bench", "compare", RESULT, "--json")
    assert (compared.exit_code, json.loads(compared.stdout)["points"]) == (
        code,
        found["comparison"]["points"],
    )
    assert f'<td class="words">{verdict}<' in ngcflow.report_results(RESULT, "html")


def run_of(readings, state="succeeded"):
    measurement = ngcflow.measure_log(write("run.log", log_of(rates=readings)))
    return with_job_outcome(measurement, SimpleNamespace(state=state, refused=False, stuck=False))


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (([100] * 30,), ([100] * 30, "timeout"), "went on until its time limit"),
        (([100] * 90, "timeout"), ([100] * 30, "timeout"), "gave 30 readings"),
        (([100] * 30,), ([100] * 7,), "gave 7 readings"),
        (([100] * 40,), (([100] * 19 + [5]) * 2,), "of its time or more to stalls"),
        (([100] * 90, "timeout"), ([100] * 80, "timeout"), None),
        (([100] * 90, "timeout"), ([100] * 91,), None),
        (([100] * 60,), ([200] * 30,), None),
        ((([100] * 19 + [5]) * 2,), (([100] * 19 + [5]) * 2,), None),
    ],
)
def test_a_steady_rate_does_not_excuse_a_hang_an_early_exit_or_long_stalls(jobs, old, new, reason):
    jobs.rates([run_of(*old)], [run_of(*new)])
    found = outcome("--write")
    if reason:
        assert (found["code"], image_in_file()) == (4, WAS)
        assert reason in found["comparison"]["points"][0]["reason"]
    else:
        assert (found["code"], image_in_file()) == (0, NOW)


def test_a_new_digest_is_not_written_beside_the_comment_of_the_old_tag(jobs):
    write("w.yaml", f"image: {APP}@{jobs.digest('23.10-py3')}  # app:23.10-py3\n")
    digest = jobs.digest("25.06-py3")
    result = upgrade("--write", "--to", digest)
    assert (result.exit_code, "--to TAG@" in result.stderr, jobs.tags) == (2, True, [])
    assert upgrade("--write", "--to", f"25.06-py3@{digest}").exit_code == 0
    assert Path("w.yaml").read_text() == f"image: {APP}@{digest}  # app:25.06-py3\n"


def test_one_long_stall_is_taken_for_chance(jobs):
    steady = run_of([100] * 40)
    jobs.rates([steady], [steady, run_of([100] * 19 + [5] + [100] * 20), steady])
    assert outcome()["verdict"] == "same"


def test_a_failure_of_the_old_image_passes_nothing_and_can_be_run_again(jobs):
    jobs.rates([100, None, 100, 100], [100])
    result = upgrade("--write")
    assert (result.exit_code, "a run with the old image gave no figure" in result.stderr) == (4, True)
    assert (outcome("--retry-failed")["verdict"], len(jobs.tags)) == ("same", 7)


def test_the_newest_is_of_the_same_variant_and_fits(jobs):
    for tag, env in {"24.01-py3": OLD, "24.02-py3": OLD, "26.01-py3-igpu": OLD, "latest": NEW}.items():
        jobs.registry.add("team/app", tag, env)
    assert outcome()["new_image"] == NOW
    assert outcome("--version", "<24.2")["new_image"] == f"{APP}:24.01-py3"
    write("site.yaml", json.dumps({**SITE, "gpu": "V100", "driver": "535.104.05"}))
    assert outcome()["new_image"] == f"{APP}:24.02-py3"
    assert "does not run" in upgrade("--to", "25.06-py3").stderr

    write("site.yaml", json.dumps(SITE))
    assert outcome("--sweep", "gpus=h100:1,v100:1")["new_image"] == f"{APP}:24.02-py3"
    write("ngcflow.toml", f'[ranges]\n"{APP}" = "<24"\n')
    found = outcome()
    assert (found["verdict"], found["code"], "the policy holds it" in found["reason"]) == ("newest", 0, True)


def test_a_mirror_is_asked_and_the_file_keeps_its_own_name(jobs):
    registry = jobs.registry
    registry.realm, registry.cdn = "https://harbor.example.com/token", "https://harbor.example.com"
    for tag in ("23.10-py3", "24.05-py3"):
        registry.add("ngc/team/app", tag, OLD)
    write("site.yaml", json.dumps({**SITE, "mirrors": {"nvcr.io": "harbor.example.com/ngc"}}))
    assert (upgrade("--write").exit_code, image_in_file()) == (0, f"{APP}:24.05-py3")
    assert {request.host for request in registry.requests} == {"harbor.example.com"}


@pytest.mark.parametrize("flags", [(), ("--to", "25.06-py3")])
def test_the_newest_image_runs_nothing(jobs, flags):
    write("w.yaml", f"image: {NOW}\n")
    found = outcome("--write", *flags)
    assert (found["verdict"], found["code"], jobs.tags, os.path.exists(RESULT)) == ("newest", 0, [], False)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "# was {name}:23.10-py3\r\nimage:   '{name}:TAG'  # é\r\nenv: {{A: '{name}:23.10-py3'}}",
            "utf-8-sig",
        ),
        ("name: w\nimage: >\n  {name}:TAG@DIGEST\n", "utf-16"),
        ('{{\n\t"image": "docker://nvcr.io#team/app:TAG"\n}}', "utf-8"),
        ("<<: {{image: &it '{name}:TAG'}}\n", "utf-8"),
        ("image: nvcr.io#team/app:DIGEST  # app:TAG\n", "utf-8"),
    ],
)
def test_write_changes_no_other_byte(jobs, text, encoding):
    def content(tag):
        filled = text.format(name=APP).replace("TAG", tag).replace("DIGEST", jobs.digest(tag))
        return filled.encode(encoding)

    Path("real.yaml").write_bytes(content("23.10-py3"))
    os.remove("w.yaml")
    os.symlink("real.yaml", "w.yaml")
    result = upgrade("--write")
    assert (result.exit_code, Path("real.yaml").read_bytes()) == (0, content("25.06-py3")), result.stderr


@pytest.mark.parametrize("is_pinned", [True, False])
def test_a_tag_that_moves_meanwhile_is_written_with_the_digest_that_was_measured(jobs, is_pinned):
    if is_pinned:
        write("w.yaml", f"image: {WAS}@{jobs.digest('23.10-py3')}\n")
    measured = jobs.digest("25.06-py3")
    jobs.before_run = lambda: jobs.registry.add("team/app", "25.06-py3", {**NEW, "PUSHED": "again"})
    assert (upgrade("--write").exit_code, image_in_file()) == (0, f"{NOW}@{measured}")


def test_a_tag_that_was_built_again_can_be_tried(jobs):
    write("w.yaml", f"image: {WAS}@{jobs.digest('23.10-py3')}\n")
    assert outcome("--to", "23.10-py3")["verdict"] == "newest"
    digest = jobs.registry.add("team/app", "23.10-py3", {**OLD, "PUSHED": "again"})
    assert (upgrade("--to", "23.10-py3", "--write").exit_code, image_in_file()) == (0, f"{WAS}@{digest}")


def test_another_repository_can_be_named(jobs):
    jobs.registry.add("team/other", "1", NEW)
    found = ngcflow.upgrade_image("w.yaml", SITE, to="nvcr.io/team/other:1", write=True)
    assert (found.is_accepted, found.written, image_in_file()) == (True, ("w.yaml",), "nvcr.io/team/other:1")


def test_a_file_that_changed_meanwhile_is_left_alone(jobs):
    edited = f"image: {WAS}\ngpus: 8\n"
    jobs.before_run = lambda: write("w.yaml", edited)
    result = upgrade("--write")
    assert (result.exit_code, Path("w.yaml").read_text()) == (2, edited)
    assert "it changed in the meantime" in result.stderr


@pytest.mark.parametrize(
    ("text", "flags", "said"),
    [
        (f"image: &it {WAS}\nenv: {{A: *it}}", ["--write"], "another field shares it"),
        (f"image: {NOW}", ["--write", "--image", WAS], "this image comes from none"),
        (f"image: {WAS}\nbench: {{sweep: {{image: [a, b]}}}}", [], "sweeps image"),
        (f"image: {APP}:latest", ["--allow-floating"], "is not a version"),
        (f"image: {APP}@sha256:{'0' * 64}", [], "has a digest and no tag"),
        (f"image: {WAS}", ["--to", "a.sqsh", "--write"], "not an image file"),
        (f"image: {WAS}", ["--to", "latest"], "floating"),
        (f"image: {WAS}", ["--to", "25.07-py3"], "25.07-py3"),
        (f"image: {WAS}", ["--to", "25.06-py3", "--level", "minor"], "have no say"),
        (f"image: {WAS}", ["--max-rounds", "2"], "at least 3 rounds"),
        (f"image: {WAS}", ["--max-rounds", "9999"], "the most is 2000"),
        (f"image: {WAS}", ["--budget", "5"], "write a time"),
        (f"image: {WAS}", ["--threshold", "0"], "above 0%"),
        (f"image: {WAS}\ncommand: 'true'", ["--site", "", "--target", "host"], "no image is run"),
    ],
)
def test_what_cannot_work_is_refused_before_any_run(jobs, text, flags, said):
    write("w.yaml", text)
    result = upgrade(*flags)
    assert (said in result.stderr, result.exit_code != 0, jobs.tags) == (True, True, []), result.stderr


def test_a_recipe_is_compared_but_not_written(jobs):
    assert "ngcflow init" in upgrade("--write", workload="resnet50").stderr
    result = upgrade("--image", WAS, workload="resnet50")
    assert (result.exit_code, f"--image {NOW}" in result.stderr) == (0, True)


def test_every_point_of_the_workloads_sweep_must_pass(jobs):
    write("w.yaml", f"image: {WAS}\nbench: {{sweep: {{B: [1, 2]}}, repeats: 4}}")
    jobs.rates([100], [130, 80])
    found = outcome()
    verdicts = {point["point"]: point["verdict"] for point in found["comparison"]["points"]}
    assert (verdicts, found["code"], found["rounds"]) == ({"B=1": "faster", "B=2": "regression"}, 1, 4)
    assert [workload.env["B"] for workload in jobs.workloads[:4]] == ["1", "1", "2", "2"]


def test_a_larger_budget_goes_on_and_write_uses_the_same_runs(jobs):
    jobs.rates([100], [101, 97, 99])
    assert (outcome("--budget", "5m")["verdict"], len(jobs.tags)) == ("too-noisy", 4)
    assert (outcome("--max-rounds", "3")["verdict"], len(jobs.tags)) == ("too-noisy", 6)
    assert (outcome()["verdict"], len(jobs.tags)) == ("same", 8)
    jobs.rates([100], [100])
    assert (outcome("--restart")["verdict"], len(jobs.tags)) == ("same", 14)
    assert (outcome("--write")["written"], len(jobs.tags)) == (["w.yaml"], 14)


def test_runs_of_another_image_or_other_code_are_not_used(jobs):
    write("w.yaml", f"image: {WAS}\ncode: src\n")
    write("src/train.py", "1")
    upgrade()
    run("bench", "report", RESULT, "-o", "src/w.upgrade.bench.html")
    assert (upgrade().exit_code, len(jobs.tags)) == (0, 6)
    write("src/train.py", "22")
    assert (upgrade().exit_code, len(jobs.tags)) == (0, 12)
    jobs.registry.add("team/app", "25.06-py3", {**NEW, "PUSHED": "again"})
    assert (upgrade().exit_code, len(jobs.tags)) == (0, 18)


def test_after_ctrl_c_it_resumes_with_the_same_frozen_code(jobs):
    write("w.yaml", f"image: {WAS}\ncode: src\nlive: true\n")
    write("src/train.py", "1")

    def interrupt():
        write("src/train.py", "1" * (len(jobs.tags) + 2))
        if len(jobs.tags) == 3:
            raise KeyboardInterrupt

    jobs.before_run = interrupt
    assert (upgrade("--write").exit_code, image_in_file()) == (130, WAS)
    assert run("bench", "compare", RESULT).exit_code == 4
    jobs.before_run = lambda: None
    assert (upgrade("--write").exit_code, image_in_file(), len(jobs.tags)) == (0, NOW, 6)
    (snapshot,) = {workload.frozen["snapshot"] for workload in jobs.workloads}
    assert Path(snapshot, "train.py").read_text() == "1"


def test_pip_is_tried_in_the_new_image_before_any_run(jobs, monkeypatch):
    def install(submission, image, listener):
        raise ngcflow.InputError(ngcflow.Problem(f"pip: not in {image.image.tag}.", field="pip"))

    monkeypatch.setattr(trial, "install", install)
    write("w.yaml", f"image: {WAS}\ncommand: x\npip: [old-thing]\n")
    found = outcome("--write")
    assert (found["code"], found["reason"], jobs.tags) == (4, "pip: not in 25.06-py3", [])
    assert image_in_file() == WAS


def test_only_an_upgrades_result_is_compared_alone():
    write("a.log", "global_step: 1 images_per_sec: 5.0\n")
    assert "Give the base and the new result" in run("bench", "compare", "a.log").stderr


def upgrade_verdicts(noise, loss, trials, max_rounds=10):
    """The verdicts of simulated upgrades, and the mean of their rounds."""
    chance = random.Random(f"{noise} {loss}")
    budget = rounds.Budget(UpgradeOptions(max_rounds=max_rounds), repeats=1, runs=2)
    verdicts = Counter()
    round_count = 0
    for _ in range(trials):
        result = ngcflow.BenchResult("x", (point_of(), point_of()))
        while not result.points[0].runs or not budget.is_over(result):
            new_runs = (point_of(level * math.exp(chance.gauss(0, noise))).runs for level in (1, 1 - loss))
            pairs = zip(result.points, new_runs, strict=True)
            result = replace(result, points=tuple(replace(one, runs=one.runs + run) for one, run in pairs))
        verdicts[sequential.compare_images(result, 0.05).verdict] += 1
        round_count += sequential.rounds_of(result)
    return verdicts, round_count / trials


def test_looking_after_each_round_keeps_the_risks_of_one_look():
    assert sum(map(sequential.risk_share, range(100_000))) == pytest.approx(1, abs=1e-4)
    assert upgrade_verdicts(0.1, 0, 40)[0]["regression"] <= 1
    at_the_threshold, _ = upgrade_verdicts(0.03, 0.05, 60)
    assert at_the_threshold["same"] + at_the_threshold["faster"] <= 6
