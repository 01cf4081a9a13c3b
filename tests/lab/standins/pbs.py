"""A strict stand-in for OpenPBS: `qsub -W block=true`, qdel and pbs_tmrsh, with two hosts on one machine.

As in PBS, a job and each of its tasks start in the home folder with almost none of the submitter's variables.
"""

import argparse
import contextlib
import json
import os
import pwd
import re
import signal
import subprocess
import sys
import tempfile
import time

HOSTS = ("localhost", "127.0.0.2")
RESOURCES = {
    "select": r"[12](:(ncpus|ngpus|mpiprocs)=\d+|:mem=\d+[kmgt]b|:scratch_local=\d+gb)*",
    "place": r"scatter",
    "walltime": r"\d+:[0-5]\d:[0-5]\d",
}
USER = pwd.getpwuid(os.getuid())
SPOOL = f"{USER.pw_dir}/.pbs-stand-in"


def matching(pattern):
    def check(text):
        if not re.fullmatch(pattern, text):
            raise argparse.ArgumentTypeError(f"illegal value {text}")
        return text

    return check


def directives(script):
    """Quotes group, and nothing escapes inside them. The first command ends the directives."""
    for line in script.split("\n"):
        if line.startswith("#PBS"):
            for word in re.findall(r"""(?:"[^"]*"|'[^']*'|[^\s"'])+""", line[4:]):
                yield re.sub(r""""([^"]*)"|'([^']*)'""", r"\1\2", word)
        elif line.strip() and not line.startswith("#"):
            return


def parse(arguments):
    parser = argparse.ArgumentParser("qsub", allow_abbrev=False)
    parser.add_argument("-N", type=matching(r"[\w+.-]{1,230}"))
    parser.add_argument("-q", choices=["workq", "qdgx"])
    parser.add_argument("-A")
    any_resource = "|".join(f"{name}={pattern}" for name, pattern in RESOURCES.items())
    parser.add_argument("-l", action="append", default=[], type=matching(any_resource))
    parser.add_argument("-J", type=matching(r"(\d+)-(?!\1\b)\d+(:\d+)?(%\d+)?"))
    parser.add_argument("-v", type=matching(r"\w+(,\w+)*"))
    parser.add_argument("-o", required=True)
    for flag, values in (("-j", ["oe"]), ("-r", ["y", "n"]), ("-S", ["/bin/bash"]), ("-W", ["block=true"])):
        parser.add_argument(flag, choices=values)
    return parser.parse_args(arguments)


def qsub(*arguments):
    script = os.path.abspath(arguments[-1])
    with open(script) as file:
        options = parse([*directives(file.read()), *arguments[:-1]])
    resources = dict(resource.split("=", 1) for resource in options.l)
    chunks, *pairs = resources.get("select", "1").split(":")
    ranks = int(dict(pair.split("=") for pair in pairs).get("mpiprocs", 1))
    hosts = HOSTS[: int(chunks)] if "place" in resources else HOSTS[:1] * int(chunks)
    names = options.v.split(",") if options.v else []
    if not all(name in os.environ for name in names):
        sys.exit("qsub: cannot send environment with the job")

    number = os.getpid()
    print(f"{number}{'[]' * bool(options.J)}.stand-in", flush=True)
    first, last, step = map(int, re.findall(r"\d+", (options.J or "0-0").partition("%")[0] + ":1")[:3])
    statuses = []
    for index in range(first, last + 1, step):
        variables = {
            **{name: os.environ[name] for name in names},
            "HOME": USER.pw_dir,
            "USER": USER.pw_name,
            "PATH": "/usr/bin:/bin",
            "OMP_NUM_THREADS": "1",
            "PBS_O_WORKDIR": os.getcwd(),
            "PBS_JOBID": f"{number}[{index}].stand-in" if options.J else f"{number}.stand-in",
            **({"PBS_ARRAY_INDEX": str(index)} if options.J else {}),
        }
        log = options.o.replace("^array_index^", str(index))
        statuses.append(run(number, script, [host for host in hosts for _ in range(ranks)], variables, log))
    sys.exit(max(statuses))


def run(number, script, hosts, variables, log):
    folder = f"{SPOOL}/{number}"
    os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as temporary, open(log, "a") as output:
        variables |= {"PBS_NODEFILE": f"{folder}/nodes", "TMPDIR": temporary}
        with open(f"{folder}/nodes", "w") as file:
            file.writelines(f"{host}\n" for host in hosts)
        with open(f"{folder}/job", "w") as file:
            json.dump({"variables": variables, "log": os.path.abspath(log)}, file)
        status = spawn(folder, hosts[0], ["/bin/bash", "-lc", '"$0"; exit', script], variables, output)
        kill_delay = time.monotonic() + 10 * os.path.exists(f"{folder}/deleted")
        while signal_job(folder, 0) and time.monotonic() < kill_delay:
            time.sleep(0.1)
        signal_job(folder, signal.SIGKILL)
    return status


def spawn(folder, host, command, variables, output):
    process = subprocess.Popen(
        command,
        env=variables,
        cwd=USER.pw_dir,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
        preexec_fn=lambda: [
            signal.signal(number, signal.SIG_DFL) for number in (signal.SIGTERM, signal.SIGUSR1)
        ],
    )
    with open(f"{folder}/sessions", "a") as file:
        print(process.pid, host, file=file)
    status = process.wait()
    return status if status >= 0 else 256 - status


def signal_job(folder, number, hosts=HOSTS):
    with open(f"{folder}/sessions") as file:
        sessions = [int(pid) for pid, host in map(str.split, file) if host in hosts]
    reached = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(ProcessLookupError):
            if os.getsid(int(pid)) in sessions:
                os.kill(int(pid), number)
                reached.append(pid)
    return reached


def qdel(job):
    folder = f"{SPOOL}/{re.match(r'[0-9]+', job)[0]}"
    open(f"{folder}/deleted", "w").close()
    signal_job(folder, signal.SIGTERM, HOSTS[:1])  # the other hosts only ever get SIGKILL


def pbs_tmrsh(host, *command):
    folder = os.path.dirname(os.environ["PBS_NODEFILE"])
    if os.path.exists(f"{folder}/deleted"):
        sys.exit("pbs_tmrsh: task not started")
    with open(f"{folder}/nodes") as file:
        if host not in file.read().split():
            sys.exit(f'pbs_tmrsh: host "{host}" is not a node in the job')
    with open(f"{folder}/job") as file:
        job = json.load(file)
    with open(job["log"], "a") as output:
        sys.exit(spawn(folder, host, command, job["variables"], output) % 256)


if __name__ == "__main__":
    {"qsub": qsub, "qdel": qdel, "pbs_tmrsh": pbs_tmrsh}[sys.argv[1]](*sys.argv[2:])
