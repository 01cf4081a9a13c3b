"""The CPUs and memory that a job asks Slurm for."""

import re
import subprocess

import pytest

import ngcflow
from ngcflow.processes import user_name
from tests.helpers import IMAGE, faults, needs_bash, render, run, write
from tests.jobs.conftest import submitted
from tests.site.samples import slurm_partition

pytestmark = needs_bash
SLURM = {"scheduler": "slurm"}
SAYS = {"cpus_per_gpu": 14, "memory_per_gpu": "100G"}
ACCOUNTING = {"AccountingStorageType": "accounting_storage/slurmdbd"}


def node(gres="gpu:h100:8", partitions="gpu", **fields):
    usual = {
        "CPUTot": 128,
        "RealMemory": 1024 * 1024,
        "Sockets": 2,
        "CoresPerSocket": 32,
        "ThreadsPerCore": 2,
    }
    fields = {"NodeName": "n", "Gres": gres, "Partitions": partitions, **usual, **fields}
    return " ".join(f"{name}={value}" for name, value in fields.items()) + "\n"


@pytest.fixture
def cluster(tools):
    def has(nodes=None, partition=None, config=None):
        config = {
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_CORE_MEMORY",
            **(config or {}),
        }
        partitions = slurm_partition("gpu", Default="YES", **(partition or {})) + slurm_partition("other")
        tools.answer("scontrol", "*config", "".join(f"{name} = {value}\n" for name, value in config.items()))
        tools.answer("scontrol", "*nodes", nodes or node())
        tools.answer("scontrol", "*partitions", partitions)

    tools.answer("sbatch", "*", "41\n")
    for name in ("sacctmgr", "sshare", "srun"):
        tools.answer(name, "*")
    has()
    return has


def asked(text):
    return " ".join(re.findall(r"#SBATCH --(cpus-per-task=.*|mem=.*)", text)).replace("cpus-per-task", "c")


def options(*words):
    return {"slurm": {"options": list(words)}}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"gpus": 2}, "c=28 mem=200G"),
        ({"gpus": 2, "nodes": 4}, "c=28 mem=200G"),
        ({"gpus": 0}, ""),
        ({"gpus": 2, "tasks": 3}, "c=9 mem=200G"),
        ({"gpus": 1, "tasks": 20}, "mem=100G"),
        ({"gpus": "mig-3g.40gb:1"}, "c=6 mem=43885M"),
        ({"gpus": 1, "cpus": 4}, "c=4 mem=100G"),
        ({"gpus": 1, "memory": "1G"}, "c=14 mem=1G"),
        ({"gpus": 1, "slurm": {"partition": "small"}}, "c=2"),
        ({"gpus": 1, **options("--exclusive")}, ""),
        ({"gpus": 1, **options("--exclusive=user", "--exclude=n1", "--mem-bind=local")}, "c=14 mem=100G"),
        ({"gpus": 1, **options("--cpus-per-gpu=3")}, "mem=100G"),
        ({"gpus": 1, "slurm": {"srun_options": "--hint=nomultithread"}}, "mem=100G"),
        ({"gpus": 1, **options("-c", "3")}, "mem=100G"),
        ({"gpus": 1, **options("--mem-per-gpu", "3G")}, "c=14"),
    ],
)
def test_what_the_site_says_is_rendered(fields, expected):
    site = {**SAYS, "partitions": {"small": {"cpus_per_gpu": 2, "memory_per_gpu": "none"}}}
    artifact = ngcflow.render_workload({"image": IMAGE, "command": "x", **fields}, site, target="pyxis")
    assert asked(artifact.text) == expected
    assert "share of a node" not in str(artifact.notes)


@pytest.mark.parametrize("target", ["pyxis", "pbs", "k8s"])
def test_render_says_that_it_cannot_ask(target):
    def notes(*flags):
        return run("render", "--image", IMAGE, "--target", target, *flags, "--", "x").stderr

    assert "requests no CPUs or memory, because render cannot ask" in notes()
    assert "requests no memory," in notes("--set", "cpus=4")
    assert notes("--gpus", "0") == notes("--set", "cpus=4", "--set", "memory=1G") == ""


@pytest.mark.parametrize("site", [{"cpus_per_gpu": 0}, {"cpus_per_gpu": "many"}, {"memory_per_gpu": 64}])
def test_a_share_that_is_no_amount(site):
    assert faults("pyxis", site)[0].field in site


MIXED = (
    node() + node("gpu:v100:4", CPUTot=24, CoresPerSocket=6, RealMemory=100 * 1024) + node("(null)", CPUTot=2)
)
SLICED = node("gpu:h100:1,gpu:1g.10gb:7", CPUTot=28, ThreadsPerCore=1, RealMemory=14 * 1024)


@pytest.mark.parametrize(
    ("state", "fields", "expected"),
    [
        ({}, {"gpus": 2}, "c=32 mem=256G"),
        ({"nodes": MIXED}, {"gpus": 1}, "c=6 mem=25G"),
        ({"nodes": MIXED}, {"gpus": "h100:1"}, "c=16 mem=128G"),
        ({"nodes": MIXED}, {"gpus": 8}, "c=128 mem=1024G"),
        ({"nodes": SLICED}, {"gpus": "h100:1"}, "c=14 mem=7G"),
        ({"nodes": SLICED}, {"gpus": "mig-1g.10gb:1"}, "c=2 mem=1G"),
        ({"nodes": SLICED}, {"gpus": 8}, "c=24 mem=14G"),
        ({"nodes": node(CPUEfctv=124, MemSpecLimit=8192)}, {"gpus": 1}, "c=14 mem=127G"),
        ({"nodes": node(CoreSpecCount=2)}, {"gpus": 1}, "c=14 mem=128G"),
        ({"nodes": node(CPUTot=60, CoresPerSocket=30)}, {"gpus": 1}, "c=7 mem=128G"),
        ({"nodes": node(CPUTot=4, ThreadsPerCore=1)}, {"gpus": 8}, "c=4 mem=1024G"),
        ({"nodes": node() + node(partitions="other", CPUTot=16)}, options("-p", "gpu,other"), "c=2 mem=128G"),
        ({}, options("--hint=nomultithread"), "c=8 mem=128G"),
        ({}, options("--mem-per-cpu=32G"), "c=4"),
        ({"partition": {"MaxCPUsPerNode": 32}}, {}, "c=4 mem=128G"),
        ({"partition": {"MaxMemPerNode": 200 * 1024}}, {"gpus": 4}, "c=64 mem=200G"),
        ({"config": {"MaxMemPerCPU": 1024}}, {}, "c=16 mem=16G"),
        ({"config": {"MaxMemPerCPU": 1024}}, {"cpus": 2}, "c=2 mem=2G"),
        ({"partition": {"JobDefaults": "DefCpuPerGPU=4"}}, {}, "mem=128G"),
        ({"config": {"JobDefaults": "DefMemPerGPU=4000"}}, {}, "c=16"),
        ({"partition": {"DefMemPerCPU": 16384}}, {}, "c=8"),
        ({"config": {"DefMemPerCPU": 100}}, {}, "c=16 mem=128G"),
        ({"config": {"DefMemPerCPU": 4096}}, {"cpus": 64}, "c=64"),
        ({"config": {"DefMemPerNode": 500000}}, {}, "c=16"),
        ({"config": {"SelectTypeParameters": "CR_CORE"}}, {}, "c=16"),
        ({"config": {"SelectType": "select/linear"}}, {}, ""),
        ({"partition": {"OverSubscribe": "EXCLUSIVE"}}, {}, ""),
    ],
)
def test_what_run_takes_from_the_scheduler(cluster, state, fields, expected):
    cluster(**state)
    job = submitted(SLURM, **fields)
    assert (asked(job.text), "share of a node" in job.notes) == (expected, False)


def test_sbatchs_variables_count_as_its_options_do(cluster, monkeypatch):
    monkeypatch.setenv("SBATCH_MEM_PER_GPU", "1G")
    assert asked(submitted(SLURM).text) == "c=16"


def test_slurm_is_not_asked_for_what_the_site_says(cluster, tools):
    assert asked(submitted(SLURM | SAYS).text) == "c=14 mem=100G"
    assert [call.split()[0] for call in tools.calls] == ["sbatch", "sbatch"]
    assert asked(submitted(SLURM | {"cpus_per_gpu": "none"}).text) == "mem=128G"


@pytest.mark.parametrize(
    ("refused", "expected"),
    [(["--mem="], "c=16"), (["--cpus-per"], "mem=128G"), (["--mem=", "--cpus-per"], "")],
)
def test_what_the_sites_filter_refuses_is_left_out(cluster, tools, refused, expected):
    for flag in refused:
        tools.answer("sbatch", "*", code=1, errors="not here", given=f"*#SBATCH {flag}*")
    job = submitted(SLURM)
    assert (asked(job.text), "is refused: not here" in job.notes) == (expected, True)
    assert sum("--parsable" in call for call in tools.calls) == 1
    with pytest.raises(ngcflow.ServiceError, match="not here"):
        submitted(SLURM | SAYS)


def test_the_sites_cpus_give_way_to_an_option_with_which_they_no_longer_fit(cluster, tools):
    site = {**SLURM, "slurm": {"partition": "gpu"}, "partitions": {"gpu": SAYS}}
    tools.answer("sbatch", "*", code=1, errors="too many", given="*--cpus-per-task=112*")
    job = submitted(site, gpus=8, **options("--hint=nomultithread"))
    assert (asked(job.text), job.notes) == ("c=64 mem=800G", "")


def test_a_filter_that_chooses_the_partition_or_gives_cpus_itself(cluster, tools):
    cluster(node() + node(partitions="other", CPUTot=32))
    verdict = (
        "sbatch: Job 1 to start at 2026-01-01T00:00:00 using {} processors on nodes n in partition other"
    )
    tools.answer("sbatch", "--test-only", errors=verdict.format(2))
    assert asked(submitted(SLURM).text) == "c=4 mem=128G"
    tools.answer("sbatch", "--test-only", errors=verdict.format(6))
    assert asked(submitted(SLURM).text) == "mem=128G"


@pytest.mark.parametrize(
    ("qos", "of_the_department", "expected"),
    [
        ("normal||||cpu=32,mem=64G||", "", "c=16 mem=32G"),
        ("normal|cpu=32|||||", "", "c=32 mem=512G"),
        ("normal|||||cpu=64,gres/gpu=16|", "", "c=16 mem=512G"),
        ("normal||cpu=960||||", "", "c=8 mem=512G"),
        ("other||||cpu=2||", "cpu=48", "c=24 mem=512G"),
    ],
)
def test_limits_that_would_hold_the_job_for_ever(cluster, tools, qos, of_the_department, expected):
    cluster(config=ACCOUNTING)
    tools.answer("sacctmgr", "*show qos*", f"{qos}\n")
    tools.answer("sacctmgr", "*associations user=*", "vision||normal||||\n")
    rows = f"dept||||{of_the_department}|\nvision|{user_name()}||||\nvision|somebody||||cpu=1\n"
    tools.answer("sacctmgr", "*associations cluster=*", rows)
    assert asked(submitted(SLURM, gpus=4, nodes=2, time="1h").text) == expected


def test_hidden_nodes_are_measured_by_the_partitions_totals_and_by_trials(cluster, tools):
    cluster(partition={"TotalNodes": 2, "TRES": "cpu=96,mem=600G,node=2"})
    tools.answer("scontrol", "*nodes", code=1, errors="slurm_load_node error: Access/permission denied")
    assert asked(submitted(SLURM | {"gpus_per_node": 4}).text) == "c=12 mem=75G"
    tools.answer("sbatch", "*gres*", code=1, errors="Requested node configuration is not available")
    for count in range(1, 7):
        tools.answer("sbatch", f"*gpu:{count}")
    assert asked(submitted(SLURM).text) == "c=8 mem=50G"
    tools.answer("scontrol", "*partitions", code=1, errors="Access/permission denied")
    job = submitted(SLURM)
    assert (asked(job.text), "permission denied" in job.notes) == ("", True)


def test_the_record_gives_the_same_job_again_and_a_changed_one_its_own_share(cluster):
    first = submitted(SLURM, gpus=2)
    inputs = [first.folder / "workload.json", "--site", first.folder / "site.json", "--id", first.folder.name]
    rendered = run("render", *inputs)
    assert (rendered.stdout, "share of a node" in rendered.stderr) == (first.text, False)
    cluster(node(CPUTot=32))

    def repeated(*flags):
        job_id = run("run", "--repeat", first.folder.name, "--detach", *flags).stdout.strip()
        return asked((first.folder.parent / job_id / "job.sbatch").read_text())

    assert (repeated(), repeated("--gpus", "1")) == ("c=32 mem=256G", "c=4 mem=128G")


def test_detect_writes_only_what_suits_every_job(cluster, tools):
    def detected():
        return ngcflow.detect_site(target="slurm-apptainer").settings["partitions"]["gpu"]

    cluster(MIXED)
    assert detected() == {"gpus_per_node": 8, "cpus_per_gpu": 6, "memory_per_gpu": "25G"}
    cluster(partition={"MaxMemPerNode": 200 * 1024})
    assert detected().keys() & SAYS.keys() == {"cpus_per_gpu"}
    cluster(config=ACCOUNTING)
    tools.answer("sacctmgr", "*associations user=*", "vision||normal,debug||||\n")
    tools.answer("sacctmgr", "*show qos*", "debug|||||cpu=8,gres/gpu=2|\n")
    assert detected().keys() & SAYS.keys() == {"memory_per_gpu"}
    cluster(SLICED)
    assert not detected().keys() & SAYS.keys()
    cluster()
    tools.answer("sbatch", "*--cpus-per-task=128*", code=1)
    assert not detected().keys() & SAYS.keys()


def test_a_missing_or_silent_sbatch_is_no_refusal(tools, monkeypatch):
    tools.add(
        "sbatch", code=1, errors="allocation failure: Unable to contact slurm controller (connect failure)"
    )
    with pytest.raises(ngcflow.Unreachable, match="Slurm does not answer"):
        submitted(SLURM)
    monkeypatch.setenv("PATH", str(write("empty/x", "").parent))
    result = run("run", "--image", IMAGE, "--target", "pyxis", "--offline", "--", "true")
    assert (result.exit_code, "sbatch is not on the PATH." in result.stderr) == (125, True)
    assert not re.search("would not take|refused", result.stderr)


@pytest.mark.parametrize(
    ("plugins", "expected"), [("pmix cray_shasta pmi2", "pmix"), ("cray_shasta pmi2", "pmi2")]
)
def test_a_script_takes_the_mpi_plugin_that_slurm_has(tools, monkeypatch, plugins, expected):
    tools.answer("srun", "*")
    tools.answer("srun", "--mpi=list", errors=plugins)
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    script = write("job.sh", render("pyxis", image="x.sqsh", mpi=True).text)
    subprocess.run(["bash", script], stdin=subprocess.DEVNULL, check=True)
    assert f" --mpi={expected} " in " ".join(tools.calls)
