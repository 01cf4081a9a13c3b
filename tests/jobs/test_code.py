"""Frozen code on the target host, where a job is a few lines of bash."""

import json
import os
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest
import yaml

import ngcflow
from ngcflow.jobs import records
from ngcflow.jobs.code import freezing, listing
from ngcflow.jobs.states import Copy, JobReport
from tests.helpers import (
    IMAGE,
    needs_bash,
    needs_shellcheck,
    objects,
    render,
    run,
    run_json,
    run_process,
    write,
)

pytestmark = [needs_bash, pytest.mark.skipif(not shutil.which("git"), reason="needs git")]
WAIT = "until [[ -e $OUTSIDE/go ]]; do sleep 0.05; done; "


def git(*arguments, folder="src"):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "protocol.file.allow=always"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True).strip()


def repository(files, folder="src"):
    for name, text in files.items():
        write(Path(folder, name), text)
    git("init", "--quiet", folder=folder)
    git("add", ".", folder=folder)
    git("commit", "--quiet", "-m", "First", folder=folder)
    return git("rev-parse", "HEAD", folder=folder)


def workload(command="true", **fields):
    defaults = {"image": IMAGE, "gpus": 0, "code": "src", "env": {"OUTSIDE": os.getcwd()}}
    return write("w.yaml", yaml.safe_dump({**defaults, "command": command, **fields}))


def start(command="true", **fields):
    return ngcflow.start_workload(workload(command, **fields), target="host")


def log_of(job):
    job = ngcflow.wait_job(job, timeout=60)
    log = run("logs", job.id).stdout
    assert job.state == "succeeded", log
    return log


def again(*flags):
    result = run("run", "--detach", *flags)
    assert result.exit_code == 0, result.stderr
    return result.stdout.strip()


def code_of(job):
    return run_json("status", getattr(job, "id", job))["jobs"][0]["code"]


def files_in(folder):
    found = [path for path in Path(folder).rglob("*") if path.is_symlink() or not path.is_dir()]
    return sorted(str(path.relative_to(folder)) for path in found if ".git" not in path.parts)


def frozen_files(**fields):
    job = start(**fields)
    log_of(job)
    return files_in(code_of(job)["snapshot"])


def snapshots():
    return sorted(path.name for path in Path("state/ngcflow/code/snapshots").iterdir() if path.is_dir())


def test_a_job_and_its_repeat_run_the_code_that_was_submitted():
    commit = repository({"version": "committed", "gone": ""})
    write("src/version", "A")
    write("src/untracked", "new")
    os.unlink("src/gone")
    job = start(WAIT + "cat version untracked; ls; git rev-parse HEAD")
    write("src/version", "B")
    git("commit", "--quiet", "-am", "Second")
    write("go", "")
    expected = f"Anewuntracked\nversion\n{commit}\n"
    assert log_of(job) == expected
    assert (code_of(job)["commit"], code_of(job)["dirty"]) == (commit, True)
    assert git("status", "--porcelain") == "?? untracked"

    assert log_of(again("--repeat", job.id)) == expected
    assert log_of(again("--repeat", job.id, "--set", "frozen=")).startswith("B")
    shutil.rmtree("src")
    assert log_of(again("--repeat", job.id, "--", "cat", "version")) == "A"


def test_live_runs_the_folder_itself_and_its_repeat_says_so():
    write("src/version", "A")
    job = start(WAIT + "cat version; touch made", live=True)
    write("src/version", "B")
    write("go", "")
    assert log_of(job) == "B"
    assert files_in("src") == ["made", "version"]
    assert code_of(job)["path"] == os.path.abspath("src")
    assert "as it is now" in run("run", "--repeat", job.id).stderr


@pytest.mark.parametrize("has_git", [True, False])
def test_what_is_ignored_is_not_copied_and_stays_live(has_git):
    files = {".gitignore": "data/\n*.so\nweights/*\n!.gitkeep\n", "pkg/a.py": "", "weights/.gitkeep": ""}
    for name, text in files.items():
        write(f"src/{name}", text)
    if has_git:
        repository({})
    for name in ("data/x", "pkg/b c.so", "weights/w", "pkg/__pycache__/a.pyc"):
        write(f"src/{name}", "old")
    job = start(WAIT + "cat data/x 'pkg/b c.so' weights/w; touch data/made weights/made")
    for name in ("data/x", "pkg/b c.so", "weights/w"):
        write(f"src/{name}", "new")
    write("go", "")
    assert log_of(job) == "newnewnew"
    code = code_of(job)
    assert files_in(code["snapshot"]) == [".gitignore", "pkg/a.py"]
    assert code["dirty"] is (False if has_git else None)
    assert Path("src/data/made").exists()
    assert Path("src/weights/made").exists()
    assert os.listdir("src/.ngcflow/jobs") == [".gitignore"]


def test_git_decides_for_submodules_nested_repositories_and_committed_files():
    repository({"lib.py": "", ".gitignore": "*.o\n"}, "library")
    repository({".gitignore": "*.cfg\n", "a.cfg": ""})
    write("src/kept.cfg", "")
    git("add", "--force", "kept.cfg")
    git("submodule", "--quiet", "add", os.path.abspath("library"), "module")
    git("commit", "--quiet", "-m", "Second")
    write("src/module/lib.o", "")
    clean = start("ls module/lib.o")
    log_of(clean)
    assert code_of(clean)["dirty"] is False

    repository({"n.py": "", ".gitignore": "*.tmp\n", "n.tmp": ""}, "src/nested")
    write("src/fresh/deep/b.cfg", "")
    write("src/fresh/deep/b.py", "")
    frozen = [name for name in frozen_files() if not name.endswith((".gitignore", ".gitmodules"))]
    assert frozen == ["fresh/deep/b.py", "kept.cfg", "module/lib.py", "nested/n.py"]


def test_a_folder_below_the_top_and_one_that_is_ignored_whole():
    commit = repository({".gitignore": "*.bin\nbuild/\n", "app/a.py": "", "app/a.bin": "", "build/b.py": ""})
    write("src/elsewhere.py", "")
    assert frozen_files(code="src/app") == ["a.py"]
    assert (code_of("last")["commit"], code_of("last")["dirty"]) == (commit, False)
    assert frozen_files(code="src/build") == ["b.py"]


def test_without_an_answer_from_git_the_ignore_files_count(tools):
    repository({".gitignore": "*.bin\n", "a.py": "", "a.bin": ""})
    tools.add("git", code=128, errors="fatal: detected dubious ownership\nTo add an exception, call: ...")
    result = run("run", workload(), "--target", "host")
    assert "dubious ownership" in result.stderr
    assert files_in(code_of("last")["snapshot"]) == [".gitignore", "a.py"]


def test_modes_times_links_and_odd_names_are_kept():
    odd = os.fsdecode(b"a\n$(x) \xff'")
    repository({"run.sh": "#!/bin/sh\necho ran", odd: "odd", ".gitignore": "*.log"})
    write(f"src/{odd}.log", "live")
    write("shared/data", "outside")
    os.chmod("src/run.sh", 0o750)
    os.utime("src/run.sh", (1e9, 1e9))
    os.symlink("run.sh", "src/link")
    os.symlink("../shared", "src/shared")
    os.mkfifo("src/pipe")
    os.mkdir("src/empty", 0o555)
    log = log_of(start("./link; stat -c '%a %Y' run.sh; cat a* shared/data; test -d empty -a -p pipe"))
    assert log == "ran\n750 1000000000\noddliveoutside"
    assert os.listdir("src/.ngcflow/jobs") == [".gitignore"]


def test_outputs_and_results_are_not_code():
    repository({"a.py": ""})
    write("src/other/run-1/job.log", "")
    write("src/other/run-1/checkpoint", "")
    write("src/w.bench.json", "")
    # The job's folder is there before its command starts. Its log is made by a tee that may be slower.
    command = 'test -d "runs/$NGCFLOW_JOB_ID" -a -e other/run-1/job.log -a -e w.bench.json; touch ~/file'
    for _ in range(2):
        assert frozen_files(command=command, output="src/runs/{id}", home="src/home") == ["a.py"]
    assert code_of("last")["dirty"] is False


def test_what_a_program_writes_is_kept_and_reaches_no_other_code():
    repository({"a.py": "A", "b.py": "B", "pkg/c.py": "C"})
    command = "printf X 1<>a.py; mkdir -p out/empty pkg/__pycache__; touch out/model pkg/__pycache__/c.pyc"
    result = run("run", workload(command + "; git status --short"), "--target", "host")
    folder = code_of("last")["path"]
    assert folder in result.stderr
    assert folder in run("status", "last").stdout
    assert log_of(start("cat a.py; ls")) == "Aa.py\nb.py\npkg\n"
    assert Path("src/a.py").read_text() == "A"

    assert run("cache", "prune", "--unused-for", "0").exit_code == 0
    assert snapshots() == []
    assert sorted(os.listdir(folder)) == ["a.py", "out"]
    assert files_in(folder) == ["a.py", "out/model"]
    assert Path(folder, "out/empty").is_dir()


def test_each_copy_has_its_own_folder_and_a_failed_one_goes_on_in_it():
    write("src/version", "A")
    command = 'echo "$NGCFLOW_INDEX$(<version)" >>steps; [[ $NGCFLOW_INDEX != 1 || -e $OUTSIDE/go ]]'
    job = ngcflow.wait_job(start(command, array="0-2"), timeout=60)
    write("src/version", "B")
    write("go", "")
    log_of(again("--repeat", job.id, "--failed"))
    folder = Path(code_of(job)["path"])
    assert files_in(folder) == ["0/steps", "1/steps", "2/steps"]
    assert [(folder / name).read_text() for name in files_in(folder)] == ["0A\n", "1A\n1A\n", "2A\n"]


def test_a_resumed_job_may_take_new_code_to_its_checkpoint():
    write("src/version", "A")
    job = start("cat version >>steps; grep -q B version", output="out")
    ngcflow.wait_job(job, timeout=60)
    write("src/version", "B")
    log_of(again("--resume", job.id, "--set", "frozen="))
    assert Path(code_of(job)["path"], "steps").read_text() == "AB"


def test_unchanged_files_are_shared_and_an_edit_that_keeps_its_time_is_seen():
    write("src/same", "same")
    edited = write("src/edited", "A")
    before = edited.stat()
    first = start("cat edited")
    edited.write_text("B")
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    second = start("cat edited")
    assert (log_of(first), log_of(second)) == ("A", "B")
    one, other = (Path(code_of(job)["snapshot"]) for job in (first, second))
    assert (one / "same").samefile(other / "same")
    assert not (one / "same").samefile("src/same")


def test_launches_at_once_share_one_snapshot():
    for number in range(50):
        write(f"src/{number}", "")
    file = workload("ls | wc -l")
    with ThreadPoolExecutor(6) as pool:
        jobs = list(pool.map(lambda _: ngcflow.start_workload(file, target="host"), range(6)))
    assert {log_of(job) for job in jobs} == {"50\n"}
    assert len(snapshots()) == 1


def test_a_huge_folder_is_refused_before_any_copying(monkeypatch):
    write("src/a.py", "")
    os.truncate(write("src/project/data/all.tar", ""), 3_000_000_000)
    result = run("run", workload(), "--target", "host")
    assert result.exit_code == 125
    for words in ("w.yaml:1", "project/data/all.tar (3.0 GB)", ".gitignore", "mounts", "--live"):
        assert words in result.stderr
    assert not Path("state/ngcflow/code").exists()

    os.unlink("src/project/data/all.tar")
    monkeypatch.setattr(listing, "MAX_FILES", 10)
    for number in range(20):
        write(f"src/images/{number}", "")
    assert "images/ (at least" in run("run", "w.yaml", "--target", "host").stderr


def test_prune_keeps_what_a_job_needs_and_a_repeat_never_takes_other_code():
    write("src/version", "A")
    ended = start()
    log_of(ended)
    write("src/version", "B")
    waiting = start(WAIT + "cat version")
    assert run_json("cache", "prune")["code"] == []
    unused = [{"path": code_of(ended)["snapshot"], "size": 1}]
    assert run_json("cache", "prune", "--unused-for", "0", "--dry-run")["code"] == unused
    assert run_json("cache", "prune", "--unused-for", "0")["code"] == unused
    write("go", "")
    assert log_of(waiting) == "B"
    result = run("run", "--repeat", ended.id)
    assert result.exit_code == 125
    assert "has been removed" in result.stderr


def test_a_benchmark_keeps_its_code_when_it_is_resumed():
    write("src/version", "A")
    command = (
        'cat version >>"$OUTSIDE/ran"; echo B >"$OUTSIDE/src/version"; [[ $N == 1 || -e $OUTSIDE/go ]]; '
        'for n in 1 2 3 4; do echo "global_step: $n images_per_sec: 100.0"; done'
    )
    flags = ["bench", "run", workload(command), "--target", "host", "--sweep", "N=1,2", "-o", "src/r.json"]
    assert run(*flags).exit_code == 1
    write("go", "")
    result = run(*flags, "--retry-failed")
    assert result.exit_code == 0, result.stderr
    assert "has changed since this sweep began" in result.stderr
    assert Path("ran").read_text() == "AAA"
    assert files_in(code_of("last")["snapshot"]) == ["version"]


def test_run_submits_what_render_prints_for_the_record():
    repository({"a.py": "", ".gitignore": "data\n", "data/x": ""})
    job = start()
    log_of(job)
    record = records.load(job.id)
    rendered = run("render", record.path("workload.json"), "--site", record.path("site.json"), "--id", job.id)
    assert rendered.stdout == record.read(record.artifact)
    assert json.loads(record.read("workload.json"))["frozen"]["dirty"] is False


def test_a_folder_that_only_the_nodes_see_is_mounted_with_a_note(tools):
    tools.add("sbatch", "7\n")
    write("site.yaml", "{scheduler: slurm, runtime: host}")
    result = run("run", workload(code="/on/nodes"), "--site", "site.yaml", "--force", "--detach")
    assert "so it is not frozen" in result.stderr
    assert "frozen" not in records.load(result.stdout.strip()).workload()


def test_a_full_disk_submits_nothing_and_leaves_no_part_of_a_snapshot():
    os.truncate(write("src/large", ""), 5_000_000)

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    done = run_process("-m", "ngcflow", "run", workload(), "--target", "host", preexec_fn=limit_files)
    assert (done.returncode, b"Make room" in done.stderr) == (125, True)
    assert [name for name in files_in("state") if not name.endswith(".lock")] == []


FROZEN = {"code": "/p", "snapshot": "/s", "jobs": "/p/.ngcflow/jobs", "mounts": ["data"], "links": "/l"}


@needs_shellcheck
@pytest.mark.parametrize("target", ["docker", "pyxis"])
def test_the_script_passes_shellcheck(target):
    text = render(target, job_id="j", code="/p", frozen=FROZEN, array="0-1").text
    done = subprocess.run(["shellcheck", "-"], input=text, capture_output=True, text=True)
    assert done.stdout == ""


def test_a_pod_mounts_the_jobs_own_folder_and_the_live_parts_from_the_claim():
    site = {"kubernetes": {"volumes": {"/": {"pvc": "all"}}}}
    job = objects("k8s", site, "j", code="/p", frozen=FROZEN)["Job"]
    mounts = job["spec"]["template"]["spec"]["containers"][0]["volumeMounts"]
    found = {mount["mountPath"]: mount.get("subPath") for mount in mounts if "code" in mount["mountPath"]}
    assert found == {"/code": "p/.ngcflow/jobs/j/code", "/code/data": "p/data", "/code.live": "p"}


def test_tidying_keeps_a_new_mode_a_copy_of_live_data_and_files_beside_the_code():
    write("src/run.sh", "")
    write("data/deep/file", "")
    os.symlink(os.path.abspath("data"), "src/data")
    job = start('chmod +x run.sh; rm data; cp -a "$OUTSIDE/data" .; touch ../a.ready; mkdir ../a.part-1')
    log_of(job)
    folder = Path(code_of(job)["path"])
    assert files_in(folder) == ["data/deep/file", "run.sh"]
    assert sorted(os.listdir(folder.parent)) == ["a.part-1", "a.ready", "code"]


def test_a_process_that_outlives_its_job_keeps_its_code_and_its_writes():
    write("src/version", "A")
    os.mkfifo("done")
    job = start(f'({WAIT}cat version >late || true; echo >"$OUTSIDE/done") &>/dev/null &')
    try:
        log_of(job)
        assert run_json("cache", "prune", "--unused-for", "0", "--dry-run")["code"] == []
        assert run_json("cache", "prune", "--unused-for", "0")["code"] == []
    finally:
        write("go", "")
        Path("done").read_text()
    assert Path(code_of(job)["path"], "late").read_text() == "A"


@pytest.mark.parametrize("state", ["cancelled", "timeout"])
def test_a_job_that_the_cluster_has_stopped_is_left_time_for_a_checkpoint(tools, state):
    tools.add("sbatch", "7\n")
    write("src/version", "A")
    write("site.yaml", "{scheduler: slurm, runtime: host}")
    job = again(workload(), "--site", "site.yaml")
    folder = Path("src/.ngcflow/jobs", job, "code")
    shutil.copytree(code_of(job)["snapshot"], folder)
    report = JobReport({None: Copy(state)})
    with mock.patch.object(type(records.load(job).control), "status", return_value={job: report}):
        assert run_json("status", job)["jobs"][0]["state"] == state
    assert records.load(job).outcome
    assert files_in(folder) == ["version"]


def test_old_code_that_a_program_has_only_touched_does_not_hide_the_new():
    for name in ("touched", "executable", "edited"):
        write(f"src/{name}", "A")
    command = "cat touched executable edited; touch -d yesterday touched; chmod +x executable; "
    job = start(command + "printf X >edited; grep -q B touched", output="out")
    ngcflow.wait_job(job, timeout=60)
    for name in ("touched", "executable", "edited"):
        write(f"src/{name}", "B")
    result = run("run", "--resume", job.id, "--set", "frozen=")
    assert log_of(records.find("last")[0].id) == "BBX"
    assert "not your new versions: edited." in result.stderr


def test_a_file_that_was_away_during_one_snapshot_is_in_the_next(monkeypatch):
    write("src/pkg/a.py", "")
    take_snapshot = freezing.take_snapshot

    def while_it_is_away(listed):
        os.rename("src/pkg", "away")
        snapshot = take_snapshot(listed)
        os.rename("away", "src/pkg")
        return snapshot

    monkeypatch.setattr("ngcflow.jobs.code.snapshots._SETTLED_NS", 0)
    with mock.patch.object(freezing, "take_snapshot", while_it_is_away):
        frozen_files()
    assert frozen_files() == ["pkg/a.py"]


@pytest.mark.parametrize(
    ("ignored", "output", "said"),
    [
        ("", "src/experiment", "experiment/train.py is not frozen"),
        ("", "src", "is also the output"),
        ("*\n!*/\n", "out", "every file"),
    ],
)
def test_a_note_says_when_code_and_data_are_not_told_apart(ignored, output, said):
    repository({"experiment/train.py": ""})
    if ignored:
        git("rm", "--quiet", "--cached", "-r", ".")
        write("src/.git/info/exclude", ignored)
    assert said in run("run", workload(output=output), "--target", "host").stderr


def test_the_log_in_an_output_that_is_the_code_folder_is_not_code():
    repository({"a.py": ""})
    assert frozen_files(output="src") == frozen_files(output="src") == ["a.py"]
    assert code_of("last")["dirty"] is False


def test_copies_in_the_state_folder_are_private():
    write("src/.env", "")
    write("src/.ngcflow", "")  # For root too, there is then no place beside the code.
    log_of(start())
    assert Path("state/ngcflow/code/jobs").stat().st_mode & 0o077 == 0


def test_a_large_committed_file_is_refused_with_a_way_out_that_works(monkeypatch):
    repository({"model.bin": "large"})
    monkeypatch.setattr("ngcflow.jobs.code.limits.MAX_BYTES", 1)
    assert "git rm --cached" in run("run", workload(), "--target", "host").stderr
