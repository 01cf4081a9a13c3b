"""`ngcflow check` beside ripgrep, and `ngcflow pin` beside a loop of `crane digest`.

Run it from the checkout, with the Python of an environment in which ngcflow is installed, and with rg and
crane on the PATH:

    python benchmarks/pinning.py [TREE...]

Any TREE is timed too. It exits with 1 if a target is missed.
"""

import os
import random
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))
from tests.catalog.fake_registry import FakeRegistry, served

NGCFLOW = str(Path(sys.executable).with_name("ngcflow"))
ROUNDS = 9
DELAY = 0.05
# One file in fifty names an image, and these take turns.
NAMING = {
    "Dockerfile": "ARG V=25.06\nARG BASE=nvcr.io/nvidia/pytorch:${V}-py3\nFROM ${BASE}\nRUN pip install .\n",
    "yaml": "image:\n  repository: nvcr.io/nim/meta/llama\n  pullPolicy: Always\n  tag: 1.8.3\n",
    "sbatch": "#SBATCH -N 2\nsrun --container-image=nvcr.io#nvidia/nemo:25.04.01 python train.py\n",
    "md": "Run `docker run --gpus all nvcr.io/nvidia/cuda:latest nvidia-smi`.\n",
}
# Started from a small process, as a child's peak memory counts that of its parent.
TIMER = (
    "import os, sys, time; start = time.perf_counter();"
    "pid = os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]);"
    "_, status, usage = os.wait4(pid, 0);"
    "print('', time.perf_counter() - start, usage.ru_maxrss / 977, status >> 8, file=sys.stderr)"
)


def measure(command, folder, env=None):
    """Seconds, and the peak megabytes of the largest process."""
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    done = subprocess.run([sys.executable, "-Sc", TIMER, *command], cwd=folder, env=env, **quiet)
    seconds, megabytes, code = map(float, done.stderr.split()[-3:])
    assert code <= 1, done.stderr
    return seconds, megabytes


def make_tree(root, files):
    """Pieces of Python's own library, 3 KB in the median, ten in a folder."""
    chance = random.Random(0)
    text = b"".join(path.read_bytes() for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    (root / ".gitignore").write_text("__pycache__/\n*.py[cod]\n*.log\n*.pt\nbuild/\n/dist/\n.venv\n")
    for number in range(files):
        folder = root / str(number // 1000) / str(number // 10)
        folder.mkdir(parents=True, exist_ok=True)
        start, size = chance.randrange(len(text) // 2), int(chance.lognormvariate(8, 1.2))
        if number % 50:
            (folder / f"{number}.py").write_bytes(text[start : start + size])
        else:
            suffix, content = list(NAMING.items())[number // 50 % len(NAMING)]
            (folder / f"a.{suffix}").write_text(content)


def time_check(name, root):
    commands = (["rg", "-l", "nvcr.io", "."], [NGCFLOW, "check"])
    rounds = [[measure(command, root) for command in commands] for _ in range(ROUNDS + 1)][1:]
    theirs, ours = (statistics.median(one[side][0] for one in rounds) for side in (0, 1))
    ratio = statistics.median(one[1][0] / one[0][0] for one in rounds)
    megabytes = max(one[1][1] for one in rounds)
    print(f"{name}: rg {theirs:.2f} s, check {ours:.2f} s, ratio {ratio:.1f}, {megabytes:.0f} MB")
    return ours, ratio <= 4 and megabytes < 150


def time_pin(root):
    registry, lock, busy = FakeRegistry(), threading.Lock(), [0, 0]

    def answer(url, headers):
        with lock:
            busy[0] += 1
            busy[1] = max(busy)
        time.sleep(DELAY)
        with lock:
            busy[0] -= 1
            return registry.answer(url, headers)

    with served(answer) as base:
        registry.realm, host = f"{base}/proxy_auth", base.removeprefix("http://")
        names = [(f"team/r{repository}", f"1.{tag}") for repository in range(20) for tag in range(10)]
        for name in names:
            registry.add(*name)
        (root / "Dockerfile").write_text("".join(f"FROM nvcr.io/{name}:{tag}\n" for name, tag in names))
        env = {**os.environ, "NGCFLOW_REGISTRY_URL": base, "HOME": str(root)}
        ours, _ = measure([NGCFLOW, "pin"], root, env)
        assert (root / "Dockerfile").read_text().count("@sha256:") == len(names)
        requests, tokens, most = len(registry.requests), len(registry.tokens), busy[1]
        loop = ["sh", "-c", 'for image; do crane digest "$image" || exit 2; done', "sh"]
        theirs, _ = measure([*loop, *(f"{host}/{name}:{tag}" for name, tag in names)], root, env)
    print(f"pin {ours:.2f} s, {requests} requests, {tokens} tokens, at most {most} at once")
    print(f"crane {theirs:.2f} s, {len(registry.requests) - requests} requests; ratio {theirs / ours:.1f}")
    return theirs / ours >= 5 and tokens == 20


def main():
    results = []
    for files in (20_000, 200_000):
        with tempfile.TemporaryDirectory() as root:
            make_tree(Path(root), files)
            results.append(time_check(f"{files} files", root))
    growth = results[1][0] / results[0][0]
    print(f"ten times the tree takes {growth:.1f} times as long")
    results += [time_check(tree, tree) for tree in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as root:
        return int(not (time_pin(Path(root)) and growth <= 10 and all(held for _, held in results)))


if __name__ == "__main__":
    sys.exit(main())
