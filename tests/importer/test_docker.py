import os

import pytest

from tests.helpers import DIGEST, IMAGE
from tests.importer.helpers import check, fields, imported, notes, refusal


def options(*flags):
    return {"docker": {"options": list(flags)}}


def test_the_line_of_an_ngc_page_is_a_few_lines():
    result = imported(
        "docker run --gpus 2 -it --rm --ipc=host --ulimit memlock=-1 --ulimit stack=67108864 "
        "-v $(pwd):/workspace IMG python train.py"
    )
    assert result.text == (
        f"image: {IMAGE}\nuser: image\ngpus: 2\nmounts: [.:/workspace]\ncommand: [python, train.py]\n"
    )
    assert result.notes == ()


@pytest.mark.parametrize(
    ("flags", "expected", "note"),
    [
        ("", {"gpus": 0, "user": "image", "docker": None}, None),
        ("--gpus all", {"gpus": "all"}, None),
        ("--gpus '\"device=0,1\"'", {"gpus": "device=0,1"}, None),
        ("--gpus device=1,2", {"gpus": "device=1,2"}, None),
        ("--gpus count=2", {"gpus": 2}, None),
        (
            "--gpus 'all,\"capabilities=compute,video\"'",
            {"gpus": "all", "env": {"NVIDIA_DRIVER_CAPABILITIES": "compute,video"}},
            None,
        ),
        ("--runtime=nvidia", {"gpus": "all", "docker": None}, None),
        ("--runtime nvidia -e NVIDIA_VISIBLE_DEVICES=2,3", {"gpus": "device=2,3", "env": None}, None),
        ("--device nvidia.com/gpu=0 --device nvidia.com/gpu=1", {"gpus": "device=0,1"}, None),
        ("--gpus $N", {"gpus": "${N}"}, "${N} in gpus"),
        ("-u $(id -u):$(id -g)", {"user": None}, None),
        ('--user="${UID}"', {"user": None}, None),
        ("-u root", {"user": "root"}, None),
        ("-u1000:100", {"user": "1000:100"}, None),
        ("-u 1000", {"user": "1000:1000"}, "needs a group"),
        ("-u jovyan", {"user": None, **options("--user=jovyan")}, "by name"),
        ("-v/a:/b:ro,z -v ~/c:/d -v ./e/:/f/", {"mounts": ["/a:/b:ro", "~/c:/d", "./e:/f"]}, None),
        ("-v `pwd`/../a:/a -v /b:/b", {"mounts": ["../a:/a", "/b"]}, None),
        ("-v $HOME:$HOME", {"mounts": ["~:${HOME}"]}, None),
        ("-v $DATA/x:/x", {"mounts": ["${DATA}/x:/x"]}, "the job's environment: DATA"),
        ("-v <your data>:/x", {"mounts": ["<your data>:/x"]}, "<your data> in mounts"),
        ("-v /path/to/data:/x", {"mounts": ["/path/to/data:/x"]}, "looks like a placeholder"),
        ("-v '/a/$b:/c'", {}, "will be expanded"),
        ("-v /a:/b:rshared", {"mounts": ["/a:/b"]}, "loses its mode rshared"),
        ("-v cache:/x", {"mounts": None, **options("--volume=cache:/x")}, "named volume"),
        ("-v ./a:b", {"mounts": ["./a:/b"]}, "taken to be /b"),
        ("-v C:/data:/x", {"mounts": None}, "Windows"),
        ("-v /a:/x -v /b:/x", {"mounts": ["/a:/x"]}, "another mount"),
        ('--mount type=bind,src="$PWD",dst=/w,readonly', {"mounts": [".:/w:ro"]}, None),
        (
            "--mount 'type=bind,\"source=/a:b,c\",target=/w,readonly=false'",
            {"mounts": [{"source": "/a:b,c", "target": "/w", "read_only": False}]},
            None,
        ),
        ("--mount type=tmpfs,dst=/w", options("--mount=type=tmpfs,dst=/w"), None),
        ("-e A=1 --env 'B=$x y' -eC= -e A=2", {"env": {"A": "2", "B": "$x y", "C": ""}}, None),
        ("-e DISPLAY", {"pass_env": ["DISPLAY"]}, None),
        ("-e DISPLAY=$DISPLAY", {"pass_env": ["DISPLAY"], "env": None}, "DISPLAY"),
        ("-e A=$B/x", {"env": {"A": "${B}/x"}}, "${B} in env.A"),
        (
            "-e ID=$(id -u) -e PROJECT_KEY=7",
            {"env": {"ID": str(os.getuid()), "PROJECT_KEY": "7"}},
            "written out",
        ),
        ("-e a.b=1", {"env": None}, "a.b=... is left out"),
        ("--env-file .env", options("--env-file=.env"), ".env is not read"),
        ("-p8000:8000 -p 81:80/tcp", {"ports": [8000, "81:80"]}, "only to this machine"),
        ("-p 0.0.0.0:80:80", {"ports": ["0.0.0.0:80:80"]}, None),
        ("-p 53:53/udp -p 1-3:1-3", options("--publish=53:53/udp", "--publish=1-3:1-3"), None),
        ("--shm-size=16GB -m 1073741824 --cpus 4", {"shm": "16G", "memory": "1024M", "cpus": 4}, None),
        ("--shm-size 1g --ipc host", {"shm": None, "docker": None}, None),
        ("--cpus 0.5 --net host", options("--cpus=0.5", "--network=host"), None),
        ("--privileged --ulimit nofile=9", options("--privileged", "--ulimit=nofile=9"), None),
        ("--name web -w /srv", {"name": "web", "workdir": "/srv"}, None),
        ("-d --restart always", {"docker": None}, "--restart=always is left out"),
        ("--novel 3 --rm", options("--novel=3"), "not a flag that ngcflow knows"),
        ("--novel", options("--novel"), "not a flag that ngcflow knows"),
        ("$EXTRA_ARGS", {"docker": None}, "${EXTRA_ARGS} is left out"),
        ('"" --rm', {"docker": None}, None),
        ("$A $B", {"docker": None}, "${B} is left out"),
        ("--entrypoint /bin/sh", {"entrypoint": False, "command": ["/bin/sh", "ls"]}, None),
        ("--entrypoint ''", {"entrypoint": False, "command": ["ls"]}, None),
    ],
)
def test_flags(flags, expected, note):
    check(f"docker run {flags} IMG ls", {"image": IMAGE, "command": ["ls"], **expected}, note)


@pytest.mark.parametrize(
    ("text", "expected", "note"),
    [
        ("nvidia-docker run IMG", {"gpus": "all"}, None),
        ("NV_GPU=1,2 nvidia-docker run IMG", {"gpus": "device=1,2"}, None),
        ("sudo -E /usr/bin/docker container run IMG", {"image": IMAGE}, None),
        ("docker -H tcp://far run IMG", {"image": IMAGE}, "--host=tcp://far is left out"),
        ("site-docker run IMG", {"image": IMAGE}, "site-docker is left out"),
        (
            "podman run --userns=keep-id --tz UTC IMG",
            {"user": None, "podman": {"options": ["--tz=UTC"]}},
            None,
        ),
        ('podman run --entrypoint \'["a", "b"]\' IMG c', {"command": ["a", "b", "c"]}, None),
        ("docker run -it IMG", {"command": None}, "ngcflow shell"),
        ("docker run IMG /bin/bash -c 'a && b $X'", {"command": "a && b $X", "pass_env": None}, None),
        ("docker run IMG bash -c \"\n  a \\\n  '   '\n  b\"", {"command": "set +e\na '   '\nb"}, None),
        ("docker run IMG sh -c 'a; b'", {"command": ["sh", "-c", "a; b"]}, None),
        (
            'docker run IMG python x "$A b" $C',
            {"command": 'python x "${A} b" ${C}', "pass_env": ["A", "C"]},
            "A, C",
        ),
        ("docker run IMG bash -c \"echo '$A'\"", {"command": "echo ''\"${A}\"''"}, "A"),
        ("docker run IMG --model $M", {"command": ["--model", "${M}"], "pass_env": None}, "${M} in command"),
        ("docker run IMG python $file", {"command": "python ${FILE}", "pass_env": ["FILE"]}, "written $FILE"),
        ("docker run IMG ls *.py $(date)", {"command": "ls *.py $(date)"}, "expanded in the container"),
        ('docker run IMG python x "$@"', {"command": ["python", "x"]}, "$@"),
        (
            'docker run IMG bash -c "A=1; p $A"',
            {"command": "set +e\nHOST_A=${A}\nA=1; p ${HOST_A}"},
            "as $HOST_A does",
        ),
        ("ls | xargs -I{} docker run IMG p --in={}", {"command": ["p", "--in={}"]}, "{} in command"),
        ('docker() { command docker "$@"; }\ndocker run IMG p', {"command": ["p"]}, "the function docker"),
        ("L=($(echo a | docker run -i IMG cat))", {"command": "cat <<'EOF'\na\nEOF"}, ""),
        ("#!/bin/sh\n# ls | docker run -i IMG cat", {"command": ["cat"]}, "piped into"),
        ("docker run IMG a && b", {"command": ["a"]}, "only a comment"),
        ("docker run IMG a 2>&1 | tee log", {"command": ["a"]}, "pipe"),
        ("docker run IMG a >& log", {"command": ["a"]}, ">& log is left out"),
        ("docker run IMG <in >out", {"command": None}, "< ${PWD}/in is left out"),
        ("docker run IMG --gpus all", {"gpus": 0, "command": ["--gpus", "all"]}, "typo"),
        (f"docker run nvcr.io/a/b@{DIGEST}", {"image": f"nvcr.io/a/b@{DIGEST}"}, None),
        ("docker tag IMG mine; docker run mine", {"image": IMAGE}, "own tag"),
        ("docker build -t mine:1 . && docker run mine:1", {"image": "mine:1"}, "builds the image"),
        ("docker run $IMAGE --rm", {"image": "${IMAGE}"}, "${IMAGE} in image"),
    ],
)
def test_lines(text, expected, note):
    check(text, expected, note)


@pytest.mark.parametrize("tag", ["", ":latest", ":xx.xx-py3", ":<tag>", ":${V}-py3"])
def test_an_image_without_a_fixed_tag_stays_as_written_with_the_way_to_one(tag):
    line = f"docker run nvcr.io/nvidia/pytorch{tag}"
    assert fields(line)["image"] == f"nvcr.io/nvidia/pytorch{tag}"
    assert "ngcflow resolve pytorch" in notes(line)


def test_a_folder_that_the_container_knows_by_its_own_path_is_written_out():
    here = os.getcwd()
    expected = {"mounts": [here], "workdir": here, "command": ["ls", f"{here}/x"]}
    check("docker run -v $PWD:$PWD -w $PWD IMG ls $PWD/x", expected, f"written out: {here}")


def test_a_stray_word_before_the_image_is_pointed_out():
    assert "takes oops for the image" in notes("docker run --rm oops IMG")
    assert "/a:/b is in the image's place" in refusal("docker run /a:/b IMG")
    assert "names no image" in refusal("docker run --rm -v /a:/b")


def test_a_variable_that_is_only_added_to_is_the_hosts_in_both():
    assert "then reads it" not in notes('docker run IMG bash -c "export A=/a:$A; p b=$b $b"')
