#!/usr/bin/env python3
"""A stand-in for `aiperf profile`. It sends no load, but must reach the server, and exports as AIPerf does.

Its figures follow from the concurrency. Every tenth request for the model `flaky` fails, and for the model
`slow` it waits until the server has the path /go. The tokenizer `gated` needs HF_TOKEN.
"""

import argparse
import json
import os
import time
import urllib.error
import urllib.request
from datetime import datetime
from pathlib import Path

WITH_A_VALUE = """url model artifact-dir endpoint-type concurrency request-count warmup-request-count isl osl
num-dataset-entries random-seed tokenizer request-timeout-seconds failed-request-threshold
ui extra-inputs""".split()
SWITCHES = "streaming use-legacy-max-tokens use-server-token-count no-gpu-telemetry no-server-metrics".split()


def arguments():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("command", choices=["profile"])
    for name in WITH_A_VALUE:
        parser.add_argument(f"--{name}")
    for name in SWITCHES:
        parser.add_argument(f"--{name}", action="store_true")
    return parser.parse_args()


def answers(url):
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).close()
    except urllib.error.HTTPError:
        return False
    return True


def milliseconds(median):
    return {"unit": "ms", "avg": median * 1.1, "p50": median, "p99": median * 2}


def export_of(given, started):
    concurrency = int(given.concurrency)
    requests = int(given.request_count)
    export = {
        "schema_version": "1.4",
        "aiperf_version": "0.12.0",
        "request_throughput": {"unit": "requests/sec", "avg": concurrency},
        "request_latency": milliseconds(1000.0 + concurrency),
        "request_count": {"unit": "requests", "avg": requests},
        "time_to_first_token": milliseconds(10.0 * concurrency),
        "output_token_throughput": {"unit": "tokens/sec", "avg": 100.0 * concurrency},
        "input_sequence_length": {"unit": "tokens", "avg": int(given.isl)},
        "input_config": vars(given),
        "was_cancelled": False,
        "start_time": started.isoformat(),
        "end_time": datetime.now().isoformat(),
    }
    if given.model == "flaky":
        failed = requests // 10
        export["request_count"]["avg"] -= failed
        export["error_request_count"] = {"unit": "requests", "avg": failed}
    return export


def main():
    given = arguments()
    started = datetime.now()
    print("Starting AIPerf System", flush=True)
    assert given.tokenizer != "gated" or os.environ["HF_TOKEN"]
    assert answers(f"{given.url}/v1/models")
    while given.model == "slow" and not answers(f"{given.url}/go"):
        time.sleep(0.1)
    path = Path(given.artifact_dir, "profile_export_aiperf.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(export_of(given, started), indent=2))
    if given.model == "flaky":
        path.with_name("profile_export.jsonl").write_text('{}\n{"error": {"code": 503, "message": "busy"}}\n')
    print(f"JSON Export: {path}")


main()
