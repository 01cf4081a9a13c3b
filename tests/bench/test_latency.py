"""AIPerf's own output, and the gate on latency."""

import json
from dataclasses import replace

import pytest

import ngcflow
from tests.bench.logs import measured, result_of
from tests.helpers import run, write

TABLE = """
┃ Metric ┃ avg ┃ min ┃ max ┃ p99 ┃ p90 ┃ p50 ┃ std ┃
│ Effective Decode Throughput (tokens/sec) │ 9.00 │ 0.00 │ 9.00 │ 9.00 │ 9.00 │ 9.00 │ 1.00 │
┃ Metric ┃ avg ┃ min ┃ max ┃ p99 ┃ p90 ┃ p50 ┃ std ┃
│ Time to First │ 50.00 │ 20.00 │ 95.00 │ 90.00 │ 80.00 │ 45.00 │ 5.00 │
│ Token (ms) │ │ │ │ │ │ │ │
│ Request Latency (ms) │ 1,100.00 │ 900.00 │ 2,100.00 │ 2,000.00 │ 1,500.00 │ 1,000.00 │ 9.00 │
│ Output Token Throughput │ 120.00 │ 90.00 │ 130.00 │ 129.00 │ 125.00 │ 120.00 │ 2.00 │
│ Per User (tokens/sec/user) │ │ │ │ │ │ │ │
│ Output Token Throughput │ 3,456.78 │ N/A │ N/A │ N/A │ N/A │ N/A │ N/A │
│ (tokens/sec) │ │ │ │ │ │ │ │
│ Request Throughput (requests/sec) │ 27.00 │ N/A │ N/A │ N/A │ N/A │ N/A │ N/A │
│ Request Count (requests) │ 1,000.00 │ N/A │ N/A │ N/A │ N/A │ N/A │ N/A │
│ Request Latency (error-adjusted) (ms) │ N/A │ 1.00 │ N/A │ N/A │ N/A │ 7.00 │ N/A │
"""
EXPORT = {
    "schema_version": "1.4",
    "aiperf_version": "0.12.0",
    "request_latency": {"unit": "ms", "avg": 1100.0, "p50": 1000.0, "p99": 2000.0},
    "time_to_first_token": {"unit": "ms", "avg": 50.0, "p50": 45.0, "p99": 90.0},
    "output_token_throughput": {"unit": "tokens/sec", "avg": 3456.78},
    "request_count": {"unit": "requests", "avg": 1000.0},
    "warmup_metrics": {"output_token_throughput": {"unit": "tokens/sec", "avg": 7.0}},
    "was_cancelled": False,
}


def errors(count):
    return f"┃ Code ┃ Type ┃ Message ┃ Count ┃\n│ 503 │ Busy │ the queue │ {count} │\n│ │ │ is full │ │\n"


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace("\n", "\n0: ").replace("│", "\x1b[36m│\x1b[0m"),
        TABLE.replace("3,456", "1") + TABLE + "┃ Metric ┃ avg ┃\n│ GPU Power Usage (W) │ 600.00 │\n",
        json.dumps(EXPORT, indent=2),
        json.dumps(EXPORT, indent="\t", sort_keys=True),
        TABLE.replace("3,456.78", "3,4…") + json.dumps(EXPORT),
    ],
    ids=["table", "prefix", "last of two", "export", "reformatted", "both"],
)
def test_aiperf_is_read(text):
    found = measured(text)
    assert (found.format, found.steady, found.unit) == ("aiperf", 3456.78, "output tokens/s")
    assert (found.facts["requests"], found.facts["failed_requests"]) == (1000, 0)
    assert [found.latency_ms[key] for key in ("ttft_p50", "request_p50", "request_p99")] == [45, 1000, 2000]


def test_genai_perf_is_read():
    found = measured(
        "┃ Statistic ┃ avg ┃ p99 ┃\n│ Request latency (ns) │ 2,000,000 │ 3,000,000 │\n"
        "│ Output token throughput (per sec) │ 500.25 │ N/A │\n"
    )
    assert (found.steady, found.latency_ms) == (500.25, {"request_mean": 2, "request_p99": 3})
    assert "failed_requests" not in found.facts


@pytest.mark.parametrize(
    ("text", "outcome", "reason"),
    [
        (errors(20) + TABLE, "failed-requests", "20 of 1,020 requests failed"),
        (TABLE + errors("1,000"), "failed-requests", "1,000 of 1,000 requests failed"),
        (TABLE + "ERROR All 14 inference request(s) failed; none", "failed-requests", "14 of 14 requests"),
        (TABLE.replace("3,456.78", "3,4…"), "incomplete", "the figure is cut off"),
        (json.dumps({**EXPORT, "was_cancelled": True}, indent=2), "incomplete", "AIPerf was stopped"),
    ],
    ids=["some", "all", "no table", "narrow", "cancelled"],
)
def test_a_spoilt_load_test_has_no_figure(text, outcome, reason):
    found = measured(text)
    assert (found.outcome, found.steady, found.latency_ms) == (outcome, None, {})
    assert found.reason.startswith(reason)


def test_a_few_failed_requests_keep_the_figure_and_do_not_pass_a_gate():
    result = run("bench", "compare", write("base.log", TABLE), write("new.log", errors(2) + TABLE))
    assert result.exit_code == 4
    assert "2 of the new requests failed" in result.stderr
    header, row = ngcflow.report_results("new.log", "csv").splitlines()
    cells = dict(zip(header.split(","), row.split(","), strict=True))
    assert (cells["steady"], cells["request_p99_ms"], cells["failed_requests"]) == ("3456.78", "2000", "2")


def test_a_log_that_is_cut_off_before_its_latencies_does_not_pass_a_gate():
    rate = "Successful requests:     100\nFailed requests:     0\nOutput token throughput (tok/s):  900.00\n"
    base = write("base.log", f"{rate}Median TTFT (ms):  40.00\n")
    result = run("bench", "compare", base, write("new.log", rate))
    assert result.exit_code == 4
    assert "lacks the p50 TTFT" in result.stderr


@pytest.mark.parametrize(("answered", "code"), [(1000, 0), (600, 4)])
def test_fewer_answers_do_not_pass_a_gate_if_failures_are_not_printed(answered, code):
    log = "Successful requests:     {}\nOutput token throughput (tok/s):  900.00\n"
    base = write("base.log", log.format(1000))
    assert run("bench", "compare", base, write("new.log", log.format(answered))).exit_code == code


def with_p99(*values):
    result = result_of(*[1000] * len(values))
    (point,) = result.points
    runs = [
        replace(run, measurement=replace(run.measurement, latency_ms={"request_p99": value}))
        for run, value in zip(point.runs, values, strict=True)
    ]
    return replace(result, points=(replace(point, runs=tuple(runs)),))


@pytest.mark.parametrize(
    ("new", "verdict"),
    [
        ((100, 101, 99), "same"),
        ((110, 111, 109), "regression"),
        ((90, 91, 89), "faster"),
        ((70, 105, 140), "too-noisy"),
    ],
)
def test_latency_is_gated_beside_throughput(new, verdict):
    changes = ngcflow.compare_results(with_p99(100, 101, 99), with_p99(*new)).points
    assert [(one.figure, one.verdict) for one in changes] == [
        ("throughput", "same"),
        ("request_p99", verdict),
    ]


def test_two_loads_of_different_concurrency_are_not_compared():
    base = write("base.log", f"{TABLE}CLI Command: aiperf profile --concurrency 8\n")
    new = write("new.log", f"{TABLE}CLI Command: aiperf profile --concurrency=32\n")
    assert ngcflow.compare_results(base, new).points[0].reason == "the concurrency was 8, and is 32"
