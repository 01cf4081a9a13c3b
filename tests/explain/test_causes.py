import json
import os
import re
from pathlib import Path

import pytest
import yaml

import ngcflow
from ngcflow.explain.rule_files import read_rule_file
from ngcflow.explain.rules import BUILT_IN
from tests.explain.samples import HARMLESS, failures
from tests.helpers import run, write

STEPS = "".join(f"step {step} loss 0.{step}\n" for step in range(600))
OOM = "RuntimeError: CUDA out of memory. Tried to allocate 20.00 MiB\n"
TIMEOUT = "[rank1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=5)\n"
BANNER = "WARNING: The NVIDIA Driver was not detected.  GPU functionality will not be available.\n"


def ids(found):
    return [cause.id for cause in found.causes]


@pytest.mark.parametrize(("expected", "text"), failures(), ids=[name for name, _ in failures()])
def test_the_first_cause_also_among_harmless_lines(explain, expected, text):
    first = explain(text).causes[0]
    assert first.id == expected
    assert first.line == text.splitlines()[first.line_number - 1].strip()
    if expected not in ("nccl-error", "command-not-found"):  # With these, a harmless line is no longer so.
        assert ids(explain(HARMLESS + text))[0] == expected


def test_harmless_lines_are_no_cause(explain):
    assert explain(HARMLESS).causes == ()
    assert [line for line in HARMLESS.splitlines() if explain(line).causes] == []


@pytest.mark.skipif("NGCFLOW_TEST_DATA" not in os.environ, reason="needs real logs")
def test_the_logs_of_jobs_that_succeeded_are_clean():
    logs = list(Path(os.environ["NGCFLOW_TEST_DATA"], "logs").glob("*.log"))
    assert {ngcflow.explain_log(log).verdict for log in logs} == {"clean"}


def test_each_built_in_file_is_well_formed():
    for path in Path(BUILT_IN).iterdir():
        file = yaml.safe_load(path.read_text())
        for rule in file["rules"]:
            # Only in a built-in file may a new cause have no pattern.
            rule.pop("variant", None)
            rule.setdefault("match", "never")
        assert read_rule_file(str(write("rules.yaml", yaml.safe_dump(file))))["rules"]


def test_each_built_in_cause_is_tested_and_listed(book):
    causes = {rule.id for rule in book.rules if rule.rank != "clue"}
    tested_elsewhere = {"stale-compat-marker", "job-not-started", "slurm-too-big", "path-not-mounted"}
    assert causes == {name for name, _ in failures()} | tested_elsewhere
    assert {line.split()[0] for line in run("explain", "--list").stdout.splitlines()[1:]} == causes
    assert all(rule.summary and rule.fix for rule in book.rules if rule.rank != "clue")
    sought = [
        it for rule in book.rules for part in (rule, rule.needs, rule.against) if part for it in part.match
    ]
    assert [it.text for it in sought if len(it.key) < 3 or not it.is_portable] == []
    assert {rule.id for rule in book.guesses} <= causes


def test_the_list_has_your_own_causes_and_not_those_that_are_off():
    own = "rules:\n- {id: purged, match: purged, summary: It is gone., fix: x}\n- {id: cuda-oom, rank: off}"
    causes = json.loads(run("explain", "--list", "--json", "--rules", write("own.yaml", own)).stdout)[
        "causes"
    ]
    assert {"id": "purged", "summary": "It is gone."} in causes
    assert "cuda-oom" not in [cause["id"] for cause in causes]
    assert run("explain", "--list", "last").exit_code == 2


def test_a_warning_that_the_job_outlived_counts_only_if_it_then_failed(explain):
    assert explain(BANNER + STEPS).verdict == "clean"
    found = explain(BANNER + STEPS + "KeyError: 'gpu'\n")
    assert (ids(found), [line.line for line in found.lines]) == (["gpu-not-passed"], ["KeyError: 'gpu'"])


@pytest.mark.parametrize(
    "start",
    [
        "Traceback (most recent call last):\nModuleNotFoundError: No module named 'triton'\n",
        BANNER + "ERROR: pip's dependency resolver does not take all packages into account\n",
        BANNER + "W0101 pinned_memory_manager.cc:1] CUDA driver version is insufficient for CUDA runtime\n",
        "UserWarning: NVIDIA GB10 with CUDA capability sm_121 is not compatible with this PyTorch\n",
        "job.sh: line 3: nvidia-smi: command not found\n",
    ],
)
def test_an_alarm_is_no_cause_if_the_job_went_on_and_ended_calmly(explain, start):
    assert explain(start + STEPS).causes == ()
    assert explain(start + STEPS + "srun: error: n1: task 0: Exited with exit code 1\n").causes


def test_a_crash_on_one_node_outranks_the_time_out_on_another(explain):
    assert ids(explain(TIMEOUT, "Segmentation fault (core dumped)\n"))[0] == "segfault"
    assert ids(explain(TIMEOUT, "srun: error: n2: task 1: Killed\n"))[0] == "host-oom"


def test_what_follows_a_stop_is_its_effect_unless_the_job_went_on(explain):
    stop = "slurmstepd: error: *** JOB 5 ON n1 CANCELLED AT 2026-01-01 DUE TO PREEMPTION ***\n"
    assert ids(explain(stop + OOM)) == ["preempted", "cuda-oom"]
    assert ids(explain(stop + STEPS + OOM)) == ["cuda-oom", "preempted"]


def test_one_nodes_error_outranks_the_symptom_on_another(tmp_path):
    (tmp_path / "0.log").write_text(TIMEOUT)
    (tmp_path / "1.log").write_text(STEPS + "IndexError: list index out of range\n")
    first, second = ngcflow.explain_log(["0.log", "1.log"]).causes
    assert (first.id, first.source, first.line_number, second.id) == (
        "program-error",
        "1.log",
        601,
        "nccl-timeout",
    )


def test_without_a_cause_the_first_exception_and_the_last_errors_are_shown(explain):
    ranks = "".join(f"srun: error: n1: task {rank}: Exited with exit code 1\n" for rank in range(8))
    found = explain(HARMLESS + "KeyError: 'labels'\n" + STEPS + ranks)
    assert (found.verdict, found.causes) == ("unexplained", ())
    shown = [line.line for line in found.lines]
    assert "KeyError: 'labels'" in shown
    assert sum("srun" in line for line in shown) == 1


def test_a_segmentation_fault_says_how_to_keep_the_core(explain):
    assert "ulimit -c unlimited" in explain("Segmentation fault").causes[0].fix


def test_secrets_are_hidden_and_the_message_around_them_is_not(explain):
    line = "unable to retrieve auth token: invalid username/password: authentication required"
    found = explain(f"https://ada:hunter2@nvcr.io NGC_API_KEY=abc123 nvapi-{'x' * 20} {line}")
    assert found.causes[0].line == f"https://ada:***@nvcr.io NGC_API_KEY=*** nvapi-*** {line}"


def test_of_a_long_line_the_part_that_matters_is_shown(explain):
    (cause,) = explain("a" * 50_000 + " CUDA out of memory " + "z" * 50_000).causes
    assert re.fullmatch(r"\.\.\.a+ CUDA out of memory z+\.\.\.", cause.line)
    assert len(cause.line) < 500
