"""`bench run --each-node`: its verdicts on made-up rates, and the command on a stand-in for the scheduler."""

import csv
import io
import json
import re
from collections import Counter
from dataclasses import replace
from itertools import count
from pathlib import Path
from unittest.mock import Mock

import pytest

import ngcflow
from ngcflow.bench import job_logs, monitor, runner
from ngcflow.bench.nodes import runner as node_runner
from ngcflow.bench.results import BenchNode
from ngcflow.bench.storage import ResultWriter
from ngcflow.jobs import records
from ngcflow.jobs.record import Record
from ngcflow.jobs.states import node_names
from ngcflow.jobs.submission import plan_request
from tests.bench.simulated_nodes import figure, outcomes, played
from tests.helpers import IMAGE, faults, objects, render, run, write
from tests.site import samples
from tests.site.conftest import answers, install, login, machine, on_k8s, on_pbs, on_slurm

__all__ = ["answers", "install", "login", "machine", "on_k8s", "on_pbs", "on_slurm"]
FAILURE = ngcflow.Measurement("failed", "the job exited with 3")
BUSY = ngcflow.Measurement("not-started", "the job did not start")


def not_ok(result):
    comparison = ngcflow.compare_nodes(result)
    verdicts = {node.node: node.verdict for node in (*comparison.nodes, *comparison.slow_pairs)}
    return {name: verdict for name, verdict in verdicts.items() if verdict != "ok"}, comparison.exit_code


def as_the_worst(odd):
    """A job goes as the worst of its nodes, or of its link. What is not in `odd` has the rate 100."""

    def measure(names):
        own = [odd.get(name, 100) for name in {*names, "+".join(names)}]
        failures = [one for one in own if isinstance(one, ngcflow.Measurement)]
        return max(failures, key=lambda failure: failure is BUSY, default=None) or min(own)

    return measure


@pytest.mark.parametrize(
    ("nodes", "odd", "verdicts", "code"),
    [
        ("ab", {}, {}, 0),
        ("ab", {"b": 94}, {"b": "slow"}, 1),
        ("ab", {"b": 96}, {}, 0),
        ("abc", {"a": 85}, {"a": "slow"}, 1),
        ("abcd", {"a": 85, "d": 70}, {"a": "slow", "d": "slow"}, 1),
        ("abcd", {"a": 112}, {"a": "faster"}, 0),
        ("abcde", {"a": 120}, {"a": "faster", **dict.fromkeys("bcde", "not-comparable")}, 4),
        ("abc", {"a": 85, "b": 85}, {"a": "not-comparable", "b": "not-comparable", "c": "faster"}, 4),
        ("a", {}, {"a": "not-comparable"}, 4),
        ("abcd", {"a": FAILURE, "b": BUSY}, {"a": "failed", "b": "not-run"}, 4),
        ("abc", {"a": FAILURE, "b": 85}, {"a": "failed", "b": "slow"}, 1),
    ],
)
def test_single_nodes(nodes, odd, verdicts, code):
    assert not_ok(played(nodes, as_the_worst(odd))) == (verdicts, code)


@pytest.mark.parametrize(
    ("nodes", "odd", "verdicts", "code"),
    [
        ("abcdefg", {}, {}, 0),
        ("ab", {}, {"a": "not-comparable", "b": "not-comparable"}, 4),
        ("a", {}, {"a": "not-run"}, 4),
        ("abcdefgh", {"a+b": 80}, {"a+b": "slow"}, 1),
        ("abcdefgh", {"a+b": FAILURE}, {"a": "failed", "b": "failed"}, 4),
        ("abcdefgh", {"c": FAILURE, "d": BUSY}, {"c": "failed", "d": "not-run"}, 4),
        ("abcdefgh", {"b": FAILURE, "c": FAILURE, "d": 85}, {"b": "failed", "c": "failed", "d": "slow"}, 1),
    ],
)
def test_pairs(nodes, odd, verdicts, code):
    assert not_ok(played(nodes, as_the_worst(odd), nodes_in_a_job=2)) == (verdicts, code)


@pytest.mark.parametrize("nodes", ["abc", "abcd", "abcde", "abcdef", "abcdefg"])
def test_pairs_are_narrowed_down_wherever_the_slow_nodes_are(nodes):
    for slow in {frozenset([one, other]) for one in nodes for other in nodes}:
        if len(slow) * 2 <= len(nodes):
            result = played(nodes, as_the_worst(dict.fromkeys(slow, 85)), nodes_in_a_job=2)
            assert not_ok(result) == (dict.fromkeys(slow, "slow"), 1)


def test_only_suspects_run_again_and_one_bad_run_names_no_node():
    runs = Counter()

    def measure(names):
        runs[names] += 1
        return {("n3", 1): 80, ("n3", 2): 100}.get((*names, runs[names]), as_the_worst({"n7": 85})(names))

    result = played([f"n{number}" for number in range(200)], measure)
    assert not_ok(result) == ({"n7": "slow"}, 1)
    assert (runs["n7",], runs["n100",], runs["n3",] > 2) == (2, 1, True)


def test_a_node_that_stalls_or_is_erratic_does_not_pass():
    swings = count()
    odd = {"a": lambda: figure(100, readings=(100.0, 9.0) * 10, stalls=tuple(range(1, 20, 2)))}
    odd["b"] = lambda: (70, 130)[next(swings) % 2]
    result = played("abcdefgh", lambda names: odd.get(names[0], lambda: 100)())
    assert not_ok(result) == ({"a": "not-comparable", "b": "too-noisy"}, 4)


@pytest.mark.parametrize("nodes_in_a_job", [1, 2])
def test_each_gpu_model_has_its_own_median(nodes_in_a_job):
    nodes = [BenchNode(name, "8 x h100" if name.isupper() else "8 x a100") for name in "aAbBcCD"]
    odd = {"a": 50, "b": 50, "c": 50, "B": 85}
    assert not_ok(played(nodes, as_the_worst(odd), nodes_in_a_job=nodes_in_a_job)) == ({"B": "slow"}, 1)


def test_the_model_that_the_runs_saw_counts_where_the_scheduler_names_none():
    seen = {"a": (50, "A100"), "b": (50, "A100"), "c": (100, "H100"), "d": (100, "H100")}
    result = played("abcd", lambda names: figure(seen[names[0]][0], facts={"gpu": seen[names[0]][1]}))
    assert not_ok(result) == ({}, 0)


def test_noise_alone_names_no_node_and_hides_none():
    assert outcomes(8, 0.02, 0, trials=20)["passed"] == 20
    assert outcomes(8, 0.05, 0.15, trials=10)["caught"] == 10


def test_a_list_of_nodes_is_expanded():
    assert node_names("g[08-10,12],c1,r[1-2]n[1]") == ["g08", "g09", "g10", "g12", "c1", "r1n1", "r2n1"]


class Cluster:
    """Stands in for launching and following. The program's rate is that of the slowest of its nodes."""

    def __init__(self, monkeypatch):
        self.odd = {}
        """By node, or by node and the sweep's value: a rate, `busy`, `fails`, or a node to run on instead."""
        self.scripts = []
        self.cancelled = []
        self.interrupt_at = None
        self._jobs = {}
        monkeypatch.setattr(runner, "launch", self._launch)
        monkeypatch.setattr(runner, "cancel_job", self.cancelled.append)
        monkeypatch.setattr(monitor, "follow", self._follow)
        monkeypatch.setattr(job_logs, "_unless_incomplete", lambda measurement, why: measurement)
        monkeypatch.setattr(job_logs, "open_logs", Mock(return_value=Mock(complete_files=lambda job: [])))
        monkeypatch.setattr(node_runner._Patience, "has_run_out", lambda *_: True)

    def _launch(self, request, listener, job_id):
        if len(self.scripts) == self.interrupt_at:
            self.interrupt_at = None
            raise KeyboardInterrupt
        submission = plan_request(request, listener)
        text = submission.artifact.text
        self.scripts.append(text)
        names = re.search(r"(?:--nodelist=|:host=|kubernetes.io/hostname: )([\w,]+)", text)[1].split(",")
        keys = [*names, "+".join(names), *((name, submission.plan.env.get("TEST")) for name in names)]
        self._jobs[job_id] = names, [self.odd[key] for key in keys if key in self.odd]
        record = Record(job_id, "w", 0, scheduler="slurm", scheduler_id="7", artifact="w.sbatch")
        records.create(record, {})
        return record

    def _follow(self, record, index, write, listener, gives_up):
        names, odd = self._jobs[record.id]
        job = ngcflow.Job(record.id, "w", "succeeded", node=",".join(names))
        if "busy" in odd:
            job = replace(job, state="pending", node=None, reason="it is waiting for nodes to come free")
            assert gives_up(job)
            return job
        if "fails" in odd:
            return replace(job, state="failed", exit_code=3)
        if odd and isinstance(odd[0], str):
            write(self._log(100))
            return replace(job, node=odd[0])
        write(self._log(min(odd, default=100)))
        return job

    def _log(self, rate):
        row = f"  1048576  262144  float  sum  -1  90.0  11.60  {rate}.00  0  90.0  11.60  {rate}.00  0\n"
        return (row * 4).encode()


@pytest.fixture
def cluster(monkeypatch, on_slurm):
    on_slurm["show nodes"] = "".join(samples.slurm_node(f"h{n}", "h100", "gpu:h100:8") for n in range(1, 4))
    write("site.json", json.dumps({"scheduler": "slurm", "runtime": "host", "slurm": {"partition": "h100"}}))
    write("w.yaml", f"image: {IMAGE}\ngpus: 8\ncommand: [all_reduce_perf]")
    return Cluster(monkeypatch)


def each_node(*flags, workload="w.yaml"):
    return run("bench", "run", workload, "--site", "./site.json", "--each-node", *flags)


def test_a_slow_node_is_named_with_its_point_in_every_form_of_report(cluster):
    cluster.odd["h2", "memory"] = 85
    result = each_node("--sweep", "TEST=matmul,memory", "--json")
    comparison = json.loads(result.stdout)["node_comparison"]
    assert (result.exit_code, comparison["verdict"], len(comparison["points"])) == (1, "slow", 6)
    slow = comparison["nodes"][1]
    assert (slow["node"], slow["point"], slow["runs"], slow["change"]) == (
        "h2",
        "TEST=memory",
        2,
        pytest.approx(-0.15),
    )
    assert json.loads(Path("w.bench.json").read_text())["node_comparison"] == comparison
    assert (
        json.loads(run("bench", "report", "w.bench.json", "--json").stdout)["results"][0]["node_comparison"]
        == comparison
    )
    for form in ("table", "markdown", "html"):
        assert (
            "3 nodes: 1 slow (h2), 2 ok." in run("bench", "report", "w.bench.json", "--format", form).stdout
        )
    rows = csv.DictReader(io.StringIO(ngcflow.report_results("w.bench.json", "csv")))
    assert [(row["node"], row["point"]) for row in rows if row["verdict"] == "slow"] == [
        ("h2", "TEST=memory")
    ]
    assert run("bench", "compare", "w.bench.json", "w.bench.json").exit_code == 0


def test_no_node_passes_without_its_own_figure_and_a_retry_runs_just_those(cluster, on_slurm):
    healthy = "".join(samples.slurm_node(f"h{n}", "h100", "gpu:h100:8") for n in range(1, 6))
    on_slurm["show nodes"] = healthy + samples.slurm_node("h6", "h100", "gpu:h100:8", state="IDLE+DRAIN")
    cluster.odd = {"h3": "busy", "h4": "fails", "h5": "h1"}
    result = each_node("--wait", "2h")
    assert result.exit_code == 4
    assert result.stdout.splitlines()[-5:] == [
        "h4: the job exited with 3.",
        "h5: the job ran on h1, and not on h5.",
        "h3: the job did not start in 2h: it is waiting for nodes to come free.",
        "h6: out of use (drain).",
        "w on 6 nodes: 2 failed (h4, h5), 2 not run (h3, h6), 2 ok.",
    ]
    assert (len(cluster.cancelled), len(cluster.scripts)) == (1, 7)
    cluster.odd = {}
    on_slurm["show nodes"] = healthy + samples.slurm_node("h6", "h100", "gpu:h100:8")
    assert (each_node("--retry-failed").exit_code, len(cluster.scripts)) == (0, 11)


@pytest.mark.parametrize("launched", [0, 2, 3])
def test_it_resumes_at_any_step(cluster, launched):
    cluster.odd["h1"] = 85
    cluster.interrupt_at = launched
    assert each_node().exit_code == 130
    assert ngcflow.compare_nodes("w.bench.json").exit_code == 4
    result = each_node("--json")
    runs = [run for point in json.loads(result.stdout)["points"] for run in point["runs"]]
    assert (result.exit_code, len(runs)) == (1, len(cluster.scripts))


def test_nccl_runs_on_pairs_of_whole_nodes_unless_told_otherwise(cluster):
    cluster.odd["h3"] = 85
    result = each_node(workload="nccl-allreduce")
    assert (result.exit_code, "h3: it is slow with h1 and h2." in result.stdout) == (1, True)
    assert all("--nodes=2\n" in script and "--gres=gpu:8\n" in script for script in cluster.scripts)
    result = each_node("--set", "nodes=1", "--gpus", "2", "--nodes", "h1,h2", workload="nccl-allreduce")
    assert (result.exit_code, "took 2 of a node's 8 GPUs" in result.stderr) == (0, True)
    assert "--nodes=1\n" in cluster.scripts[-1]
    assert not_ok(ngcflow.run_on_each_node("nccl-allreduce", "./site.json", repeats=2)) == ({"h3": "slow"}, 1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--nodes h1,x", "has no node x"),
        ("--nodes h[1-999999999]", "not a choice of nodes"),
        ("--nodes h[1-9999][1-9999]", "not a choice of nodes"),
        ("--nodes h[3-1]", "not a choice of nodes"),
        ("--nodes h[1-2", "not a choice of nodes"),
        ("--nodes 4", "3 nodes can take the job, and not 4"),
        ("--set nodes=3", "on single nodes or on pairs"),
        ("--sweep nodes=1,2", "cannot sweep nodes"),
        ("--set slurm.options=--nodelist=h1", "each choose the nodes"),
        ("--target host", "Leave out --each-node"),
        ("--threshold 100%", "below 100%"),
        ("--wait 5", "ambiguous"),
        ("--gpus a100:8", "none of the nodes has A100"),
    ],
)
def test_what_cannot_work_is_refused_before_any_job(cluster, flags, message):
    result = each_node(*flags.split())
    assert (result.exit_code, cluster.scripts) == (2, [])
    assert message in result.stderr


def test_in_a_reservation_its_nodes_are_tested(cluster, on_slurm):
    states = {
        "h1": "IDLE+MAINTENANCE+RESERVED",
        "h2": "IDLE+RESERVED",
        "h3": "IDLE+DRAIN+RESERVED",
        "h4": "IDLE",
    }
    on_slurm["show nodes"] = "".join(
        samples.slurm_node(name, "h100", "gpu:h100:8", state=state) for name, state in states.items()
    )
    on_slurm["show reservations"] = "ReservationName=new Nodes=h[1-3] NodeCnt=3\nReservationName=b Nodes=h4\n"
    result = each_node("--set", "slurm.options=--reservation=new")
    assert result.stdout.endswith("3 nodes: 1 not run (h3), 2 ok.\n")


def test_the_median_stands_beside_the_reference():
    facts = {"gpu": "NVIDIA H100 80GB HBM3", "gpus": 8, "largest_bytes": 8 << 30}
    run = ngcflow.Measurement("ok", format="nccl-tests", steady=240, unit="GB/s", scope="bus", facts=facts)
    result = played("abc", lambda names: replace(run, steady=100) if names == ("a",) else run)
    first, *others = (replace(point, nodes=1) for point in result.points)
    result = replace(result, points=(replace(first, command=("all_reduce_perf",)), *others))
    assert "the median reaches 50% of that" in ngcflow.report_results(result, "markdown")


def test_kubernetes_names_the_nodes_that_a_fault_keeps_out(cluster, on_k8s):
    def tainted(key, **more):
        return {"taints": [{"key": key, "effect": "NoSchedule"}], **more}

    on_k8s["get nodes"] = [
        samples.k8s_node("a", {"gpu": 8}),
        samples.k8s_node("b", {"gpu": 8}),
        samples.k8s_node(
            "c", {"gpu": 8}, spec=tainted("node.kubernetes.io/unschedulable", unschedulable=True)
        ),
        samples.k8s_node("d", {"gpu": 0}),
        samples.k8s_node("others", {"gpu": 8}, spec=tainted("team")),
        samples.k8s_node("cpu", product=None),
    ]
    result = ngcflow.run_on_each_node("w.yaml", {"scheduler": "kubernetes"})
    assert not_ok(result) == ({"c": "not-run", "d": "not-run"}, 4)
    assert len(result.each_node.nodes) == 4


def test_pbs_and_kubernetes_hold_each_node_of_a_job_to_its_host():
    text = render("pbs", nodes=2, gpus=4, pbs={"hosts": ["a", "b"]}).text
    assert "select=1:ngpus=4:host=a+1:ngpus=4:host=b\n" in text
    job = objects(nodes=2, kubernetes={"hosts": ["a", "b"]})["Job"]
    affinity = job["spec"]["template"]["spec"]["affinity"]
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    assert affinity["nodeAffinity"][required]["nodeSelectorTerms"][0]["matchExpressions"][0]["values"] == [
        "a",
        "b",
    ]
    assert affinity["podAntiAffinity"][required][0]["topologyKey"] == "kubernetes.io/hostname"
    for target, block in (("pbs", "pbs"), ("k8s", "kubernetes")):
        assert "one host for each node" in str(faults(target, nodes=2, **{block: {"hosts": ["a"]}}))


def test_the_page_keeps_names_as_text_and_a_damaged_result_is_refused():
    names = ["<b>&", *(f"n{number}" for number in range(99))]
    ResultWriter("r.json").save(played(names, as_the_worst({"<b>&": 85})))
    page = ngcflow.report_results("r.json", "html")
    assert (page.count('class="tile small'), "<b>&" in page, "1 slow (&lt;b&gt;&amp;)" in page) == (
        102,
        False,
        True,
    )
    write("r.json", Path("r.json").read_text().replace('"threshold": 0.05', '"threshold": 1'))
    assert run("bench", "report", "r.json").exit_code == 2


def test_a_node_that_failed_after_a_good_run_does_not_pass_on_that_run(cluster, monkeypatch):
    follow = cluster._follow

    def break_after_the_first_round(record, *rest):
        if len(cluster.scripts) > 3:
            cluster._jobs[record.id][1].extend(
                "fails" for name in cluster._jobs[record.id][0] if name == "h2"
            )
        return follow(record, *rest)

    monkeypatch.setattr(monitor, "follow", break_after_the_first_round)
    for flags in ([], ["--retry-failed"]):
        assert each_node(*flags).stdout.endswith("1 failed (h2), 2 ok.\n")


def test_a_pair_that_failed_is_retried_though_both_nodes_have_had_other_partners(cluster, on_slurm):
    on_slurm["show nodes"] = "".join(samples.slurm_node(f"h{n}", "h100", "gpu:h100:8") for n in range(1, 7))
    cluster.odd["h3+h4"] = "fails"
    for flags in ([], ["--retry-failed"]):
        assert each_node("--set", "nodes=2", *flags).stdout.endswith("2 failed (h3, h4), 4 ok.\n")
    cluster.odd = {}
    assert each_node("--set", "nodes=2", "--retry-failed").exit_code == 0


def test_a_node_that_has_joined_the_partition_is_tested_on_resuming(cluster, on_slurm):
    each_node()
    on_slurm["show nodes"] += samples.slurm_node("h4", "h100", "gpu:h100:8")
    cluster.odd["h4"] = 85
    assert each_node("--retry-failed").stdout.endswith("4 nodes: 1 slow (h4), 3 ok.\n")


def backdate(path):
    old = re.sub(
        r'"(created|ended)": (null|"[^"]*")', r'"\1": "2020-01-01T00:00:00Z"', Path(path).read_text()
    )
    Path(path).write_text(old)


def test_an_old_unfinished_result_is_not_resumed(cluster):
    cluster.interrupt_at = 3
    each_node()
    backdate("w.bench.json")
    cluster.odd["h1"] = 85
    result = each_node()
    assert result.stdout.endswith("1 slow (h1), 2 ok.\n")
    assert "so it is not resumed" in result.stderr


def test_a_retry_says_which_figures_are_old(cluster):
    cluster.odd["h3"] = "fails"
    assert "last ran" not in each_node().stderr
    backdate("w.bench.json")
    cluster.odd = {}
    assert "h1, h2 last ran on 2020-01-01" in each_node("--retry-failed").stderr
    assert (
        "h1, h2 last ran on 2020-01-01" in run("bench", "report", "w.bench.json", "--format", "html").stdout
    )


def test_nodes_may_be_named_as_slurm_lists_them(cluster):
    assert each_node("--nodes", "h[2-3]").stdout.endswith("2 nodes: 2 ok.\n")


def test_nodes_that_pass_only_beside_their_like_are_named():
    nodes = [BenchNode(name, "7 x h100" if name in "de" else "8 x h100") for name in "abcde"]
    (note,) = ngcflow.compare_nodes(played(nodes, lambda names: 100)).notes
    assert note.endswith("8 x h100 (a, b, c); 7 x h100 (d, e)")


def test_a_sweep_that_includes_the_whole_node_leaves_no_gpu_untested(cluster):
    result = each_node("--sweep", "gpus=1,8")
    assert (result.exit_code, "not tested" in result.stderr) == (0, False)
