import io
import itertools
import json
import re

import pytest

from ngcflow.bench import scanner, storage
from ngcflow.bench.reading import ReadSettings, measure, measure_blocks
from tests.bench.inference_logs import (
    OFFLINE_SPEED,
    ONE_BATCH,
    SUMMARIES,
    TRTEXEC,
    TRTLLM,
    bar,
    perf_level,
    perf_table,
    serve_run,
    serve_start,
    sglang_line,
    sglang_run,
    trtexec,
    vllm_line,
)
from tests.bench.logs import RATES, log_of, measured
from tests.helpers import run, write

each_summary = pytest.mark.parametrize(
    ("format", "log", "steady", "unit", "latency"), SUMMARIES, ids=[summary[0] for summary in SUMMARIES]
)
SERVERS = {"vllm-server": vllm_line, "sglang-server": sglang_line}


@each_summary
def test_a_summary_is_read_as_it_arrives_line_by_line(format, log, steady, unit, latency):
    lines = f"{log}\n".replace("\r", "\n").encode().splitlines(keepends=True)
    assert measure_blocks(lines, ReadSettings()) == measured(f"{log}\n")


@each_summary
def test_a_summary_is_read_however_it_was_carried(format, log, steady, unit, latency):
    forms = [log, log.replace("\n", "\r\n"), "WARNING: The NVIDIA Driver was not detected.\n" + log]
    for prefix in (" 3: ", "bench-1  | ", "INFO root:run.py:12 ", "\x1b[1m", "[pod/x] stdout "):
        forms.append("".join(f"{prefix}{line}\n" for line in log.splitlines()))
    for form in forms:
        one = measured(form)
        assert (one.format, one.steady, one.unit) == (format, steady, unit), form
        assert one.latency_ms == pytest.approx(latency)
        assert not any("runs" in note for note in one.notes)


@each_summary
def test_a_summary_that_is_cut_off_or_damaged_gives_no_wrong_figure(format, log, steady, unit, latency):
    log = log[-700:]
    for end in range(1, len(log), 11):
        one = measured(log[:end], format=format)
        if one.unit == unit and "Warmup" not in log:
            assert one.steady is None or one.steady == pytest.approx(steady, abs=0.5), log[:end]
    for damage, place in itertools.product(("0", "0.0", "nan", "9" * 400, "1e99"), range(3)):
        places = itertools.cycle(range(3))
        text = re.sub(r"\d+\.?\d*", lambda found: damage if next(places) == place else found[0], log)  # noqa: B023
        one = measured(text, format=format)
        assert bool(one.steady) == (one.outcome == "ok")
        json.dumps(storage.measurement_fields(one), allow_nan=False)


@pytest.mark.parametrize(
    ("log", "outcome"),
    [
        (serve_start() + bar(64, 40) + "\nTraceback (most recent call last):\n", "incomplete"),
        (serve_run() + serve_start(32) + bar(64, 40), "incomplete"),
        (serve_start() + vllm_line(500) * 9, "incomplete"),
        (serve_run(rate=0), "failed-requests"),
        (serve_run(succeeded=60, failed=4), "failed-requests"),
        (serve_run(succeeded=60), "failed-requests"),
        (sglang_run(retokenized=0), "failed-requests"),
        (
            "Namespace(dataset_name='random', num_prompts=99, request_rate=inf)\n" + sglang_run(),
            "failed-requests",
        ),
        (
            "[BENCHMARK] num_samples 9\n[BENCHMARK] num_error_samples 3\n[BENCHMARK] tokensPerSec 5.0",
            "failed-requests",
        ),
        (bar(64, 40, "Processed prompts: ", OFFLINE_SPEED), "incomplete"),
        (bar(32, label="Profiling iterations: "), "incomplete"),
        (ONE_BATCH.format(60) + "Benchmark ...\n", "incomplete"),
        ("[TRT-LLM] [I] Preparing to run throughput benchmark...\n" + bar(64), "incomplete"),
        (perf_level(1, 300) + "Request concurrency: 2\n", "incomplete"),
        ("Request concurrency: 2\nThread [0] had error: unavailable\n", "failed-requests"),
        ("Request concurrency: 2\nFailed to obtain stable measurement within 10 windows\n", "too-few"),
        (TRTEXEC.replace("PASSED", "FAILED"), "failed-check"),
        (TRTEXEC + trtexec(end="FAILED"), "failed-check"),
        (trtexec("Engine built in 9 sec."), "incomplete"),
        ("Throughput: 900.00 image/s\n", "no-readings"),
        (
            "".join(bar(8, 8, f"(Worker pid={n}) Processed prompts: ", OFFLINE_SPEED) for n in (7, 8)),
            "incomplete",
        ),
        (vllm_line(500).replace("\n", " [repeated 3x across cluster]\n") * 5, "incomplete"),
        ("trt-runner-N0 | Completed 1 iteration(s) in 90 ms | Average inference time: 90 ms.", "too-few"),
        (bar(64) + "\n" + vllm_line(0, 0) * 9, "too-few"),
        ("server_args=ServerArgs(model_path='m')\n" + bar(64), "too-few"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_run_that_went_wrong_has_no_figure(log, outcome):
    one = measured(log)
    assert (one.outcome, one.steady) == (outcome, None)


def test_the_reason_counts_the_failed_requests():
    assert measured(serve_run(0, succeeded=0, failed=64)).reason == "64 of 64 requests failed"
    assert measured(serve_run(succeeded=60)).reason == "4 of 64 requests failed"


def test_the_setup_of_a_run_is_kept():
    counts = {"requests": 64, "failed_requests": 0, "input_tokens": 1024, "output_tokens": 256}
    assert measured(serve_run()).facts == {"concurrency": 8, **counts}
    assert measured(TRTLLM).facts == {"model": "acme/small", "gpus": 4, "requests": 300, "output_tokens": 128}
    assert measured(TRTEXEC + trtexec("Engine built in 9 sec.")).facts == {"gpu": "NVIDIA L4"}


def test_of_several_runs_the_last_counts_and_the_fastest_is_named():
    rates = {1: 300, 2: 900, 4: 800}
    levels = "".join(perf_level(*level) for level in rates.items())
    serves = "".join(serve_run(rate, concurrency) for concurrency, rate in rates.items())
    for log in (levels, levels + perf_table(rates), perf_table(rates), serves):
        one = measured(log)
        assert (one.steady, one.facts["concurrency"]) == (800, 4)
        assert re.match(
            r".* 3 runs, .* last at concurrency 4; the fastest gave 900 .* concurrency 2", *one.notes
        )


def test_perf_analyzer_may_end_a_range_at_its_latency_limit():
    over = "Request concurrency: 8\nMeasured latency went over the set limit of 9 msec.\n"
    one = measured(perf_level(4, 800) + over + perf_table({4: 800}))
    assert one.steady == 800
    assert "left out" in one.notes[0]


@pytest.mark.parametrize("format", SERVERS)
def test_a_server_is_measured_under_its_main_load(format):
    line = SERVERS[format]
    start = bar(64) + "\n" + line(0, 0) * 20 + line(70, 1) * 5
    stragglers = line(200, 3) * 4 + line(70, 1) * 20 + line(0, 0) * 50
    one = measured(start + "".join(map(line, RATES)) + stragglers)
    assert (one.format, one.steady, one.readings) == (format, 1000, tuple(RATES))
    assert "8 running" in one.notes[0]


def test_data_parallel_engines_are_added_and_pipeline_stages_are_not():
    assert measured((vllm_line(500) + vllm_line(400, engine=1)) * 5).steady == 900
    ranks = ("DP0 PP0 TP0", "DP0 PP1 TP0", "DP1 PP0 TP1", "DP1 PP1 TP1")
    assert measured("".join(sglang_line(500, rank=rank) for rank in ranks) * 5).steady == 1000


def test_a_summary_wins_over_its_server_and_a_trainer_over_its_engine():
    server = vllm_line(300) * 9
    assert measured(server + serve_run() + server).steady == 512
    assert measured(TRTEXEC + perf_table({4: 800})).steady == 800
    assert measured(server + log_of("megatron")).format == "megatron"
    assert measured(server + bar(64, label="Training: ")).format == "tqdm"


def test_a_summary_is_found_in_the_middle_of_a_long_log_that_comes_in_pieces(monkeypatch):
    monkeypatch.setattr(scanner, "HEAD", 500)
    monkeypatch.setattr(scanner, "TAIL", 500)
    server = vllm_line(300) * 20
    growing = ReadSettings().scanner()
    for line in io.BytesIO((serve_start() + server + serve_run() + server).encode()):
        growing.write(line)
    one = measure(growing, ReadSettings())
    assert (one.steady, one.latency_ms["request_p99"]) == (512, 900)


def test_compare_gates_on_a_logs_latency():
    def exit_code(**change):
        write("base/1.log", serve_run())
        write("base/2.log", serve_run(513, p99=901))
        write("new/1.log", serve_run(**change))
        write("new/2.log", serve_run(513, **change))
        return run("bench", "compare", "base", "new").exit_code

    assert [exit_code(), exit_code(p99=1200), exit_code(concurrency=16)] == [0, 1, 4]


@pytest.mark.parametrize(
    ("format", "step", "unit"),
    [
        (
            "nemo-rl",
            "  • Total step time: 9.00s\n- E2E (Tokens/sec/gpu): 0.50\n- E2E (Tokens/sec): 4.00\n",
            "tokens/s",
        ),
        ("nemo-rl", "  • Total step time: 0.25s\n", "steps/s"),
        ("nemo-automodel", "Max iter time: 0.250000 seconds\nMFU: 40.000000%\n", "steps/s"),
        (
            "bionemo",
            "loss: 2.5, tokens_per_second_per_gpu: 4, unpadded_tokens_per_second_per_gpu: 3,\n",
            "tokens/s/GPU",
        ),
    ],
)
def test_a_trainer_that_prints_no_step_on_its_line(format, step, unit):
    one = measured((step + vllm_line(300)) * 5)
    assert (one.format, one.steady, one.unit, len(one.readings)) == (format, 4, unit, 5)


def test_automodels_loss_is_checked():
    assert measured(log_of("nemo-automodel").replace("loss 0.5000", "loss nan")).outcome == "nan-loss"


def test_a_program_that_generates_many_batches_has_a_reading_for_each():
    label = "Processed prompts: "
    first = bar(4, label=label, end=OFFLINE_SPEED.replace("450", "30"))
    one = measured(first + bar(64, label=label, end=OFFLINE_SPEED) * 4 + bar(64, 8, label, OFFLINE_SPEED))
    assert (one.steady, len(one.readings)) == (450, 4)


def test_an_old_genai_perf_has_its_rates_below_the_table_and_wins_over_its_perf_analyzer():
    table = "┃ Statistic ┃ avg ┃ p99 ┃\n│ Request latency (ns) │ 2,000,000 │ 3,000,000 │\n"
    rates = "Output token throughput (per sec): 184.50\nRequest throughput (per sec): 0.60\n"
    one = measured(perf_table({1: 0.6}) + table + rates)
    assert (one.steady, one.latency_ms) == (184.5, {"request_mean": 2, "request_p99": 3})
