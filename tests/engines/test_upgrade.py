"""`bench upgrade` between real images, each of which holds the rate that the program prints."""

import json
import os
import signal

from tests.engines.conftest import REGISTRY, on, thorough
from tests.engines.drivers import CALLER, output_of
from tests.engines.test_load_tests import SERVER, port
from tests.engines.test_packages import NO_INDEX, SHOW
from tests.engines.test_ssh import laptop
from tests.wheels import wheel

__all__ = ["laptop", "port"]
READINGS = 'for n in 1 2 3; do echo "global_step: $n images_per_sec: $RATE.0"; done'


def publish(ngc, tag, rate, base="base"):
    """Gives the image with its digest. Each test has a repository, and digests, of its own."""
    image = f"{REGISTRY}/up-{ngc.bench.name.lower()}:{tag}"
    changes = ["--env", f"RATE={rate}", "--label", f"for={ngc.bench.name}:{tag}"]
    output_of("crane", "mutate", f"{REGISTRY}/{base}:1", *changes, "-t", image)
    return f"{image}@{output_of('crane', 'digest', image)}"


def own_workload(ngc, **fields):
    """One that the user may write to."""
    file = ngc.workload(**fields)
    os.chown(ngc.folder / file, CALLER.pw_uid, CALLER.pw_gid)
    return file


def tagged(image):
    return image.partition("@")[0]


def upgrade(ngc, file, *flags, **options):
    return json.loads(ngc("bench", "upgrade", file, "--write", "--json", *flags, **options).stdout)


@on("docker", more=("pyxis", "slurm-apptainer", "k8s"))
def test_an_upgrade_is_accepted_and_a_slower_one_refused(ngc):
    old = publish(ngc, "25.01-py3", 1000)
    new = publish(ngc, "25.02-py3", 990)
    publish(ngc, "25.03-igpu", 1)
    file = ngc.folder / own_workload(ngc, image=old, command=READINGS)
    expected = file.read_text().replace(old, new)
    assert (upgrade(ngc, file.name)["verdict"], file.read_text()) == ("same", expected)

    publish(ngc, "25.04-py3", 850)
    assert (upgrade(ngc, file.name, code=1)["rounds"], file.read_text()) == (3, expected)


@thorough
@on("docker", "pyxis")
def test_a_new_image_that_crashes_is_explained_after_one_round(ngc):
    publish(ngc, "2", 0)
    crash = '((RATE)) || { echo "RuntimeError: CUDA out of memory."; exit 3; }'
    file = own_workload(ngc, image=tagged(publish(ngc, "1", 1000)), command=f"{crash}; {READINGS}")
    done = ngc("bench", "upgrade", file, "--write", code=4)
    assert "a run with the new image gave no figure" in done.stderr
    assert ("[cuda-oom]" in done.stderr, len(ngc.jobs())) == (True, 2)


@thorough
@on("docker")
def test_pip_must_install_in_the_new_image(ngc):
    wheel(ngc.folder / "wheels", "extra")
    old = tagged(publish(ngc, "1", 1000, "torch"))
    publish(ngc, "2", 1000, "torch")
    publish(ngc, "3", 1000)
    file = own_workload(ngc, image=old, pip=["extra"], command=f"{SHOW}; {READINGS}")
    assert "no Python" in ngc("bench", "upgrade", file, "--write", env=NO_INDEX, code=4).stderr
    assert ngc.jobs() == []
    assert upgrade(ngc, file, "--to", "2", env=NO_INDEX)["written"] == [file]


@thorough
@on("docker", "slurm-apptainer")
def test_a_service_is_upgraded_unless_its_requests_fail(ngc, port):
    old = publish(ngc, "1", "tiny")
    new = publish(ngc, "2", "tiny")
    publish(ngc, "3", "flaky")
    file = own_workload(
        ngc,
        image=old,
        command=f"MODEL=$RATE{SERVER}",
        env={"PORT_NUMBER": port},
        serve={"port": port, "health": "/v1/models"},
        bench={"aiperf_image": f"{REGISTRY}/aiperf-standin:1"},
    )
    assert "requests failed" in json.dumps(upgrade(ngc, file, code=4)["comparison"])
    found = upgrade(ngc, file, "--to", "2")
    assert (found["new_image"], found["written"]) == (new, [file])
    assert {"throughput", "request_p99"} <= {change["figure"] for change in found["comparison"]["points"]}
    assert "running" not in {job["state"] for job in ngc.jobs()}


@thorough
@on("pyxis")
def test_from_a_laptop_it_resumes_and_writes_the_laptops_file(ngc, laptop):
    old = publish(ngc, "1", 1000)
    new = publish(ngc, "2", 1200)
    waiting = "touch /seen/begun$RATE; until [[ $RATE == 1000 || -e /seen/go ]]; do sleep 0.2; done"
    laptop.site()
    file = laptop.workload(image=old, command=f"{waiting}; cat note >>/seen/notes; {READINGS}")
    laptop.write("note", "first\n")
    process = laptop.spawn("bench", "upgrade", file, "--write", "--json")
    ngc.await_file("begun1200")
    process.send_signal(signal.SIGINT)
    laptop.finish(process, 130)
    laptop.write("note", "second\n")
    (ngc.seen / "go").touch()

    found = upgrade(laptop, file)
    assert (found["verdict"], json.loads((laptop.folder / file).read_text())["image"]) == ("faster", new)
    assert (ngc.seen / "notes").read_text() == "first\n" * 6
    assert "faster" in laptop("bench", "compare", found["path"]).stdout
