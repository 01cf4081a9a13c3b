"""What the reader of shell text follows, and the note for what it does not."""

import subprocess

import pytest

import ngcflow
from tests.helpers import needs_bash
from tests.importer import scripts
from tests.importer.helpers import check, imported


def launching(script):
    return script.replace("RUN", "docker run IMG")


@needs_bash
def test_a_script_gives_what_bash_does_or_a_note():
    compared = 0
    for text in map(scripts.script, range(120)):
        if (expected := scripts.by_bash(text)) and (found := scripts.by_import(text)):
            assert found == expected, text
            compared += 1
    assert compared > 20


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("A=1; A=2 | :; : | A=3; { A=4; } | :; RUN $A", ["1"]),
        ("A=1; A=2 && A=3 & RUN $A", ["1"]),
        ("A=1; A=2 && RUN $A &", ["2"]),
        ("A=1; echo 2 | while read A; do :; done; RUN $A", ["1"]),
        ("cd /a; cd /b | :; (cd /c) & RUN $PWD", ["/a"]),
        ("A=1; f() ( A=2 ); f; g() { declare A=3; }; g; RUN $A", ["1"]),
        ("A=1; f() { RUN $A; }; A=2 f", ["2"]),
        ("export A=1; B=2 bash -c 'RUN $A $B'", ["1", "2"]),
        ("IFS=$'\\n'; A='x y'; RUN $A", ["x y"]),
        ('OLD=$IFS; IFS=,; L=(x y); A="${L[*]}"; IFS=$OLD; RUN $A', ["x,y"]),
        ("f() { shift; (shift); if [ a = b ]; then shift; fi; RUN $1; }; f w x y", ["x"]),
        ("HOME=/h; RUN ~/x", ["/h/x"]),
    ],
)
def test_what_is_followed(script, command):
    check(launching(script), {"command": command}, None)


@pytest.mark.parametrize(
    ("script", "note"),
    [
        ("IFS=,; A=x,y; RUN $A", "splitting by IFS (line 1)"),
        ("declare -i A\nA=1+2; RUN $A", "declare -i (line 1)"),
        ("A=1; declare -n B=A; B=2; RUN $A", "declare -n"),
        ("A=1\nsource settings.sh\nRUN $A", "source (line 2)"),
        ('A=1; eval "$(settings)"; RUN $A', "eval"),
        ("A=1; export $(cat .env); RUN $A", "export of names that are not known"),
        ("f() { A=1; [ -f x ] && return; A=2; }; f; RUN $A", "return"),
        ("f() { A=1; }; if x; then f() { A=2; }; fi; f; RUN $A", "a second function f"),
        ("f() { A=$1; }; " + "f 1; " * 10 + "f 2; RUN $A", "a call of f"),
        ('A="x "(y)" z"; RUN $A', "a bracket that no shell would accept"),
        ("A=$(hosts); L=($A); B=${L[0]}; RUN p $B", "${B} in command"),
        ("RUN p job.{0}.sh", "{0} in command"),
        ("RUN python $user", "$user is written $MY_USER"),
        ("A=1; case a in a) . settings.sh;; esac; RUN $A", "source (line 1)"),
        ("A=1; bash -c 'RUN p $A'", "${A} in command"),
        ("cd /a; builtin cd b; RUN $PWD", "builtin (line 1)"),
        ("cd /a; command cd b; RUN $PWD", "command (line 1)"),
        ("f() { set -- x; RUN p $1 z; }; f y", "${1} in command"),
        ("A=a; RUN p ${A^^}", "${A^^} in command"),
        ("RUN p $((7 % 2))", "$((7 % 2)) in command"),
        ('L=(x y); RUN p ${L:+"${L[@]}"}', '${L:+"${L[@]}"} in command'),
        ("A=1; : $((A++)); RUN $A", "${A} in command"),
        ("A='*.txt'; RUN p $A", "* in command"),
        ("A=1; grep -q x y && A=2; RUN $A", "only at run time: A"),
        ("A=1; if [ ${B:-x} = y ]; then A=2; fi; RUN $A", "defaults are used: B"),
        ("cd /a; if x; then cd /b; fi; cd c; RUN $PWD", "only at run time: PWD"),
        ("export A=1; sudo docker run -e A IMG p", "may have kept A"),
    ],
)
def test_what_is_not_followed_has_a_note(script, note):
    check(launching(script), {}, note)


def test_setting_up_the_hosts_tools_casts_no_doubt():
    notes = imported(launching("A=1; source venv/bin/activate; . /etc/profile; RUN $A")).notes
    assert not [note for note in notes if "does not follow" in note.message]


@pytest.mark.parametrize("name", ["PATH", "LD_LIBRARY_PATH"])
def test_a_search_path_that_was_the_hosts_still_is(name):
    text = f"apptainer exec -C --env {name}=/a:${name} a.sif p"
    check(text, {"pass_env": [name], "command": f'export {name}="/a:${{{name}}}"\np'}, "from the host's")
    assert name in ngcflow.render_workload(imported(text).fields, {"runtime": "apptainer"}).text


def test_a_list_of_names_that_host_code_makes_stays_visible():
    text = "V=$(names); srun --container-image=IMG --container-env=$V p"
    check(text, {"pass_env": ["${V}"]}, "${V} in pass_env")


@needs_bash
def test_a_script_that_sets_a_variable_still_reads_the_hosts():
    result = imported('docker run IMG bash -c "A=new; echo $A \\$A"').fields
    assert result["pass_env"] == ["A"]
    assert subprocess.check_output(["bash", "-c", result["command"]], env={"A": "old"}) == b"old new\n"
