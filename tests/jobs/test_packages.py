"""The field pip, on target host, where a venv stands in for the image."""

import base64
import functools
import http.server
import importlib.util
import json
import os
import subprocess
import sys
import threading
import venv
import zipfile
from pathlib import Path

import pytest
import yaml

import ngcflow
from ngcflow.jobs import records
from tests.helpers import ROOT, faults, needs_bash, objects, render, run_process, write
from tests.wheels import wheel

pytestmark = needs_bash
SHOW = "python -c 'import extra; print(\"extra\", extra.VERSION)'"


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """It has a torch, a torchrun that names its own Python, and an ordinary package."""
    folder = tmp_path_factory.mktemp("image")
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    wheels = [
        wheel(folder, "torch", "2.8.0a0+nv25.6", scripts="torchrun = torch:main"),
        wheel(folder, "pytorch-triton", files={"triton/__init__.py": ""}),
        wheel(folder, "plain"),
    ]
    for path in wheels:
        zipfile.ZipFile(path).extractall(site)
    pip = importlib.util.find_spec("pip")
    if pip:  # The one that comes with Python serves too, but is slow to start.
        (site / "pip").symlink_to(pip.submodule_search_locations[0])
    write(site / "sitecustomize.py", "import os; os.environ['CUSTOMIZED'] = 'yes'")
    torchrun = "import subprocess, sys\nsys.exit(subprocess.call([sys.executable, *sys.argv[1:]]))"
    write(folder / "bin/torchrun", f"#!{folder}/bin/python\n{torchrun}").chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def _its_python_and_no_index(image, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(image / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", "wheels")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    wheel("wheels", "extra", requires=["torch>=2"], scripts="extra-tool = extra:main")


def ngc(*arguments, code=0):
    done = run_process("-m", "ngcflow", *arguments, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def workload(**fields):
    given = {"image": "r.io/app:1", "gpus": 0, "pip": ["extra"], "command": SHOW, **fields}
    write("w.yaml", yaml.safe_dump(given))
    return "w.yaml", "--target", "host"


def stored():
    return sorted(path for path in Path("cache/ngcflow/packages").glob("*") if path.is_dir())


def prune():
    ngc("cache", "prune", "--unused-for", "0")


def test_the_packages_are_active_however_python_is_started(image):
    wheel("wheels", "plain", "2.0")
    wheel("wheels", "hooked", files={"hooked.pth": "deep\n", "deep/below.py": "", "colorsys.py": "1/0"})
    write("mine/own.py", "")
    check = (
        "import below, colorsys, extra, os, plain, torch\nprint(plain.VERSION, os.environ['CUSTOMIZED'])\n"
    )
    write("check.py", check)
    command = [
        "python check.py",
        "python3 -c 'import own'",
        "torchrun check.py",
        f"{image}/bin/python check.py",
        "PYTHONPATH=other torchrun check.py",
        "PYTHONPATH= extra-tool",
        "exit 7",
    ]
    pip = ["extra", "plain>=2", "hooked"]
    done = ngc("run", *workload(pip=pip, command="\n".join(command), env={"PYTHONPATH": "mine"}), code=7)
    assert done.stdout.splitlines() == [*4 * ["2.0 yes"], "1.0"]
    assert "Packages: extra 1.0, hooked 1.0, plain 2.0." in done.stderr
    assert list(image.glob("lib/*/site-packages/plain-1.0.dist-info"))


def test_launches_at_once_install_once_and_a_changed_include_installs_again():
    write("deps/more.txt", "extra \\\n  <2  # for now\n")
    write("requirements.txt", "-r deps/more.txt\n")
    argv = [sys.executable, "-m", "ngcflow", "run", *workload(pip="requirements.txt")]
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    launches = [subprocess.Popen(argv, env=env, **streams) for _ in range(3)]
    said = "".join(launch.communicate()[0] for launch in launches)
    assert said.count("Installing the packages") == 1
    assert said.count("\nextra 1.0\n") == 3

    wheel("wheels", "extra", "2.0")
    write("deps/more.txt", "extra")
    assert ngc(*argv[3:]).stdout == "extra 2.0\n"


def test_a_repeat_gets_the_same_versions_whatever_has_changed():
    write("requirements.txt", "extra")
    job = ngc("run", *workload(pip="requirements.txt"), "--detach").stdout.strip()
    ngcflow.wait_job(job)
    assert records.load(job).workload()["installed"]["packages"] == {"extra": "1.0"}
    wheel("wheels", "extra", "2.0")
    Path("requirements.txt").unlink()
    assert "Installing" not in ngc("run", "--repeat", job).stderr

    prune()
    assert stored() == []
    assert ngc("run", "--repeat", job).stdout == "extra 1.0\n"
    write("requirements.txt", "extra")
    assert ngc("run", "--repeat", job, "--set", "pip=requirements.txt").stdout == "extra 2.0\n"
    assert ngc("run", "--repeat", job).stdout == "extra 1.0\n"


def test_run_submits_what_render_prints_and_prune_spares_an_open_job():
    job = ngc("run", *workload(command="until [ -e go ]; do sleep 0.1; done"), "--detach").stdout.strip()
    try:
        record = records.load(job)
        again = ngcflow.render_workload(record.path("workload.json"), record.path("site.json"), job_id=job)
        assert again.text == record.read(record.artifact)
        prune()
    finally:
        write("go", "")
        ngcflow.wait_job(job)
    assert len(stored()) == 1


@pytest.mark.parametrize(
    ("pip", "said"),
    [
        ("torch==2.9", "torch==2.9: that would replace torch 2.8.0a0+nv25.6"),
        ("needy", "needy 1.0 depends on torch>=2.9: that would replace torch"),
        ("triton", "triton 1.0 would replace pytorch-triton 1.0"),
        ("solver", "nvidia-cudnn-cu12 1.0, which solver needs, would replace a CUDA library"),
        ("absent", "No matching distribution found for absent"),
    ],
)
def test_a_refused_install_says_why_and_leaves_nothing(pip, said):
    for name in ("triton", "nvidia-cudnn-cu12"):
        wheel("wheels", name)
    wheel("wheels", "torch", "2.9")
    wheel("wheels", "needy", requires=["torch>=2.9"])
    wheel("wheels", "solver", requires=["nvidia-cudnn-cu12"])
    assert said in ngc("run", *workload(pip=["extra", pip]), code=125).stderr.partition("w.yaml:")[2]
    assert stored() == []
    assert records.load_all() == []


@pytest.mark.parametrize(
    ("output", "said"),
    [
        ("/x/bin/python: No module named pip\n", "has no pip"),
        ("Collecting git+ssh://git@example.org/a\nERROR: it failed\n", "write git+https"),
    ],
)
def test_an_install_that_cannot_work_in_the_image_says_why(output, said):
    write("broken/pip/__init__.py", f"raise SystemExit({output!r})")
    arguments = workload(pip=["extra"], env={"PYTHONPATH": os.path.abspath("broken")})
    assert said in ngc("run", *arguments, code=125).stderr


def test_git_ignores_the_installed_packages():
    subprocess.run(["git", "init", "--quiet"], check=True)
    ngc("run", *workload())
    (folder,) = stored()
    assert subprocess.check_output(["git", "status", "--porcelain", folder], text=True) == ""


def test_a_library_is_replaced_on_request():
    wheel("wheels", "torch", "2.9")
    command = ["python", "-c", "import torch; print(torch.VERSION)"]
    flags = workload(pip="torch==2.9", command=command, env={"NGCFLOW_PIP_REPLACE": "torch"})
    assert ngc("run", *flags).stdout == "2.9\n"


def test_a_local_wheel_counts_by_its_content():
    write("requirements.txt", "./my wheels/extra-1.0-py3-none-any.whl ; python_version > '3'")
    for version in ("first", "second"):
        wheel("my wheels", "extra", files={"extra.py": f"VERSION = {version!r}"})
        assert ngc("run", *workload(pip="requirements.txt")).stdout == f"extra {version}\n"
    first = records.load_all()[0].id
    assert ngc("run", "--repeat", first).stdout == "extra first\n"
    prune()
    assert "hash" in ngc("run", "--repeat", first, code=125).stderr.lower()


BACKEND = """
import glob, json, shutil
def build_wheel(folder, *_, **__):
    (name,) = glob.glob("*.whl")
    shutil.copy(name, folder)
    return name
"""


def test_a_repeat_builds_the_same_commit_of_a_git_repository():
    write("source/backend.py", BACKEND)
    write("source/pyproject.toml", "[build-system]\nrequires=[]\nbuild-backend='backend'\nbackend-path=['.']")

    def commit(version):
        wheel("source", "extra", files={"extra.py": f"VERSION = {version!r}"})
        git = "git init -q; git add .; git -c user.name=a -c user.email=a@b.invalid commit -qm a"
        subprocess.run(git, shell=True, cwd="source", check=True)

    commit("first")
    pip = [f"extra @ git+file://localhost{Path('source').absolute()}"]
    assert ngc("run", *workload(pip=pip)).stdout == "extra first\n"
    commit("second")
    prune()
    assert ngc("run", "--repeat", "last").stdout == "extra first\n"


class _Private(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == "Basic " + base64.b64encode(b"me:hunter2xyz").decode():
            super().do_GET()
        else:
            self.send_error(401)


@pytest.fixture
def private_index(tmp_path):
    wheel("index/private", "private")
    wheel("index", "direct")
    handler = functools.partial(_Private, directory=tmp_path / "index")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_login_reaches_pip_and_nothing_else(private_index, monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("PIP_CONFIG_FILE", "pip.conf")
    monkeypatch.setenv("WORD", "hunter2xyz")
    write("pip.conf", f"[global]\nindex-url = http://me:hunter2xyz@{private_index}/\n")
    url = f"http://me:${{WORD}}@{private_index}/direct-1.0-py3-none-any.whl?word=${{WORD}}"
    pip = ["private", f"direct @ {url}"]
    said = ngc("run", *workload(pip=pip, command="python -c 'import private, direct'")).stderr
    prune()
    said += ngc("run", "--repeat", "last").stderr
    assert said.count("Installing the packages") == 2
    assert "hunter2xyz" not in said
    files = [path for top in ("state", "cache") for path in Path(top).rglob("*") if path.is_file()]
    assert [path for path in files if b"hunter2xyz" in path.read_bytes()] == []


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("-e .", "editable"),
        ("./wheels", "local folder"),
        ("-r requirements.txt", "includes itself"),
        ("-c nowhere.txt", "cannot read"),
        ("einops=0.8", "not a requirement"),
        ("--index-url https://me:hunter2xyz@r.invalid/simple", "holds a password"),
    ],
)
def test_a_bad_line_is_reported_at_its_place(line, said):
    path = write("requirements.txt", f"extra\n{line}\n").absolute()
    (problem,) = faults("docker", pip="requirements.txt")
    assert (problem.source, problem.line) == (str(path), 2)
    assert said in problem.message
    assert "hunter2xyz" not in str(problem)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("#" * (4 << 20) + "\nextra", "over 4 MiB"),
        ("-r more.txt\n" * 5, "over 4 MiB"),
        ("-r empty.txt\n" * 100, "over 100 files"),
        ("--pre\n" * 10_000, "over 10,000 requirements"),
    ],
    ids=["bytes", "included bytes", "files", "lines"],
)
def test_requirements_beyond_a_limit_are_refused_and_not_cut_off(text, said):
    write("requirements.txt", text)
    write("more.txt", "#" * (1 << 20))
    write("empty.txt", "")
    (problem,) = faults("docker", pip="requirements.txt")
    assert said in problem.message


def test_the_images_own_command_cannot_have_packages():
    assert "needs a command" in faults("docker", pip=["extra"], command=None)[0].message


def test_a_rendered_script_installs_at_its_start_with_the_same_guard(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "wheels"))
    wheel("wheels", "torch", "2.9")
    script = write("job.sh", render("host", gpus=0, code=".", pip="requirements.txt", command=SHOW).text)
    write("requirements.txt", "extra")
    assert subprocess.run(["bash", script], capture_output=True, text=True).stdout == "extra 1.0\n"
    write("requirements.txt", "extra\ntorch==2.9")
    done = subprocess.run(["bash", script], capture_output=True, text=True)
    assert done.returncode == 125
    assert "would replace torch" in done.stderr


def test_a_manifest_keeps_the_field():
    job = objects(pip=["einops==0.8.1"])["Job"]
    assert "einops==0.8.1" in json.dumps(job["spec"]["template"]["spec"]["containers"][0]["args"])
