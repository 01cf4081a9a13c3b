"""Text as people paste and save it, and the shell in it."""

import json
import subprocess
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ngcflow
from tests.awkward import VALUES
from tests.helpers import IMAGE, needs_bash
from tests.importer.helpers import check, fields, imported, notes, refusal

LINE = 'docker run --gpus \'"device=0,1"\' \\\n  -v /a:/b \\\n  IMG echo "it\'s"'
PLAIN = {
    "image": IMAGE,
    "user": "image",
    "gpus": "device=0,1",
    "mounts": ["/a:/b"],
    "command": ["echo", "it's"],
}


@pytest.mark.parametrize(
    "text",
    [
        *(
            prompt + LINE
            for prompt in ("$ ", "% ", "> ", "!", "! ", "(venv) me@dgx:~/x$ ", "[me@login1 ~]$ sudo ")
        ),
        "$ " + LINE.replace("\n", "\n> "),
        "# " + LINE,
        f"It's easy. Don't forget:\n\n```bash\n{LINE}\n```\nThat's all.",
        f"Here's how:\n\n    {LINE}\n\nThat's all.",
        "1. Start it:\n   ```\n   " + LINE.replace("\n", "\n   ") + "\n   ```",
        "> ```\n> " + LINE.replace("\n", "\n> ") + "\n> ```",
        "Start it with `" + LINE.replace("\\\n", "") + "`, and wait.",
        f"{LINE}\n```",
        f"%%bash\n{LINE}",
        f"ID=$({LINE})",
        LINE.replace(" ", "\xa0"),
        LINE.replace("--gpus", "\u2013gpus").replace("-v", "\u2013v"),
        LINE.replace("'\"device=0,1\"'", "\u2018\u201cdevice=0,1\u201d\u2019"),
        LINE.replace('"it\'s"', "\u201cit's\u201d"),
    ],
)
def test_pasted_forms_read_the_same(text):
    assert fields(text) == PLAIN


@pytest.mark.parametrize(
    "text",
    [
        LINE.replace("\\\n", "\\ \n"),
        LINE.replace("\\\n", "\\  # why\n"),
        LINE.replace("\\\n", "\\\n\n"),
        LINE.replace("\\\n", "\\\n  # -e A=1 \\\n"),
        LINE.replace("\\\n", "`\n"),
        LINE.replace("\\\n", "\\ "),
        LINE.replace("\\\n", "\n", 1),
    ],
)
def test_broken_continuations_are_mended_with_a_note(text):
    check(text, PLAIN, "mended")


@pytest.mark.parametrize(
    "text", ["ExecStart=/usr/bin/{}", "  run: {}", "alias x='{}'", "#!/bin/sh\n#{}", "Run {}"]
)
def test_a_launch_where_no_shell_runs_it_has_a_note(text):
    check(text.format("docker run --rm IMG ls"), {"image": IMAGE, "command": ["ls"]}, "")
    assert notes(text.format("docker run --rm IMG ls"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, newline):
    Path("line").write_bytes(LINE.replace("IMG", IMAGE).replace("\n", newline).encode(encoding))
    assert ngcflow.import_workload("line").fields == PLAIN


@pytest.mark.parametrize("indent", [None, 1])
def test_a_notebook(indent):
    cells = [{"source": ["print('a')\n", "x = {"]}, {"source": f"!{LINE}".splitlines(keepends=True)}]
    text = json.dumps({"cells": cells}, indent=indent)
    assert fields(text) == PLAIN
    assert not indent or "docker run" in text.splitlines()[imported(text).line - 1]


def test_curly_quotes_inside_straight_ones_are_the_users_text():
    assert fields("docker run IMG '\u201ca\u201d \u2013b' it\u2019s")["command"] == [
        "\u201ca\u201d \u2013b",
        "it\u2019s",
    ]


@pytest.mark.parametrize(
    ("script", "command", "note"),
    [
        ('A="x y"; B=$A/z; RUN "$B" $B', ["x y/z", "x", "y/z"], None),
        ("A=1; A=2 RUN $A; A=3", ["1"], None),
        ('A=(x "y z"); A+=(w); RUN "${A[@]}" ${A[1]}', ["x", "y z", "w", "y", "z"], None),
        ("F=/a/b.tar.gz; RUN ${F##*/} ${F%.*} $(basename $F .gz)", ["b.tar.gz", "/a/b.tar", "b.tar"], None),
        ("N=3; RUN $((N * 2 + 1)) $'a\\tb'", ["7", "a\tb"], None),
        ('C="RUN x"; $C y', ["x", "y"], None),
        ("C=\"RUN 'x y'\"; eval $C", ["x y"], None),
        ('go() { RUN "$@"; }\ngo x "y z"', ["x", "y z"], None),
        ("A=1; (A=2); RUN $A", ["1"], None),
        ("A=1; if x; then A=2; RUN $A; fi", ["2"], ""),
        ("A=1; if x; then A=2; else RUN $A; fi", ["1"], ""),
        ("RUN ${A:-d} ${1:-e}", ["d", "e"], "defaults are used: $1, A"),
        (': "${A:=d}"; B=$A; RUN $B', ["d"], "defaults are used: A"),
        ("A=1; if [ -f x ]; then A=2; fi; RUN $A", ["1"], "only at run time: A"),
        ("A=1; [ -n $B ] && A=2; RUN $A", ["1"], "condition"),
        ("A=1; if [ a = a ] && x; then A=2; fi; RUN $A", ["1"], "condition"),
        ("A=1; if [ 0 -gt 0 ] || [ a = b ]; then A=2; fi; RUN $A", ["1"], None),
        ("A=1; if [ -f x ] || ! [ a = b ]\nthen\nA=2; fi; RUN $A", ["2"], None),
        ("A=1; if [[ a == a && b == c ]]; then A=2; else A=3; fi; RUN $A", ["3"], None),
        ("A=1; [ a = a ] && [ b = b ] && A=2; [ a = b ] && x || A=${A}3; RUN $A", ["23"], "comment"),
        ("A=1; \\ \nRUN $A", ["1"], None),
        ("A=1; if [ a = a ]; x; then A=2; fi; RUN $A", ["1"], "condition"),
        ("A=1; if [ -f x ]; then :; else A=2; fi; RUN $A", ["1"], "condition"),
        ("A=1; [ a = b ] && { if [ a ]; then A=2; fi; A=3; }; { B=4; }; RUN $A $B", ["1", "4"], None),
        ("A=1; x || { y; A=2; }; RUN $A", ["1"], "condition"),
        ("A=1; [ -n x ] && A=2; [ 1 -lt 2 ] || A=3; RUN $A", ["2"], None),
        ("P=2; if [ $P = 1 ]; then A=x; elif [[ $P == 2* ]]; then A=y; else A=z; fi; RUN $A", ["y"], None),
        ("P=${P:-2}; if [ $P -eq 1 ]\nthen A=x\nelse A=z\nfi; RUN $A", ["z"], "defaults are used: P"),
        ("P=b; case $P in\n(x) A=1;;\na|b) A=2;;\n*) A=3;;\nesac; RUN $A", ["2"], None),
        ("A=1\nread -r -d '' C <<E\nx $A\nE\nRUN $C", ["x", "1"], None),
        ('C=$(cat <<E\nx\ny\nE\n)\nRUN "$C"', ["x\ny"], None),
        ("AB ?= xyz\nRUN $(AB) ${AB:1:1}", ["xyz", "y"], None),
        ("AB ?=x\nCD?= y\nEF:=z w\nRUN $(AB) $(CD) $(EF)", ["x", "y", "z", "w"], None),
        ('f() { case $1 in b) RUN "$2";; esac; }\nf a no\nf b yes', ["yes"], "more than once"),
        ("A+=' x'; RUN $A", ["x"], "start empty: A"),
        pytest.param(
            "f() {\n" + "A=1\n" * 100 + "}\n" + "f\n" * 400 + "RUN $A", ["1"], "comment", id="helper"
        ),
        ("ID=$(RUN x)", ["x"], None),
        ("A=[YOUR NAME]; RUN $A", ["[YOUR NAME]"], "[YOUR NAME] in command"),
        ("A=1; case $1 in a|b) A=2;; *) A=3;; esac; RUN $A", ["1"], "condition"),
        ("A=1\nA=$(date)\nRUN $A", ["${A}"], "${A} in command"),
        ("A=1; read A; RUN $A", ["${A}"], "${A} in command"),
        ("A=($(cat f)); RUN ${A[2]}", ["${A[2]}"], "in command"),
        ("A=1; for A in 2 3; do RUN $A; done", ["${A}"], "in a loop"),
        ("bash <<< 'RUN x'", ["x"], None),
        ("ssh far 'RUN x'", ["x"], "ssh is left out"),
        ("echo 'RUN no'\nRUN yes", ["yes"], None),
    ],
)
def test_the_shell_around_a_launch(script, command, note):
    check(script.replace("RUN", "docker run IMG"), {"command": command}, note)


def test_a_pages_variables_reach_later_blocks():
    assert fields("```\nexport I=IMG\n```\nThen:\n```\ndocker run $I\n```")["image"] == IMAGE


def test_of_several_launches_the_first_that_works_is_taken_or_the_one_asked_for():
    text = 'docker run IMG nvidia-smi\ndocker run IMG a\nC="docker run IMG"\n$C \\\n b\n'
    check(text, {"command": ["a"]}, "others are on: 1, 4")
    assert [fields(text, line=line)["command"] for line in (1, 3, 5)] == [["nvidia-smi"], ["b"], ["b"]]
    assert "There is one on: 1, 2, 4" in refusal(text, line=9)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "no launch"),
        ("Then use docker run to start it.", "no launch"),
        ("srun python x.py", "no launch"),
        ("srun shifter --image=a:1 p", "does not read Shifter"),
        ("sarus run a:1 p", "does not read Sarus"),
        ("apptainer exec instance://a p", "instance"),
        ("docker run -e A='b IMG", "never closed"),
        ("\0", "not text"),
        ('{"cells": 3}', "notebook"),
        pytest.param("x" * (1 << 20) + "x", "over 1 MiB", id="long"),
        pytest.param("A=xx\n" + "A=$A$A\n" * 60, "far more", id="doubling"),
        pytest.param("docker run IMG" + " x" * 6000, "arguments", id="arguments"),
        pytest.param("docker run " + "$(" * 5000, "never closed", id="deep"),
    ],
)
def test_refusals(text, said):
    assert said in refusal(text)


def test_nothing_is_executed():
    result = imported("touch a; X=$(touch b); docker run -e Y=`touch c` IMG ls $X <(touch d) > e")
    assert "touch" in result.text
    assert list(Path().iterdir()) == []


def test_host_code_cannot_leave_its_comment():
    result = imported("x 'a\nimage: evil\x1b[2J\x85user: root'; docker run IMG")
    assert (result.fields["image"], result.fields["user"]) == (IMAGE, "image")
    assert "\x1b" not in result.text


def test_awkward_values_arrive_byte_for_byte():
    def quoted(text):
        return "$'" + "".join(f"\\x{ord(c):02x}" if c in "'\\\r\n" else c for c in text) + "'"

    values = list(VALUES)
    flags = " ".join(f"-e V{at}={quoted(value)}" for at, value in enumerate(values))
    result = ngcflow.import_workload(text=f"docker run {flags} {IMAGE} p {' '.join(map(quoted, values))}")
    Path("w.yaml").write_text(result.text, encoding="utf-8")
    workload = ngcflow.load_workload("w.yaml")
    assert list(workload.command[1:]) == list(workload.env.values()) == values


_PIECES = [
    *r"""a -b = , : / $A ${A} $E $S "$S" "$A" "" '' '$A' \$A \\ \" \' "\n" "\$" "'" '"' -#y""".split(),
    *r"""${E:-d} "${E:-$S}" ${A:+y} ${S%b} $((2*N)) $'\t' "$" ""$E""".split(),
    *['"${L[@]}"', "${L[@]}", '"${L[*]}"', '"x${L[@]}y"', '"${Z[@]}"'],
    *[" ", " ", " ", "\\\n", '" "', "$(echo a b)", '"`echo $A`"', '"a\\\nb"', "'a\nb'"],
]


@needs_bash
def test_words_are_those_that_bash_makes():
    lines = []

    @settings(max_examples=60)
    @given(st.lists(st.sampled_from(_PIECES), min_size=1, max_size=8).map("".join))
    def collect(words):
        lines.append(f"first {words} last")

    collect()
    start = "A=a E= S=' a  b' N=3 L=(1 '2 3') Z=()\n"
    script = start + "".join(f"printf '%s\\0' {line}; printf '\\1'\n" for line in lines)
    printed = subprocess.check_output(["bash", "-c", script], text=True).split("\1")
    for line, words in zip(lines, printed, strict=False):
        assert fields(f"#!/bin/bash\n{start}docker run IMG {line}")["command"] == words.split("\0")[:-1], line


_TOKENS = [
    *"""
    IMG a.sif -v -e -p -u -B -H -N -l --gpus --env --mount --entrypoint --name --pwd --export --mem --nv -c --
    A=$B A=( $A ${A ${A:- ${A[ $( $(( ) )) } { ' " ` \\ # ; ;; & | < > << <<< <x> $@ $1 ~ $PWD /a:/b : , = 0 9
    alias setenv set salloc : ~a ? [--x] APPTAINER_BIND= PYXIS_CONTAINER_MOUNTS= sudo
    * bash if fi case esac for done function cd eval export mpirun srun shift read ``` API_KEY=x \u201c \x1b
    """.split(),
    *["\n", "\n", "\n#SBATCH ", "\n#PBS ", "\n#!", "docker run ", "apptainer exec ", "\U00100000"],
    *[" "] * 30,
]
_STARTS = [
    "docker run ",
    "podman run ",
    "apptainer run ",
    "srun --container-image=IMG ",
    "#PBS -l ",
    "#SBATCH ",
]
_ENDS = [" IMG p", "\napptainer exec a.sif p", ""]


@settings(max_examples=80)
@given(st.sampled_from(_STARTS), st.lists(st.sampled_from(_TOKENS), max_size=25), st.sampled_from(_ENDS))
def test_any_text_gives_a_refusal_or_a_workload_that_renders_or_says_why_not(start, tokens, end):
    try:
        with mock.patch("subprocess.Popen", side_effect=AssertionError("a program was started")):
            result = imported(start + "".join(tokens) + end)
    except ngcflow.InputError:
        return
    assert "\x1b" not in result.text + "".join(map(str, result.notes))
    if not result.notes:
        ngcflow.render_workload(result.fields, {"scheduler": result.scheduler, "runtime": result.runtime})


def test_a_line_that_stores_a_launch_stands_for_the_use_of_that_variable():
    text = 'A="docker run a:1"\nB="docker run \\\n b:1"\nC="$B -x"\n$A p\n$C q\n'
    assert [fields(text, line=line)["command"] for line in (1, 2, 3)] == [["p"], ["-x", "q"], ["-x", "q"]]


def test_each_launch_in_a_string_of_many_lines_has_its_own_line():
    text = 'echo "date\ndocker run IMG \\\n a\ndocker run IMG b" > job.sh\n'
    assert [fields(text, line=line)["command"] for line in (2, 3, 4)] == [["a"], ["a"], ["b"]]


@pytest.mark.parametrize(
    ("before", "source", "note"),
    [
        ("D=$1", "${D}", "arguments: D (line 1)"),
        ("D=''; while getopts d: o; do D=$OPTARG; done", "${D}", "arguments: D (line 1)"),
        ("L=(); for a; do L+=($a); done; D=${L[1]}", "${D}", "host commands"),
        ("D=/a; printf -v D %d 1", "${D}", "host commands"),
        ("f() { local D=/x; }; D=/a; f", "/a", None),
        ("cd /a; pushd /b; pushd /c; popd; popd; D=$PWD", "/a", None),
        ("set -- /a /b; D=$2", "${D}", "arguments: D (line 1)"),
        ("D=", "<source>", "<source> in mounts"),
    ],
)
def test_where_a_value_comes_from(before, source, note):
    check(f"{before}\ndocker run -v $D:/d IMG p", {"mounts": [f"{source}:/d"]}, note)


def test_the_settings_that_were_not_taken_stay_visible():
    text = imported("A=()\nif [ -f x ]; then A+=(-e X=1); fi\ndocker run ${A[@]} IMG p").text
    assert "#   A+=(-e X=1) # line 2\n" in text
