import contextlib
import gzip
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ngcflow.errors import InputError
from ngcflow.explain.rule_files import read_rule_file
from tests.helpers import run, run_json, write

OOM = "step 1\nOutOfMemoryError: CUDA out of memory.\nncclRemoteError: a remote process exited\n"
RULE = "rules:\n- {id: %s, match: 'scratch \\w+ purged', summary: It is gone., fix: Copy it back.}\n"


def first(*arguments):
    return run_json("explain", *arguments)["causes"][0]


def test_the_cause_its_line_and_its_fix():
    write("job.log", OOM)
    result = run("explain", "job.log")
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.startswith(
        "Cause: The GPU ran out of memory. [cuda-oom]\n"
        "  In job.log:\n      2 | OutOfMemoryError: CUDA out of memory.\nHow to tell: "
    )
    assert "\nFix: " in result.stdout
    assert "Without ngcflow: " in result.stdout
    assert "peer-lost, at job.log:3" in result.stdout
    assert max(map(len, result.stdout.splitlines())) <= 80
    assert "NCCL lost another rank" in run("explain", "--all", "job.log").stdout


def test_json_from_a_packed_wide_log_on_stdin():
    result = run("explain", "-", "--json", input=gzip.compress(OOM.encode("utf-16")))
    answer = json.loads(result.stdout)
    assert (answer["schema"], answer["verdict"], answer["job"]) == (1, "explained", None)
    cause = answer["causes"][0]
    assert cause.keys() >= {"id", "summary", "fix", "line", "source", "line_number"}
    assert (cause["line"], cause["source"]) == ("OutOfMemoryError: CUDA out of memory.", "stdin")


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        (
            "KeyError: '\x07\u202e'\n",
            4,
            "These lines look most like errors:\n  In stdin:\n      1 | KeyError: '\\x07\\u202e'",
        ),
        ("done\n", 0, "no line looks like an error"),
        ("", 4, "the log is empty"),
    ],
)
def test_when_nothing_matches(text, code, words):
    result = run("explain", "-", input=text)
    assert result.exit_code == code
    assert words in result.stdout


@pytest.mark.parametrize(
    ("name", "words"),
    [("job.out", 'there is no file or job "job.out"'), ("a/b", "No such file"), (".", "Name a log in it")],
)
def test_what_is_neither_a_log_nor_a_job(name, words):
    result = run("explain", name)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_rules_come_from_the_flag_then_the_user_then_the_system():
    write("job.log", "scratch a1 purged\n" + OOM)
    assert first("job.log")["id"] == "cuda-oom"
    for folder in ("system", "config"):
        write(f"{folder}/ngcflow/rules/site.yaml", RULE % folder)
        assert first("job.log")["id"] == folder
    cause = first("job.log", "--rules", write("own.yaml", RULE % "own"))
    assert (cause["id"], cause["summary"], cause["fix"]) == ("own", "It is gone.", "Copy it back.")


def test_a_site_adds_a_wording_replaces_a_fix_and_mutes_what_misleads():
    write("job.log", OOM)
    write("other.log", "HBM exhausted\n")
    write(
        "r.yaml",
        "rules:\n- {id: cuda-oom, match: HBM exhausted}\n- {id: cuda-oom, fix: Use big., by_hand: ''}",
    )
    for log in ("job.log", "other.log"):
        cause = first(log, "--rules", "r.yaml")
        assert (cause["summary"], cause["fix"]) == ("The GPU ran out of memory.", "Use big.")
    for text in ("rules: [{id: cuda-oom, rank: off}]", "ignore: OutOfMemoryError"):
        causes = run_json("explain", "job.log", "--rules", write("r.yaml", text))["causes"]
        assert [cause["id"] for cause in causes] == ["program-error", "peer-lost"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not a file of rules"),
        ("- id: a", "not a file of rules"),
        ("version: 2", "r.yaml:1: version: this ngcflow reads format 1"),
        ("rules:\n- match: abc", "r.yaml:2: rules: a rule has no id"),
        (
            "rules:\n- id: cuda-oom\n  pattern: abc",
            'r.yaml:3: unknown key "rules.pattern".\n  Did you mean "match"',
        ),
        (
            "rules:\n- id: cuda-omm\n  fix: Do it.",
            'r.yaml:2: there is no rule "cuda-omm".\n  Did you mean "cuda-oom"',
        ),
        ("rules:\n- {id: new, match: abc}", "needs match, summary and fix"),
        ("rules:\n- {id: cuda-oom, match: abc, explains: nope}", 'there is no rule "nope"'),
        ("rules:\n- {id: cuda-oom, unless: abc}", "does nothing without match"),
        ("rules:\n- {id: cuda-oom, rank: high}", "The choices are"),
        ("rules:\n- {id: cuda-oom, match: abc, also: def}", "only for a guess"),
        ("rules:\n- {id: cuda-oom, rank: guess, match: abc, needs: def}", "cannot have needs"),
        ("ignore: 'abc('", "not a regular expression"),
        ("ignore: 'a*'", "matches an empty line"),
        ("ignore: '(a+)+b'", "can take for ever"),
    ],
)
def test_a_bad_file_of_rules(text, words):
    result = run("explain", "-", "--rules", write("r.yaml", text), input=OOM)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


KEYS = st.sampled_from(["id", "match", "unless", "needs", "before", "explains", "rank", "summary", "fix"])
VALUES = st.recursive(
    st.sampled_from(["cuda-oom", "off", "", "(", "a\nb", None]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=6,
)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(VALUES)
def test_any_file_of_rules_is_read_or_refused(rules):
    with contextlib.suppress(InputError):
        values = read_rule_file(str(write("r.yaml", json.dumps({"rules": rules}))))
        assert all("id" in entry for entry in values.get("rules", ()))
