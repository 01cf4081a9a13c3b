"""Lines as pages print them, which no shell would run as they stand."""

import pytest

import ngcflow
from tests.helpers import IMAGE
from tests.importer.helpers import check, fields


@pytest.mark.parametrize(
    ("text", "expected", "note"),
    [
        ("docker run -v local_dir:container_dir IMG p", {"mounts": None}, "it is a placeholder"),
        ("docker run -v %cd%/a:/a IMG p", {"mounts": ["./a:/a"]}, None),
        ("docker run -v %USERPROFILE%/a:/a IMG p", {}, "placeholder: %USERPROFILE%"),
        ("docker run IMG p ...", {}, "placeholder: ... in command"),
        ("docker run IMG p [options]", {}, "placeholder: [options]"),
        ("docker run IMG p [--size 3]", {"command": ["p", "[--size 3]"]}, "[--size 3] in command"),
        ("docker run [--cpus=2] -v /a:/b IMG p", {"mounts": ["/a:/b"]}, "[--cpus=2] is left out"),
        ("docker run IMG p \\\ndocker run IMG q", {}, "another launch is among"),
        ("alias d='docker run -v $PWD:/w'\nd IMG p", {"mounts": [".:/w"], "command": ["p"]}, None),
        ("sudo -u bob docker run IMG p", {"command": ["p"]}, "sudo -u bob is left out"),
        ("docker run -v ~bob/a:/a IMG p", {"mounts": ["~bob/a:/a"]}, "~bob in mounts"),
        ("docker run IMG p --out=~/a", {"command": ["p", "--out=~/a"]}, None),
        (
            "docker run IMG ls a?.txt b[0-9].txt",
            {"command": "ls a?.txt b[0-9].txt"},
            "expanded in the container",
        ),
        ("docker run IMG ls why? x[0]=1", {"command": ["ls", "why?", "x[0]=1"]}, None),
        (
            "docker run --runtime nvidia -e NVIDIA_VISIBLE_DEVICES=nvidia.com/gpu=1 IMG p",
            {"gpus": "device=1"},
            None,
        ),
        ("```\nM=a\n```\nor\n```\nM=b\n```\n```\ndocker run IMG p $M", {"command": ["p", "b"]}, "last value"),
        ("```\nM=a\n```\n```\nM=b\ndocker run IMG p $M", {"command": ["p", "b"]}, None),
        ("docker run IMG p x=[a,b] +%Y%m%d", {}, None),
        (
            "docker run IMG p {a|b} [1|2] <1 or 8> z",
            {"command": ["p", "{a|b}", "[1|2]", "<1 or 8>", "z"]},
            "{a|b}, [1|2], <1 or 8> in command",
        ),
        ("docker run IMG p (a|b)", {}, "up to a bracket"),
        ("docker run --it mine:1 p", {"image": "mine:1", "docker": None}, None),
        ("docker run\n  -v /a:/b\n  IMG\n  p x", {"image": IMAGE, "command": ["p", "x"]}, "mended"),
        ("docker run IMG p\n  q", {"command": ["p"]}, "only a comment"),
        ("if a; then\n  docker run IMG\n  q\nfi", {"command": None}, "only a comment"),
        ("#!/bin/sh\ndocker run IMG\n  q", {"command": None}, "only a comment"),
        ("docker run -it IMG\npython x", {"command": None}, "typed in that shell"),
        ("docker run --runtime nvidia -e NVIDIA_VISIBLE_DEVICES=ALL IMG p", {"gpus": "all"}, None),
        ("apptainer run a.sif x.py $A", {"command": ["x.py", "${A}"]}, "you must fill in"),
        ("docker run IMG x.sh $A", {"command": "x.sh ${A}"}, "must run its arguments"),
        (
            "APPTAINERENV_PREPEND_PATH=/a apptainer exec -C --env APPEND_PATH=/b a.sif p",
            {"command": 'export PATH="/a:${PATH}:/b"\np', "pass_env": None},
            None,
        ),
        ("#PBS -l nodes=ssd\napptainer exec a.sif p", {"nodes": None}, "a node's property"),
    ],
)
def test_a_line(text, expected, note):
    check(text, expected, note)


@pytest.mark.parametrize("name", ["a.simg", "a.img", "a.SIF", "a:1.img", "reg.io/a.img"])
def test_an_image_file_keeps_its_name(name):
    workload = fields(f"apptainer exec {name} p")
    assert workload["image"] == f"./{name}"
    assert name in ngcflow.render_workload(workload, {"runtime": "apptainer"}).text
    with pytest.raises(ngcflow.InputError, match="cannot run a"):
        ngcflow.render_workload(workload, {"runtime": "enroot"})


@pytest.mark.parametrize("image", ["reg.io/a/b:1.img", "localhost:5000/b:1.simg", "a/b:1.SIF"])
def test_a_tag_that_ends_like_a_file_is_a_tag(image):
    workload = fields(f"docker run {image} p")
    assert workload["image"] == image
    assert ngcflow.load_workload(workload).image.tag == image.rpartition(":")[2]
