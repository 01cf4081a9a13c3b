"""A wrong cause is worse than none, `clean` needs evidence, and advice fits the job."""

import json

import pytest

import ngcflow
from tests.explain.test_jobs import ended
from tests.helpers import run, write

NO_GPU = "RuntimeError: No CUDA GPUs are available\n"
HAS_GPU = "torch.cuda.is_available() = True\n"
TOO_OLD = "ERROR: This container was built for NVIDIA Driver Release 575.51 or later, but\n"


def test_a_cause_that_the_log_contradicts_is_not_named():
    result = run("explain", write("job.log", HAS_GPU + NO_GPU))
    assert result.exit_code == 4
    assert result.stdout.startswith("One line points to gpu-not-passed, but another speaks against it:")
    assert f"1 | {HAS_GPU}How to tell: " in result.stdout


def test_another_nodes_log_contradicts_nothing():
    found = ngcflow.explain_log([write("0.log", HAS_GPU), write("1.log", NO_GPU)])
    assert (found.causes[0].id, found.causes[0].test, found.contradicted) == ("gpu-not-passed", None, ())


def test_a_line_that_fits_several_causes_says_how_to_tell():
    output = run("explain", write("job.log", TOO_OLD + "  [[]]\n")).stdout
    assert "[driver-too-old]" in output
    assert "The same line also fits: stale-compat-marker.\nHow to tell: " in output


def test_a_container_that_had_forward_compatibility_has_no_old_driver(explain):
    found = explain("NOTE: CUDA Forward Compatibility mode ENABLED.\n" + TOO_OLD + "  [[]]\n")
    assert [cause.id for cause in found.causes] == ["stale-compat-marker"]


def test_no_efa_is_no_fault_on_infiniband(explain):
    text = "NCCL WARN NET/OFI OFI fi_getinfo() call failed: No data available\nNCCL INFO Using network IB\n"
    assert explain(text).causes == ()


@pytest.mark.parametrize(
    "start",
    [
        "UserWarning: NVIDIA GB10 with CUDA capability sm_121 is not compatible with this PyTorch\n",
        "WARNING: The NVIDIA Driver was not detected.\n",
        '  File "/usr/lib/site-packages/a.py", line 1\n  File "/home/ada/.local/lib/python3.12/site-packages/b.py", line 1\n',  # noqa: E501
    ],
)
def test_a_warning_does_not_account_for_an_unrelated_exception(explain, start):
    found = explain(start + "KeyError: 'labels'\n")
    assert (found.verdict, found.causes) == ("unexplained", ())


@pytest.mark.parametrize(
    "line",
    [
        "E0101 10:00:00.100000 1 backend.cc:40] the widget broke",
        "[01/01/2026-10:00:00] [E] The widget broke",
        "ERROR 01-01 10:00:00 [core.py:1] the widget broke",
        "2026-01-01 10:00:00,123 ERROR widget broke",
        '{"level": "ERROR", "message": "the widget broke"}',
        'time="2026-01-01" level=fatal msg="the widget broke"',
        "terminate called without an active exception",
    ],
)
def test_an_error_line_in_any_form_is_not_clean(explain, line):
    found = explain(f"{line}\n" + "step\n" * 50)
    assert (found.verdict, [shown.line for shown in found.lines]) == ("unexplained", [line])


def test_a_logs_last_words_count_without_a_level(explain):
    assert explain("step 1\nUnable to open the widget\n").verdict == "unexplained"


@pytest.mark.parametrize(
    "text",
    [
        "Checking the free space in the folder /dev/shm\nNo space left on device",
        "Error: could not write the report of the GPU test\nout of memory handlers installed",
        "[rank0]: the job has used up all of its CUDA out of\n[rank1]: memory",
    ],
)
def test_two_messages_are_not_read_as_one(explain, text):
    found = explain(text + "\n")
    assert all(cause.line in text.splitlines() for cause in found.causes)


@pytest.mark.parametrize(
    ("state", "log", "workload", "words"),
    [
        ("timeout", "", {"retries": 2}, "With `retries`"),
        ("failed", "ncclSystemError", {"env": {"NCCL_DEBUG": "INFO"}}, "NCCL_DEBUG"),
        ("failed", "GatedRepoError: 403", {"secrets": ["HF_TOKEN"]}, "secrets: [HF_TOKEN]"),
    ],
)
def test_a_job_is_not_told_to_set_what_it_has(state, log, workload, words):
    def fix(fields):
        record = ended({"state": state}, files={"log": f"{log}\n", "workload.json": json.dumps(fields)})
        return ngcflow.explain_job(record.id).causes[0].fix

    assert words in fix({})
    assert words not in fix(workload)


def test_no_fix_says_to_run_explain(book):
    rules = [rule for rule in book.rules if rule.id != "dependency-failed"]
    assert [rule.id for rule in rules if "ngcflow explain" in rule.fix + rule.by_hand] == []
