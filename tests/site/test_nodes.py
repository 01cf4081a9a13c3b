"""doctor's jobs on one node and on several. What a job would have printed is made up here."""

import json
import re
from unittest.mock import Mock

import pytest

import ngcflow
from ngcflow.jobs import records
from ngcflow.jobs.images import cache
from ngcflow.site import probe
from tests.helpers import run, write
from tests.site import samples
from tests.site.conftest import assert_says, checks
from tests.site.samples import k8s_node
from tests.site.test_clusters import TAINTED, k8s, slurm


def doctor(site, *flags):
    return run("doctor", "--site", write("site.json", json.dumps(site)), "--on-node", *flags)


def room(label, path, mode="we", gigabytes=100):
    return f"room={label}|{mode}|/dev/a ext4 9 9 {gigabytes << 20} 1% /|{path}"


@pytest.mark.parametrize(
    ("site", "flags", "nodes", "objection"),
    [
        (slurm(), "--nodes all", ["h1", "h2"], None),
        (slurm(), "--set nodes=2", ["h1", "h2"], None),
        (slurm(), "--nodes 1", ["h2"], None),
        (slurm(), "--nodes 3", ["h1", "h2"], "2 nodes can take the job, and not 3"),
        (slurm("old"), "--nodes m1,v1,x", ["m1"], r"these get no job: v1 \(.*\), x \(unknown\)"),
    ],
)
def test_each_node_gets_a_job_of_its_own(on_slurm, jobs, site, flags, nodes, objection):
    report = json.loads(doctor(site, *flags.split(), "--json").stdout)
    assert (report["nodes"], list(jobs.nodes.values()), report["node"]) == (nodes, nodes, nodes[0])
    assert [one["node"] for one in report["checks"] if one["id"] == "job"] == nodes
    failures = [one["summary"] for one in report["checks"] if (one["id"], one["status"]) == ("nodes", "fail")]
    assert_says(failures, *filter(None, [objection]))
    assert sorted(jobs.cancelled) == sorted(jobs.nodes)
    assert all("--nodes=1\n" in script for script in jobs.scripts)


def test_pbs_holds_a_job_to_its_host(on_pbs, jobs):
    site = {"scheduler": "pbs", "pbs": {"queue": "qdgx", "select": "scratch=1gb"}}
    assert ngcflow.run_doctor(site, on_node=True, nodes="all").nodes == ("dgx1",)
    assert ":scratch=1gb:host=dgx1" in jobs.scripts[0]


def test_kubernetes_leaves_out_the_nodes_that_are_not_for_the_site(on_k8s, jobs):
    ours = {"pool": "ml", "kubernetes.io/hostname": "short"}
    on_k8s["get nodes"] = [
        k8s_node("a.cloud", {"gpu": 8}, labels=ours),
        k8s_node("b", {"gpu": 8}, labels=ours, spec=TAINTED),
        k8s_node("c", {"gpu": 8}),
        k8s_node("d", labels=ours),
    ]
    assert ngcflow.run_doctor(k8s(node_selector={"pool": "ml"}), on_node=True, nodes="all").nodes == (
        "a.cloud",
    )
    assert (list(jobs.nodes.values()), "pool: ml" in jobs.scripts[0]) == (["short"], True)


def test_nodes_that_are_alike_are_shown_once(on_slurm, jobs):
    on_slurm["show nodes"] = "".join(samples.slurm_node(f"h{n}", "h100", "gpu:2") for n in range(1, 6))
    jobs.readings = {f"h{n}": {"folders": room("records", "/r", gigabytes=50 + n)} for n in range(1, 5)}
    jobs.readings["h3"]["enroot"] = "version=3.4.1"
    jobs.readings["h4"]["gpus"] = "Failed to initialize NVML: Driver/library version mismatch"
    jobs.pending = {"h5"}
    result = doctor(slurm(max_queued=2), "--nodes", "5")
    headings = re.findall(r"(?m)^The node.*", result.stdout)
    assert headings == ["The nodes h1, h2, as h1 shows", "The node h3", "The node h4"]
    assert (result.exit_code, result.stderr.splitlines()[-1]) == (
        1,
        "Of 5 nodes, 1 failed: h4. 1 did not start its job: h5.",
    )


def test_an_interruption_cancels_every_job(on_slurm, jobs, monkeypatch):
    monkeypatch.setattr(records, "discard", Mock(side_effect=KeyboardInterrupt))
    assert doctor(slurm(), "--nodes", "all").exit_code == 130
    assert (len(jobs.nodes), sorted(jobs.cancelled)) == (2, sorted(jobs.nodes))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--nodes 2", "Add --on-node"),
        ("--on-node --nodes 0", "not a choice"),
        ("--on-node --nodes n[1-2", "not a choice"),
        ("--on-node --nodes 2 --target docker", "one machine"),
        ("--on-node --nodes 2 --target pyxis --set slurm.options=--nodelist=a", "each choose"),
    ],
)
def test_a_bad_choice_of_nodes(flags, words):
    result = run("doctor", *flags.split())
    assert (result.exit_code, words in result.stderr) == (2, True), result.stderr


def test_a_node_lacks_the_cache_only_if_this_machine_has_it(on_slurm, jobs):
    jobs.readings["h1"] = {"folders": room("cache", cache.own_folder(), "w")}
    assert_says(checks("space", slurm(), on_node=True), "pass")
    write(f"{cache.own_folder()}/a.sqsh", "")
    assert_says(checks("space", slurm(), on_node=True), "warn: the node does not see cache")


def test_a_report_with_a_job_is_narrow_and_gives_one_advice(on_slurm, login, jobs):
    login["basics"] = "memlock=64"
    jobs.readings["h1"] = {"basics": "node=h1\nmemlock=64"}
    result = doctor(slurm(env={"NCCL_IB_HCA": "mlx5"}))
    assert (result.stdout.count("srun_options: [--propagate=NONE]}"), "slurmd" in result.stdout) == (2, False)
    assert ("--on-node" in result.stdout, result.stderr.startswith("Submitted job")) == (False, True)
    assert max(map(len, result.stdout.splitlines())) <= 80


@pytest.mark.parametrize("steps", [1, 30, 3000])
def test_a_complaint_keeps_its_end(steps):
    said = probe.error_in(f"INFO: a\nFATAL: {'while pulling: ' * steps}error: network is unreachable.\nbye")
    assert re.fullmatch(r"FATAL: (while |pulling: |\.\.\. ){2,90}error: network is unreachable", said)
