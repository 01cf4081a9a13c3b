"""What one part of a file sets reaches the launch only if it did in the original."""

import pytest

from tests.helpers import IMAGE
from tests.importer.helpers import check, fields, imported

SRUN = "srun --gpus 1 --container-image IMG python t.py"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"steps:\n  - run: |\n      export SEED=7\n      {SRUN}", {"env": {"SEED": "7"}}),
        (
            "- shell: >-\n    D=/srv;\n    docker run -v $D:/d\n    IMG a",
            {"mounts": ["/srv:/d"], "command": ["a"]},
        ),
        (f"steps:\n- run: |\n    cd /x\n    export A=1\n- run: {SRUN} $PWD/b", {"env": None}),
        (
            "env: {A: it's}\nsteps:\n- run: docker run -e A -v ./d:/d IMG a ${{ env.A }}\n"
            "  working-directory: w",
            {"env": {"A": "it's"}, "mounts": ["./w/d:/d"], "command": ["a", "it's"]},
        ),
        ("- run: docker run -e HF_TOKEN=${{ secrets.HF_TOKEN }} IMG a", {"secrets": ["HF_TOKEN"]}),
        (
            "j:\n  before_script: [A=1]\n  script:\n  - B=2\n  - docker run IMG a $A$B",
            {"command": ["a", "12"]},
        ),
    ],
)
def test_each_step_has_its_own_shell(text, expected):
    check(text, expected, "one step")


def test_the_start_of_a_block_is_no_pipe():
    assert fields("Add:\n```yaml\nuser_data: |\n  A=1\n  docker run IMG a $A\n```")["command"] == ["a", "1"]


def test_a_step_is_chosen_by_its_line():
    text = "- run: docker run IMG a\n- run: |\n    true\n    docker run IMG b\n"
    result = imported(text, line=4)
    assert (result.line, result.fields["command"]) == (4, ["b"])


@pytest.mark.parametrize(
    ("text", "mount"),
    [
        ("a:\n\tcd /x && b\n\nc:\n\tdocker run -v ./d:/d IMG p", "./d:/d"),
        ("a:\n\tcd /x && docker run -v $(shell pwd)/d:/d IMG p", "./d:/d"),
        ("a:\n\tcd /x && docker run -v $$(pwd)/d:/d IMG p", "/x/d:/d"),
        ("a: b\n\tcd /x\n\t@docker run -v ./d:/d \\\n\t  IMG p", "./d:/d"),
        ("a:\n\t-cd /x && \\\n\tdocker run -v $$PWD/d:/d IMG p", "/x/d:/d"),
        (".ONESHELL:\na:\n\tcd /y\nb:\n\tcd x\n\tdocker run -v ./d:/d IMG p", "./x/d:/d"),
        ("a:\n\tD=/no\n\tdocker run -v $(DATA):/d IMG p\nexport DATA := /v", "/v:/d"),
        ("Start it so:\n\tcd /x\n\tdocker run -v ./d:/d IMG p", "/x/d:/d"),
    ],
)
def test_each_line_of_a_recipe_has_its_own_shell(text, mount):
    assert fields(text)["mounts"] == [mount]


@pytest.mark.parametrize("start", ["On the login node::", ".. code-block:: bash"])
def test_restructured_text_has_blocks_too(start):
    text = f"At home::\n\n    export WORKER=1\n\n{start}\n\n    export OWN=3\n    {SRUN}\n"
    check(text, {"env": {"OWN": "3"}}, "exports them: WORKER")


def test_a_launch_takes_from_other_blocks_what_it_names():
    first = "```\nexport CLI_AUTH=x WORKER=1 NCCL_DEBUG=INFO NAMED=2\n```\nLater:\n"
    expected = {"env": {"NCCL_DEBUG": "INFO", "NAMED": "2", "OWN": "3"}, "secrets": None}
    check(f"{first}```\nexport OWN=3\n{SRUN} $NAMED\n```", expected, "exports them: CLI_AUTH, WORKER")


@pytest.mark.parametrize(
    ("words", "command", "note"),
    [
        ("alpine:3 tar cf /$(date +%F) /etc", ["sh", "-c", "exec tar cf /$(date +%F) /etc"], "needs sh"),
        ("-i mine:1 cat < /a", ["sh", "-c", "exec cat < /stdin"], "needs sh"),
        ("mine:1 echo $(cat <(date))", "echo $(cat <(date))", "needs bash"),
        (f"{IMAGE} echo $(date)", "echo $(date)", "expanded in the container"),
    ],
)
def test_a_command_that_had_no_shell_gets_one_that_the_image_has(words, command, note):
    check(f"docker run {words}", {"command": command}, note)
