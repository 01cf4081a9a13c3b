"""Runs in AIPerf's container: asks the server for its model, starts AIPerf, and prints what that exported.

Its one argument is a JSON object.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from contextlib import suppress
from datetime import datetime

KEPT = """aiperf_version was_cancelled is_complete request_count error_request_count output_token_throughput
request_throughput request_latency time_to_first_token inter_token_latency input_sequence_length
output_sequence_length benchmark_duration""".split()
NOT_READY = (502, 503, 504)


def list_models(url, seconds):
    """A server may accept connections while it still loads its model."""
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + seconds
    while True:
        try:
            with without_proxy.open(f"{url}/v1/models", timeout=30) as answer:
                return [model["id"] for model in json.load(answer)["data"]]
        except urllib.error.HTTPError as error:
            if error.code not in NOT_READY or time.monotonic() > deadline:
                print(f"{url}/v1/models answers with {error.code}.", flush=True)
                return []
        except OSError as error:
            # A cluster's name or route for a new service may lag a little behind its health.
            deadline = min(deadline, time.monotonic() + 60)
            if time.monotonic() > deadline:
                sys.exit(f"The server at {url} cannot be reached: {error}")
        except (ValueError, LookupError, TypeError):
            return []
        time.sleep(1)


def choose_model(order):
    served = list_models(order["url"], order["startup"])
    if order["model"]:
        return order["model"]
    if not served:
        remedy = "If it wants an API key, start it without one. Or name a model in bench.model."
        sys.exit(f"The server lists no model, as OpenAI's API would. {remedy}")
    return served[0]


def print_first_error(folder):
    """If every request has failed, AIPerf does not say how."""
    with suppress(OSError, ValueError), open(os.path.join(folder, "profile_export.jsonl"), "rb") as records:
        for line in records:
            error = json.loads(line).get("error")
            if error:
                print(json.dumps({"first_failed_request": str(error.get("message"))[:300]}), flush=True)
                return


def print_export(folder, model, concurrency):
    """The table that AIPerf prints is rounded, and may be cut to a terminal's width."""
    try:
        with open(os.path.join(folder, "profile_export_aiperf.json"), encoding="utf-8") as file:
            export = json.load(file)
    except (OSError, ValueError):
        return False
    kept = {key: export[key] for key in KEPT if key in export}
    for ours, theirs in (("load_started", "start_time"), ("load_ended", "end_time")):
        if theirs in export:
            kept[ours] = datetime.fromisoformat(export[theirs]).timestamp()
    print(f"\n{json.dumps({**kept, 'model': model, 'concurrency': concurrency})}", flush=True)
    return True


def main(order, scratch):
    if not shutil.which("aiperf"):
        sys.exit("aiperf is not on the PATH. Install it with pip, or name its image in bench.aiperf_image.")
    model = choose_model(order)
    folder = order["artifacts"] or scratch
    command = ["aiperf", "profile", f"--url={order['url']}", f"--model={model}", f"--artifact-dir={folder}"]
    env = {"COLUMNS": "160", **os.environ}
    # AIPerf writes caches there, and the image's own is not the caller's to write.
    if not os.access(env.get("HOME", ""), os.W_OK):
        env["HOME"] = scratch
    code = subprocess.call([*command, *order["arguments"]], env=env, cwd=scratch)
    print_first_error(folder)
    has_export = print_export(folder, model, order["concurrency"])
    if code or not has_export:
        sys.exit(code if code > 0 else 1)


with tempfile.TemporaryDirectory() as temporary:
    main(json.loads(sys.argv[1]), temporary)
