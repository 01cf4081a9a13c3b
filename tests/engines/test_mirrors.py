"""NGC's images through a mirror: the guarded registry, under a path, with a login of its own."""

import base64
import json
import re
import subprocess
from urllib.parse import unquote

import pytest

from tests.catalog.fake_registry import served
from tests.engines.conftest import REGISTRY, on, thorough
from tests.engines.drivers import LAB, output_of
from tests.engines.laptop import Laptop
from tests.engines.launcher import Launcher
from tests.engines.operators import kubectl
from tests.engines.test_packages import NO_INDEX, SHOW, TORCH
from tests.engines.test_pull import while_streaming
from tests.wheels import wheel

HOST = "127.0.0.1:5001"
IMAGE = "nvcr.io/nvidia/pytorch:25.06-py3"
KEY = "nvapi-canary-for-ngc-alone"
MIRRORS_LOGIN = "robot$ngc:mirror-key"


def encoded(login):
    return base64.b64encode(login.encode()).decode()


class Mirror:
    """The user has the mirror's login, and NGC's key in every place where a runtime looks for one."""

    def __init__(self, bench, proxy):
        self.project = f"private/{bench.name.lower()}"
        self.prefix = f"{HOST}/{self.project}/ngc"
        self.image = IMAGE.replace("nvcr.io", self.prefix)
        self.site = {"mirrors": {"nvcr.io": self.prefix}}
        docker, enroot = bench.mkdir("docker"), bench.mkdir("enroot")
        logins = {HOST: MIRRORS_LOGIN, "nvcr.io": f"$oauthtoken:{KEY}"}
        auths = {host: {"auth": encoded(login)} for host, login in logins.items()}
        self.logins = docker / "config.json"
        self.logins.write_text(json.dumps({"auths": auths}))
        lines = [f"machine nvcr.io login $oauthtoken password {KEY}"]
        lines += [
            f"machine {host} login robot$ngc password mirror-key" for host in ("127.0.0.1", "localhost")
        ]
        (enroot / ".credentials").write_text("\n".join(lines) + "\n")
        self.env = {
            "DOCKER_CONFIG": str(docker),
            "REGISTRY_AUTH_FILE": str(self.logins),
            "APPTAINER_AUTH_FILE": str(self.logins),
            "ENROOT_CONFIG_PATH": str(enroot),
            "NGC_API_KEY": KEY,
            "https_proxy": proxy,
        }
        for start in ("APPTAINER_", "SINGULARITY_", ""):
            self.env |= {f"{start}DOCKER_USERNAME": "$oauthtoken", f"{start}DOCKER_PASSWORD": KEY}
        self.crane("mutate", f"{REGISTRY}/base:1", "--label", f"for={bench.name}", "-t", self.image)
        self.digest = self.crane("digest", self.image)
        self._own_requests = len(self._offered())

    def crane(self, *arguments):
        return output_of("crane", *arguments, env={"DOCKER_CONFIG": self.env["DOCKER_CONFIG"]})

    def _offered(self):
        log = unquote((LAB / "registry-auth/token.log").read_text())
        return re.findall(rf"offered (?:Basic )?(\S+) for \S*{self.project}/", log)

    def logins_it_got(self):
        offered = set(self._offered()[self._own_requests :]) - {"None"}
        return {base64.b64decode(login).decode() for login in offered}


@pytest.fixture
def mirror(bench):
    """Afterwards: the mirror has had its own login and no other, and nobody has asked for another host."""
    asked = []

    def refuse(url, headers):
        asked.append(url)
        return 403, {}, b""

    with served(refuse) as proxy:
        mirror = Mirror(bench, proxy)
        yield mirror
    assert (mirror.logins_it_got(), asked) == ({MIRRORS_LOGIN}, [])


@pytest.fixture
def ngc(bench, mirror):
    launcher = Launcher(bench, own_cache=True)
    launcher.site(**mirror.site)
    launcher.env |= mirror.env
    yield launcher
    launcher.clean_up()


@on("docker", more=("podman", "apptainer", "enroot", "pyxis", "slurm-apptainer", "pbs"))
def test_run_takes_the_image_from_the_mirror(ngc, mirror):
    done = ngc("run", ngc.workload(image=IMAGE, command=["probe"]))
    assert "which is slower" not in done.stderr
    assert ngc.job()["image"] == f"{mirror.image}@{mirror.digest}"
    assert KEY not in str(ngc.bench.record().env)
    (recorded,) = ngc.folder.glob("state/ngcflow/jobs/*/workload.json")
    assert json.loads(recorded.read_text())["image"] == f"{IMAGE}@{mirror.digest}"
    assert subprocess.run(["grep", "-rE", f"{KEY}|mirror-key", ngc.folder / "state"]).returncode == 1


@on("pyxis", more=("slurm-apptainer", "pbs"))
def test_a_pulls_own_job_has_the_mirrors_login(ngc, mirror):
    ngc.site(**mirror.site, pull_on="compute")
    assert "on a compute node" in ngc("pull", IMAGE).stderr
    (image,) = json.loads(ngc("cache", "list", "--json").stdout)["images"]
    assert (image["source"], image["private"]) == (f"{mirror.image}@{mirror.digest}", True)


@thorough
@on("apptainer", "enroot")
def test_so_has_a_runtime_that_pulls_in_place_of_the_stream(ngc, mirror):
    env = while_streaming(ngc, "echo invalid option -tar; exit 1")
    assert "which is slower" in ngc("pull", IMAGE, env=env).stderr


@on("apptainer", more=("docker", "podman", "enroot", "pyxis", "slurm-apptainer", "pbs"))
def test_a_rendered_script_pulls_from_the_mirror_by_itself(bench, mirror):
    site = dict(mirror.site)
    if bench.engine != "pyxis":  # Without a cache, Pyxis itself pulls.
        site["image_cache"] = str(bench.mkdir("cache"))
    # A batch job need not inherit the variables of whoever submits it.
    site["setup"] = [f"export {name}='{value}'" for name, value in mirror.env.items()]
    bench.succeed({"image": IMAGE, "command": ["probe"], "gpus": 0}, site=site)
    assert len(bench.records()) == 1


@thorough
@on("apptainer", "pyxis")
def test_sweeps_repeats_and_doctor_keep_to_the_mirror(ngc, mirror):
    mirror.crane("tag", mirror.image, "25.08-py3")
    ngc("run", ngc.workload(image=IMAGE, command=["probe"]), "--sweep", "image=25.06-py3,25.08-py3")
    ngc("run", "--repeat", "last")
    assert len(ngc.bench.records()) == 4
    assert f"{HOST} answers, and accepts your login" in ngc("doctor", "--image", IMAGE, code=None).stdout


@thorough
@on("docker")
def test_pip_installs_in_the_mirrors_image(ngc, mirror):
    mirror.crane("mutate", TORCH, "--label", f"for={ngc.bench.name}", "-t", mirror.image)
    wheel(ngc.folder / "wheels", "extra")
    done = ngc("run", ngc.workload(image=IMAGE, pip=["extra"], command=SHOW), env=NO_INDEX)
    assert "extra is 1.0" in done.stdout


@thorough
@on("slurm-apptainer")
def test_the_login_on_ones_own_machine_serves_over_ssh(ngc, mirror):
    laptop = Laptop(ngc)
    try:
        laptop.site()
        laptop.write("../home/.docker/config.json", mirror.logins.read_text())
        laptop("run", laptop.workload(image=IMAGE, command=["probe"]))
    finally:
        laptop.clean_up()
    assert len(ngc.bench.records()) == 1


@on("k8s")
def test_the_pull_secret_holds_the_mirrors_login_alone(ngc, mirror):
    name = ngc.bench.name.lower()
    ngc.site(**mirror.site, kubernetes={"pull_secret": name})
    workload = ngc.workload(image=IMAGE, command=["probe"])
    ngc("secrets", workload)
    stored = kubectl("get", "secret", name, r"--output=jsonpath={.data.\.dockerconfigjson}").stdout
    auths = json.loads(base64.b64decode(stored))["auths"]
    assert {host: entry["auth"] for host, entry in auths.items()} == {HOST: encoded(MIRRORS_LOGIN)}

    # A Secret from before the mirror also has NGC's key, which the node must keep to nvcr.io.
    ngc.site(kubernetes={"pull_secret": name})
    ngc("secrets", workload)
    ngc.site(**mirror.site, kubernetes={"pull_secret": name})
    ngc("run", workload)
    assert len(ngc.bench.records()) == 1
    kubectl("delete", "secret", name)


@on("docker")
def test_the_catalog_and_pinning_commands_ask_the_mirror(ngc, mirror):
    newer = mirror.image.replace("25.06", "25.08")
    mirror.crane("mutate", mirror.image, "--env", "CUDA_VERSION=13.0.0", "-t", newer)
    assert ngc("tags", "pytorch").stdout == "25.08-py3\n25.06-py3\n"
    found = json.loads(ngc("search", "torch", "--json").stdout)
    assert (found["source"], [one["repository"] for one in found["results"]]) == (
        "registry",
        [IMAGE.partition(":")[0]],
    )
    assert ngc("resolve", "pytorch", "--version", "25.06", "--digest").stdout == f"{IMAGE}@{mirror.digest}\n"
    assert json.loads(ngc("inspect", "pytorch:25.08-py3", "--json").stdout)["cuda"] == "13.0.0"

    tree = ngc.bench.mkdir("tree")
    (tree / "ngcflow.toml").write_text(f'mirrors = {{ "nvcr.io" = "{mirror.prefix}" }}\n')
    (tree / "Dockerfile").write_text(f"FROM {IMAGE}\nFROM {mirror.image}\n")
    ngc("pin", "tree", "--site", "")
    mirror.crane("tag", newer, "25.06-py3")
    assert ngc("check", "tree", "--online", code=1).stdout.count("[digest-mismatch]") == 2
    ngc("pin", "tree", "--refresh")
    moved = mirror.crane("digest", newer)
    assert (tree / "Dockerfile").read_text() == f"FROM {IMAGE}@{moved}\nFROM {mirror.image}@{moved}\n"
