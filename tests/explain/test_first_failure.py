"""Which rank failed first, and what that means for the causes."""

import json

import pytest

from tests.helpers import run, run_json, write

STEPS = "".join(f"step {step} loss 0.{step}\n" for step in range(200))
LOST = "RuntimeError: [gloo/transport/tcp/pair.cc:5] Connection closed by peer [10.0.0.2]:5"
TORCH = "/usr/lib/python3/dist-packages/torch/a.py"
CHILD_FAILED = "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: "


def traceback(exception, margin="", path=TORCH, function="inner"):
    lines = [
        "Traceback (most recent call last):",
        '  File "/code/train.py", line 7, in main',
        "    step()",
        f'  File "{path}", line 9, in {function}',
        "    work()",
        exception,
    ]
    return "".join(f"{margin}{line}\n" for line in lines)


def summary(root, *others, host="n2", time="10:00:05"):
    def entry(rank, code):
        fields = f"  time      : 2026-01-01_{time}\n  host      : {host}\n"
        return f"[0]:\n{fields}  rank      : {rank} (local_rank: 1)\n  exitcode  : {code} (pid: 7)\n"

    failures = "".join(entry(*other) for other in others)
    return (
        f"{traceback(CHILD_FAILED)}Failures:\n{failures}Root Cause (first observed failure):\n{entry(*root)}"
    )


def ids(found):
    return [cause.id for cause in found.causes]


@pytest.mark.parametrize(
    "report", [summary((3, 7), (2, 1)), summary((2, 1), (3, 7)), summary((3, 7), (2, -9))]
)
def test_a_rank_that_exits_in_silence_is_named_and_not_the_one_that_lost_it(explain, report):
    other_node = traceback(LOST, "[rank0]: ") + summary((0, 1), host="n1", time="10:00:04")
    found = explain(other_node, traceback(LOST, "[rank2]: ") + report)
    assert (found.failure.rank, found.failure.host, found.failure.exit_code) == (3, "n2", 7)
    assert (found.failure.exception, ids(found)[0]) == (None, "program-error")
    assert "memory" not in found.causes[0].fix


def test_a_rank_that_was_killed_first_still_points_to_memory(explain):
    found = explain(traceback(LOST, "[rank2]: ") + summary((3, -9), (2, 1)))
    assert (found.failure.rank, ids(found)[0], found.causes[0].alternatives) == (
        3,
        "host-oom",
        ("cancelled",),
    )


def test_a_crash_that_torchrun_blames_outranks_another_ranks_exception(explain):
    found = explain(traceback("ValueError: short read", "[rank2]: ") + summary((3, -11), (2, 1)))
    assert (found.failure.rank, ids(found)) == (3, ["segfault"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (traceback("KeyError: 1") + STEPS + "Killed", "host-oom"),
        ("Test NCCL failure common.cu:9\nsrun: error: n1: task 0: Exited with exit code 3", "nccl-error"),
        ("An error occurred in MPI_Init\nsrun: error: n1: task 0: Exited with exit code 14", "pmix-mismatch"),
    ],
)
def test_a_caught_exception_or_a_bare_exit_code_hides_no_cause(explain, text, expected):
    assert ids(explain(text + "\n")) == [expected]


def test_interleaved_tracebacks_are_told_apart(explain):
    lost = traceback(LOST, "[rank0]: ", "/code/other.py").splitlines(keepends=True)
    own = traceback("app.BadShard: 12", "[rank1]: ").splitlines(keepends=True)
    found = explain("".join(a + b for a, b in zip(lost, own, strict=True)) + summary((1, 1), (0, -11)))
    failure = found.failure
    assert (failure.rank, failure.exception, failure.line_number) == (1, "app.BadShard: 12", 12)
    assert (failure.frame, failure.own_frame) == (f"{TORCH}:9, in inner", "/code/train.py:7, in main")
    assert ids(found) == ["program-error", "segfault", "peer-lost"]


@pytest.mark.parametrize(
    ("text", "rank", "code"),
    [
        ("srun: error: n1: task 4: Terminated\nsrun: error: n1: task 5: Exited with exit code 3", 5, 3),
        ("mpirun noticed that process rank 2 with PID 0 on node n1 exited on signal 6 (Aborted).", 2, -6),
        ("  Process name: [[61,1],6]\n  Exit code:    4", 6, 4),
        ("torch.multiprocessing.spawn.ProcessExitedException: process 1 terminated with exit code 5", 1, 5),
        ("E0101 10:00:00.100000 7 api.py:8] failed (exitcode: 9) local_rank: 1 (pid: 7)", None, 9),
    ],
)
def test_each_launchers_report(explain, text, rank, code):
    found = explain(text + "\n")
    assert (found.verdict, found.failure.rank, found.failure.exit_code) == ("unexplained", rank, code)


@pytest.mark.parametrize(
    "text",
    [
        traceback("LookupError: no such shard", "(Worker_TP1 pid=9) ERROR 01-01 10:00:00 [a.py:1] ")
        + traceback("RuntimeError: Engine core initialization failed.", "(APIServer pid=1) "),
        traceback("ModuleNotFoundError: No module named 'apex'") + traceback("LookupError: no such shard"),
        traceback("KeyError: 1") + STEPS + traceback("LookupError: no such shard"),
        traceback("LookupError: no such shard")
        + "Exception ignored in: <function>\n"
        + traceback("KeyError: 1"),
        traceback("KeyError: 1")
        + "During handling of the above exception, another exception occurred:\n"
        + traceback("LookupError: no such shard"),
        json.dumps({"level": "ERROR", "exc_info": traceback("LookupError: no such shard")}),
    ],
)
def test_the_exception_that_counts(explain, text):
    found = explain(text)
    assert found.failure.exception.startswith("LookupError: no such shard")
    assert ids(found)[:1] in ([], ["program-error"])


def test_what_is_printed_without_a_rule(monkeypatch):
    text = traceback("LookupError: HF_TOKEN=abc123", "[rank1]: ") + summary((1, 1))
    result = run("explain", write("job.log", text))
    assert result.exit_code == 4
    assert result.stdout.startswith(
        "First to fail: rank 1 on n2, with exit code 1 (job.log:6).\n  LookupError: HF_TOKEN=***\n"
        f"  raised at {TORCH}:9, in inner\n  called from /code/train.py:7, in main\n"
    )
    write("job.log", text + LOST)
    assert run_json("explain", "job.log")["failure"]["rank"] == 1


@pytest.mark.parametrize(
    ("path", "function", "expected"),
    [
        ("/opt/megatron-lm/megatron/training/arguments.py", "validate_args", "megatron-setting"),
        ("/opt/vllm/model_executor/models/a.py", "load_weights", "checkpoint-mismatch"),
        ("/opt/torch/_inductor/ir.py", "realize", "compiler-bug"),
    ],
)
def test_a_guess_from_the_frame(explain, path, function, expected):
    assert explain(traceback("AssertionError", path=path, function=function)).guess.id == expected
