"""A cluster of made-up rates, on which the real rounds of `--each-node` are played without any job."""

import math
import random
from collections import Counter
from dataclasses import replace

import ngcflow
from ngcflow.bench.nodes.points import with_round
from ngcflow.bench.nodes.rounds import next_round
from ngcflow.bench.results import BenchNode, EachNode


def figure(rate, **more):
    return ngcflow.Measurement("ok", steady=rate, unit="images/s", scope="global", **more)


def played(nodes, measure, **settings):
    """`measure` gets the names of a job's nodes, and gives a rate or a Measurement."""
    nodes = tuple(BenchNode(node) if isinstance(node, str) else node for node in nodes)
    result = ngcflow.BenchResult("simulated", (), each_node=EachNode(nodes, 0.05, **settings))
    while runs := next_round(result):
        busy = [name for run in runs for name in run.nodes]
        assert len(busy) == len(set(busy))
        result = with_round(result, runs, lambda run: ngcflow.BenchPoint())
        result = replace(result, points=tuple(_ran(point, measure) for point in result.points))
    return replace(result, each_node=replace(result.each_node, finished="2026-01-01T00:00:00Z"))


def _ran(point, measure):
    if point.runs[-1].measurement:
        return point
    measurement = measure(point.on_nodes)
    if not isinstance(measurement, ngcflow.Measurement):
        measurement = figure(measurement)
    run = ngcflow.BenchRun(f"{point.label}.{len(point.runs)}", measurement=measurement)
    return replace(point, runs=(*point.runs[:-1], run))


def outcomes(count, noise, loss, trials, nodes_in_a_job=1):
    """In how many trials each thing happened, and the `jobs` of all. One node at random has the loss."""
    chance = random.Random(f"{count} {noise} {loss} {nodes_in_a_job}")
    names = [f"n{number}" for number in range(count)]
    counts = Counter()
    for _ in range(trials):
        slow = {chance.choice(names)} if loss else set()

        def measure(on_nodes, slow=slow):
            rate = 1000 if slow.isdisjoint(on_nodes) else 1000 * (1 - loss)
            return rate * math.exp(chance.gauss(0, noise))

        result = played(names, measure, nodes_in_a_job=nodes_in_a_job)
        comparison = ngcflow.compare_nodes(result)
        named = {node.node for node in comparison.nodes if node.verdict == "slow"}
        wrong_pairs = [pair for pair in comparison.slow_pairs if slow.isdisjoint(pair.node.split("+"))]
        counts["false alarm"] += bool(named - slow or wrong_pairs)
        counts["caught"] += bool(named & slow)
        counts["passed"] += comparison.exit_code == 0
        counts["jobs"] += sum(len(point.runs) for point in result.points)
    return counts
