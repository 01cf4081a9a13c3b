"""Logs that were mangled on their way, and faults in words that no rule has."""

import json
import textwrap

import pytest

import ngcflow
from tests.helpers import run, write

STEPS = "".join(f"step {step} loss 0.{step}\n" for step in range(300))
MESSAGES = {
    "container-toolkit-missing": 'Error response from daemon: could not select device driver "" with it',
    "shm-too-small": "RuntimeError: DataLoader worker (pid 7) is killed by signal: Bus error. Look at that.",
    "time-limit": "slurmstepd: error: *** JOB 5 ON n1 CANCELLED AT 2026-01-01T00:00:00 DUE TO TIME LIMIT ***",
    "tag-not-found": 'Error response from daemon: failed to resolve reference "r.example/a:1": not found',
}


def first(found):
    return found.causes[0].id if found.causes else None


@pytest.mark.parametrize("expected", MESSAGES)
@pytest.mark.parametrize("margin", ["", "> ", "[rank3]: ", "train-1  | "])
def test_a_message_is_found_wherever_it_was_wrapped(explain, expected, margin):
    text = MESSAGES[expected]
    for width in range(44, len(text), 7):
        cut = [text[at : at + width].rstrip() for at in range(0, len(text), width)]
        for lines in (cut, textwrap.wrap(text, width + 10)):
            assert first(explain("".join(f"{margin}{line}\n" for line in lines))) == expected, lines


@pytest.mark.parametrize(
    ("expected", "text"),
    [
        ("host-oom", "> **Killed**"),
        ("host-oom", "2026-01-01T00:00:00.123456Z stderr F Killed"),
        ("host-oom", "[1,0]<stderr>:Killed"),
        ("module-not-found", "(Worker pid=7, ip=10.0.0.1) ModuleNotFoundError: No module named 'a'"),
        (
            "gpu-not-passed",
            json.dumps({"log": "UserWarning: old\nRuntimeError: No CUDA GPUs are available\n"}),
        ),
        (
            "driver-not-loaded",
            "NVIDIA-SMI has failed because it couldn&#39;t communicate with the NVIDIA driver",
        ),
        ("driver-not-loaded", "it couldn\u2019t communicate with the NVIDIA driver"),
        ("cuda-oom", r"CUDA\_ERROR\_OUT\_OF\_MEMORY"),
    ],
)
def test_escapes_markup_and_margins(explain, expected, text):
    (cause, *_) = explain(f"start\n{text}\n").causes
    assert (cause.id, cause.line_number) == (expected, 2)


@pytest.mark.parametrize(
    ("expected", "text"),
    [
        ("cuda-oom", "solver: fatal: not enough video memory for the grid"),
        ("host-oom", "Error: cannot allocate 12 GB for the index"),
        ("host-oom", "已杀死"),
        ("shm-too-small", "Error: the shared memory pool is too small"),
        ("memlock-limit", "Error: could not pin the buffer, check ulimit -l"),
        ("fabric-manager", "panic: Cuda(SystemNotReady)"),
        ("driver-too-old", "solver.cu:12: CUDA call failed with code=35"),
        ("driver-too-old", "Error: this needs NVIDIA driver 550 or later"),
        ("no-kernel-image", "Error: compute capability 6.1 is not supported"),
        ("gpu-not-passed", "fatal: could not find any GPU"),
        ("gpu-ecc-error", "health check failed: GPU 3 has double-bit ECC faults"),
        ("torch-abi-mismatch", "ImportError: this wheel was built against a different version of torch"),
        ("rendezvous-failure", "Error: cannot connect to the coordinator at n1:1234"),
        ("tag-not-found", "Error: the tag 25.99 does not exist"),
    ],
)
def test_a_guess_is_no_cause_and_needs_the_log_to_end_there(explain, expected, text):
    found = explain(f"{STEPS}{text}\n")
    assert (found.verdict, found.causes) == ("unexplained", ())
    assert (found.guess.id, found.guess.line_number) == (expected, 301)
    assert explain(f"{text}\n{STEPS}").guess is None


def test_a_guess_is_printed_last_and_explains_nothing():
    text = "solver: fatal: not enough video memory for the grid\n"
    result = run("explain", "-", input=text)
    assert (result.exit_code, "Cause:" in result.stdout) == (4, False)
    assert result.stdout.split("\n\n")[-1].startswith("A guess, which is often wrong: The GPU ran out")
    assert "Fix:" in run("explain", "-", "--all", input=text).stdout
    assert json.loads(run("explain", "-", "--json", input=text).stdout)["guess"]["id"] == "cuda-oom"


@pytest.mark.parametrize(
    "text",
    [
        "WARNING: could not find any GPU",
        "Could not find any GPU, falling back to the CPU",
        "GPU 0: uncorrectable ECC errors: 0",
        "allreduce timeout 600, failed: 0",
        "It needs NVIDIA driver 550 or later.",
        json.dumps({"source": 'if full:\n    raise RuntimeError("out of video memory")'}),
        "Pulled the image from the registry, in good time\nINFO the web server answered 401 Unauthorized",
    ],
)
def test_the_same_words_without_a_failure(explain, text):
    found = explain(text + "\n")
    assert (found.causes, found.guess) == ((), None)


def test_a_guess_stands_beside_a_wrapper_and_never_beside_a_known_cause(explain):
    guess = "Error: the shared memory pool is too small\n"
    found = explain("ncclSystemError\n" + guess)
    assert (first(found), found.guess.id) == ("nccl-error", "shm-too-small")
    found = explain(guess + "Segmentation fault\n")
    assert (first(found), found.guess) == ("segfault", None)


def test_a_site_adds_a_guess_and_a_new_rank_leaves_guesses_as_they_are():
    rules = write(
        "r.yaml",
        "rules:\n- {id: licence, rank: guess, match: flexlm, also: seats, summary: None free., fix: Wait.}\n"
        "- {id: gpu-not-passed, rank: cause}",
    )
    texts = ["Error: FlexLM has no seats", "Error: FlexLM is old", "This step needs no GPU"]
    found = [ngcflow.explain_log(write("job.log", text), rules=rules) for text in texts]
    assert [one.guess and one.guess.id for one in found] == ["licence", None, None]
