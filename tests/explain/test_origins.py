"""Where no rule knows an exception's words, its kind and its frames still say something."""

import pytest

from tests.helpers import run

OWN = '  File "/code/train.py", line 7, in main\n'
PACKAGES = "/usr/lib/python3/dist-packages"


def raised_in(path, exception):
    return f'Traceback (most recent call last):\n{OWN}  File "{path}", line 9, in step\n{exception}\n'


@pytest.mark.parametrize(
    ("path", "exception", "expected"),
    [
        (f"{PACKAGES}/vllm/v1/core.py", "IndexError: list index out of range", "library-bug"),
        (f"{PACKAGES}/peft/model.py", "TypeError: 'NoneType' object is not iterable", "library-bug"),
        ("/opt/megatron-lm/megatron/core/a.py", "AssertionError", "library-bug"),
        (f"{PACKAGES}/trl/trainer.py", "ValueError: packing needs a text field", "bad-arguments"),
        (f"{PACKAGES}/torch/_inductor/ir.py", "AssertionError: s0", "compiler-bug"),
        (r"C:\a\site-packages\torch\_inductor\ir.py", "KeyError: 'buf1'", "compiler-bug"),
        (
            f"{PACKAGES}/triton/compiler/compiler.py",
            "triton.compiler.errors.CompilationError: at 1:2",
            "kernel-code",
        ),
    ],
)
def test_a_guess_by_origin_names_other_causes(explain, path, exception, expected):
    first = explain(raised_in(path, exception)).guess
    assert first.id == expected
    assert first.alternatives
    assert first.test


def test_no_library_is_blamed_for_the_programs_own_exception(explain):
    found = explain(raised_in("/code/model.py", "IndexError: list index out of range"))
    assert (found.verdict, found.causes) == ("unexplained", ())
    assert "the program's own code" in found.next_step


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            raised_in(f"{PACKAGES}/webdataset/a.py", "LookupError: no shard"),
            "Next: It was raised in `webdataset`.",
        ),
        ("LookupError: no shard\n", "Next: The traceback is not in this log"),
        ("srun: error: n1: task 0: Exited with exit code 3\n", "Next: The launcher reports only"),
    ],
)
def test_without_a_cause_it_says_where_to_look(text, words):
    result = run("explain", "-", input=text)
    assert result.exit_code == 4
    assert words in result.stdout


@pytest.mark.parametrize(
    "frame", ["File /code/a.py:9, in step(batch)", "\u2502 /code/a.py:9 in step   \u2502"]
)
def test_the_frames_of_ipython_and_rich(explain, frame):
    assert explain(f"{frame}\nLookupError: no shard\n").failure.frame == "/code/a.py:9, in step"


def test_a_status_that_wraps_in_tritons_table_is_read_whole(explain):
    table = "| a | 1 | UNAVAILABLE: Invalid argument: unable to find backend lib |\n"
    table += "|   |   | rary for backend 'frob'                                   |\n"
    assert explain(table).causes[0].id == "triton-backend-missing"


def test_a_special_case_gives_no_advice_to_the_general_one(explain):
    first = explain("fatal: the nvidia container runtime could not be found, is it missing?").guess
    assert (first.id, "--runtime=nvidia" in first.fix) == ("container-toolkit-missing", False)
