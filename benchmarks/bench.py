"""`bench parse` of a 1 GB log beside a bare loop over its lines; the verdicts on simulated runs.

    python benchmarks/bench.py [MEGABYTES | nodes]

It exits with 1 if a target is missed.
"""

import json
import random
import sys
import tempfile

from timing import NGCFLOW, side_by_side

from tests.bench.inference_logs import sglang_line, vllm_line
from tests.bench.logs import LINES
from tests.bench.simulated_nodes import outcomes
from tests.bench.test_compare import verdicts
from tests.bench.test_upgrade import upgrade_verdicts

ROUNDS = 3
MAX_RATIO = 3
MAX_MB = 150
TRIALS = 4000
NODE_TRIALS = {2: 1000, 8: 1000, 200: 100}
UPGRADES = 1000
LOOP = "import sys\nfor line in open(sys.argv[1]): pass"
OTHER_LINES = (
    "2025-05-06 07:08:09.123456: I tensorflow/core/common_runtime/executor.cc:1197] step {} is scheduled\n",
    "node017:41234:41301 [3] NCCL INFO Channel 02/0 : 3[3] -> 4[4] via P2P/CUMEM/read, opCount {}\n",
    "[INFO 07:08:09] loader: shard {} is read, with 1024 records in 0.25 s\n",
)
FORMATS = {name: line for name, (line, _, _) in LINES.items()} | {
    "tqdm": lambda n, r: f"train:  5%|#  | {n}/9999999 [01:00<10:00, {r:.2f}it/s, loss=2.5]",
    "nemo-rl": lambda n, r: f"    - E2E (Tokens/sec): {r:.2f}",
    "vllm-server": lambda n, r: vllm_line(r).rstrip(),
    "sglang-server": lambda n, r: sglang_line(r).rstrip(),
    "pattern": lambda n, r: f"step {n}, speed: {r:.1f} samples/s",
}


def write_log(path, line, size):
    chance = random.Random(1)
    others = "".join(OTHER_LINES[at % 3].format(at) for at in range(99))
    with open(path, "w") as file:
        for step in range(1, size // len(others)):
            file.write(f"{others}{line(step, chance.gauss(1000, 10))}\n")


def time_parse(name, path, size):
    write_log(path, FORMATS[name], size)
    parse = [NGCFLOW, "bench", "parse", path, "--json"]
    if name == "pattern":
        parse += ["--pattern", r"speed: ([\d.]+)"]
    commands = ([sys.executable, "-c", LOOP, path], parse)
    loop, ours = side_by_side(commands, ROUNDS, clock="cpu")
    assert abs(json.loads(ours.output)["steady"] / 1000 - 1) < 0.01
    print(f"{name:18} loop {loop.seconds:.2f} s, parse {ours.seconds:.2f} s", end=", ")
    print(f"ratio {ours.ratio:.2f}, {ours.megabytes:.0f} MB")
    return ours.ratio <= MAX_RATIO and ours.megabytes <= MAX_MB


def simulate(noise, loss):
    shares = {verdict: count / TRIALS for verdict, count in verdicts(noise, loss, TRIALS).items()}
    print(
        f"noise {noise:.0%}, loss {loss:.0%}:",
        ", ".join(f"{name} {share:.1%}" for name, share in sorted(shares.items())),
    )
    alarms = shares.get("regression", 0)
    if not loss:
        return alarms <= 0.05
    return alarms >= 0.95 or noise > 0.02


def simulate_upgrades(noise, loss):
    """Neither false verdict may be more likely than in one `bench compare`, though it looks eight times."""
    counts, rounds = upgrade_verdicts(noise, loss, UPGRADES)
    shares = ", ".join(f"{name} {count / UPGRADES:.1%}" for name, count in sorted(counts.items()))
    print(f"upgrade, noise {noise:.0%}, loss {loss:.0%}: {shares}; {rounds:.1f} rounds")
    if not loss:
        return counts["regression"] / UPGRADES <= 0.025
    return (counts["same"] + counts["faster"]) / UPGRADES <= 0.1


def simulate_nodes(count, noise, nodes_in_a_job):
    trials = NODE_TRIALS[count]
    equal = outcomes(count, noise, 0, trials, nodes_in_a_job)
    one_slow = outcomes(count, noise, 0.15, trials, nodes_in_a_job)
    print(
        f"{count} nodes, {nodes_in_a_job} in a job, noise {noise:.0%}:",
        f"all equal: false alarm {equal['false alarm'] / trials:.1%}, passed {equal['passed'] / trials:.1%},",
        f"{equal['jobs'] / trials:.0f} jobs; one 15% slow: caught {one_slow['caught'] / trials:.1%},",
        f"another named {one_slow['false alarm'] / trials:.1%}, passed {one_slow['passed'] / trials:.1%}",
        flush=True,
    )
    alarms = max(equal["false alarm"], one_slow["false alarm"])
    return alarms <= 0.025 * trials and one_slow["caught"] >= 0.99 * trials


def simulate_all_nodes():
    clusters = [(2, 1), (8, 1), (200, 1), (8, 2), (200, 2)]
    return [simulate_nodes(count, noise, size) for count, size in clusters for noise in (0.01, 0.02, 0.05)]


def main():
    if sys.argv[1:] == ["nodes"]:
        return int(not all(simulate_all_nodes()))
    size = int(sys.argv[1]) * 10**6 if len(sys.argv) > 1 else 10**9
    with tempfile.TemporaryDirectory() as folder:
        held = [time_parse(name, f"{folder}/log", size) for name in FORMATS]
    held += [simulate(noise, loss) for loss in (0, 0.1) for noise in (0.02, 0.05, 0.1)]
    held += [simulate_upgrades(noise, loss) for loss in (0, 0.05, 0.1) for noise in (0.01, 0.02, 0.05)]
    held += simulate_all_nodes()
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main())
