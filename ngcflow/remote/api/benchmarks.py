"""Running a benchmark."""

from __future__ import annotations

from ngcflow.bench import sweeping
from ngcflow.bench.nodes import running
from ngcflow.remote.api.routed import routed_by

run_benchmark = routed_by(
    sweeping.run_benchmark, lambda place, given: place.call_benchmark(sweeping.run_benchmark, **given)
)
run_on_each_node = routed_by(
    running.run_on_each_node, lambda place, given: place.call_benchmark(running.run_on_each_node, **given)
)
