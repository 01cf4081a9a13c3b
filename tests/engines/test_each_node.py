"""`bench run --each-node` on Slurm. Only one test, which is not in the default run, depends on the clock."""

import json
import signal

import pytest

from tests.engines.conftest import on, thorough
from tests.engines.laptop import Laptop

EACH_NODE = ("--each-node", "--nodes", "n1,n2", "--json")
PRINTS_ITS_RATE = """
rate=100
[[ $SLURMD_NODENAME != n2 ]] || rate=85
for n in 1 2 3; do echo "global_step: $n images_per_sec: $rate.0"; done
"""
MEASURES_ITS_RATE = """
pause=0.400
[[ $SLURMD_NODENAME != "$DELAYED" ]] || pause=0.471
for n in $(seq 12); do
  start=${EPOCHREALTIME/./}
  sleep $pause
  echo "global_step: $n images_per_sec: $((400000000 / (${EPOCHREALTIME/./} - start))).0"
done
"""
ALL_REDUCE = """
touch /seen/$SLURMD_NODENAME
((PET_NODE_RANK)) || echo '  1048576  262144  float  sum  -1  90.0  11.60  40.00  0  90.0  11.60  40.00  0'
"""


def verdicts(done):
    return [node["verdict"] for node in json.loads(done.stdout)["node_comparison"]["nodes"]]


@on("pyxis")
def test_the_slow_node_is_named(ngc):
    done = ngc("bench", "run", ngc.workload(command=PRINTS_ITS_RATE), *EACH_NODE, code=1)
    assert verdicts(done) == ["ok", "slow"]
    assert [run["node"] for point in json.loads(done.stdout)["points"] for run in point["runs"]] == [
        *("n1", "n1", "n2", "n2")
    ]


@thorough
@on("pyxis")
def test_a_pair_runs_on_both_of_its_nodes(ngc):
    workload = ngc.workload(command=ALL_REDUCE, bench={"format": "nccl-tests"})
    done = ngc("bench", "run", workload, *EACH_NODE, code=4)
    assert verdicts(done) == ["not-comparable"] * 2
    assert sorted(path.name for path in ngc.seen.iterdir()) == ["n1", "n2"]


@thorough
@pytest.mark.parametrize(
    ("engine", "delayed", "expected"),
    [("pyxis", "n1", ["slow", "ok"]), ("pyxis", "none", ["ok", "ok"])],
)
def test_a_node_that_is_delayed_by_15_percent_is_named_and_equal_ones_are_not(ngc, delayed, expected):
    workload = ngc.workload(command=MEASURES_ITS_RATE, env={"DELAYED": delayed})
    assert verdicts(ngc("bench", "run", workload, *EACH_NODE, code=None)) == expected


@thorough
@on("pyxis")
def test_a_job_that_the_site_moves_does_not_pass_its_node(ngc):
    env = ngc.tool("sbatch", 'exec $real --nodelist=n1 "$@"')
    done = ngc("bench", "run", ngc.workload(command=PRINTS_ITS_RATE), *EACH_NODE, env=env, code=4)
    assert verdicts(done) == ["not-comparable", "failed"]
    assert "the job ran on n1, and not on n2" in done.stdout


@thorough
@on("pyxis")
def test_a_job_that_does_not_start_is_cancelled(ngc):
    env = ngc.tool("sbatch", 'exec $real --begin=now+1day "$@"')
    done = ngc("bench", "run", ngc.workload(command="true"), *EACH_NODE, "--wait", "1s", env=env, code=4)
    assert verdicts(done) == ["not-run"] * 2
    assert [job["state"] for job in ngc.jobs()] == ["cancelled"] * 2


@thorough
@on("pyxis")
def test_from_a_laptop_it_resumes_after_ctrl_c(ngc):
    laptop = Laptop(ngc)
    try:
        laptop.site()
        waiting = "touch /seen/begun$SLURMD_NODENAME; until [ -e /seen/go ]; do sleep 0.2; done"
        arguments = [
            "bench",
            "run",
            laptop.workload(command=waiting + PRINTS_ITS_RATE),
            "--site",
            "mycluster",
            *EACH_NODE,
        ]
        running = laptop.spawn(*arguments)
        laptop.await_count("begun*", 2)
        running.send_signal(signal.SIGINT)
        laptop.finish(running, 130)
        (laptop.seen / "go").touch()
        assert verdicts(laptop(*arguments, code=1)) == ["ok", "slow"]
        assert len(ngc.jobs()) == 4
        assert "1 slow (n2)" in laptop("bench", "report", f"{laptop.bench.name}.bench.json").stdout
    finally:
        laptop.clean_up()
