"""Faults that a line states in its own words, and logs of awkward shapes."""

import pytest

IN_A_LIBRARY = 'Traceback (most recent call last):\n  File "/usr/lib/site-packages/a/b.py", line 1, in c\n'


@pytest.mark.parametrize(
    ("expected", "text"),
    [
        ("library-clash", "dlopen failed: /opt/a.so: undefined symbol: frob"),
        ("library-not-found", "fatal: could not find libfrob.so"),
        ("built-without", "RuntimeError: frob was not compiled with MPI"),
        ("module-not-found", "RuntimeError: frob is not installed"),
        ("package-versions", "error: frob version 2 is incompatible with this plug-in"),
        ("file-missing", "cat: /etc/frob.yaml: No such file or directory"),
        ("size-constraint", "ValueError: the width must be a multiple of 8"),
        ("feature-unsupported", "failed to load 'a' version 1: Internal: int4 is not supported"),
        ("tensor-mismatch", "ValueError: shape mismatch in layer 3"),
        ("bad-arguments", "ValueError: mode must be one of a, b"),
        ("api-mismatch", IN_A_LIBRARY + "AttributeError: 'Trainer' object has no attribute 'frob'"),
    ],
)
def test_a_family_is_given_as_a_guess(explain, expected, text):
    assert explain(text).guess.id == expected


@pytest.mark.parametrize(
    "text",
    [
        "ERROR: xformers is not installed\n" + IN_A_LIBRARY + "KeyError: 'labels'",
        "ls: cannot access 'x': No such file or directory\nstep 1\ndone",
    ],
)
def test_an_error_that_was_outlived_has_no_family(explain, text):
    found = explain(text)
    assert (found.causes, found.guess) == ((), None)


def test_a_missing_file_is_the_cause_only_if_it_ended_the_program(explain):
    missing = IN_A_LIBRARY + "FileNotFoundError: [Errno 2] No such file or directory: 'a.csv'\n"
    assert explain(missing).causes[0].id == "file-missing"
    assert explain(missing + "step 1\n" * 300 + IN_A_LIBRARY + "KeyError: 'labels'").causes == ()


def test_the_summary_has_what_the_line_names(explain):
    first = explain("ImportError: libcudnn.so.8: cannot open shared object file").causes[0]
    assert first.summary.endswith("The line names `libcudnn.so.8`.")


def test_a_special_case_lends_no_text_to_other_rules_of_its_id(explain):
    first = explain("W0101 waitForInput: poll for socket 3 returned 0, likely a timeout").causes[0]
    assert first.summary.startswith("The nodes did not find each other")


def test_a_name_holds_no_secret(explain):
    first = explain(f"FileNotFoundError: No such file or directory: '/a/nvapi-{'x' * 40}'").causes[0]
    assert first.summary.endswith("`/a/nvapi-***`.")


@pytest.mark.parametrize(
    "line",
    [
        "RuntimeError: NCCL error: remote process exited or there was a network error",
        "*** An error occurred in MPI_Init_thread",
        "nvidia-container-cli: initialization error: driver error: failed to process request",
        "Failed: Cuda error /src/custom_all_reduce.cuh:1 'invalid argument'",
    ],
)
def test_a_line_with_several_causes_has_alternatives_and_a_test(explain, line):
    first = explain(line).causes[0]
    assert first.alternatives
    assert first.test


@pytest.mark.parametrize("line", ["job/0 Traceback (most recent call last):", "cp: /a: Permission denied"])
def test_a_failure_without_the_word_error_is_not_clean(explain, line):
    assert explain(line).verdict != "clean"


def test_a_log_whose_lines_end_in_returns_alone(explain):
    text = IN_A_LIBRARY + "KeyError: 'labels'\nshutting down\n"
    assert explain(text.replace("\n", "\r")) == explain(text)


def test_the_last_of_many_long_lines_is_read(explain):
    noise = "".join(f"{'word ' * 300}CUDA out of memory, retrying {'x' * size}\n" for size in range(50))
    (cause,) = explain(f"{noise}{'word ' * 300}CUDA out of memory\n").causes
    assert (cause.id, cause.line_number) == ("cuda-oom", 51)
