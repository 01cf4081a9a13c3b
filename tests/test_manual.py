"""The manual's commands and files work, and its picture shows what they print."""

import inspect
import os
import re
import shlex
import shutil
from html import escape
from textwrap import wrap

import click
import pytest
import yaml

import ngcflow
from ngcflow.cli.root import cli
from tests.catalog.fake_registry import on_loopback
from tests.helpers import IMAGE, ROOT, run, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
# What needs an engine or a job is only parsed here. tests/engines/test_manual.py runs the README's example.
NEEDS_AN_ENGINE = (
    r"run|shell|pull|secrets|doctor|gpus|site detect|bench run|bench upgrade|logs|get|cancel|explain( last)?$"
    r"|deploy|render .*--digest|status \$"
)
# A command starts a line, or follows a prompt, `$(`, a pipe, `;` or `&&`.
COMMAND_LINE = r"(?m)(?:(?<=^)|(?<=\$\()|(?<=[$|;&] ))(?=ngcflow (.*))"
COMMAND_AND_OUTPUT = r"(?m)^\$ (ngcflow [^|\n]*)\n((?:[^$].*\n)+)"
# Every other command of the manual must exit with 0.
EXIT_CODES = {
    "outdated": 1,  # The examples' image has a newer release.
    "pin --diff": 1,  # There is a change that it has not made.
    "render train.yaml --site dgx2": 1,  # The picture shows an image that does not fit.
}
OOM = "[rank3]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n"


def blocks(page, language):
    return re.findall(rf"(?ms)^```(?:{language})\n(.*?)^```", page.read_text())


def commands_in(text):
    """The arguments of each ngcflow command in a shell script."""
    for line in re.findall(COMMAND_LINE, text.replace("\\\n", "")):
        words = shlex.shlex(line.partition(')"')[0], posix=True, punctuation_chars=True)
        words.whitespace_split = True
        command = []
        for word in words:
            if set(word) <= set("|&;<>()"):
                break
            command.append(word)
        yield command


def parse_only(words):
    """Raises a UsageError if the command would refuse these arguments."""
    command = cli
    while isinstance(command, click.Group):
        command = command.get_command(None, words.pop(0))
    command.make_context(command.name, words)


def run_example(words):
    if words[0] == "pin":
        # Only a registry knows a digest.
        with on_loopback() as registry:
            registry.add("nvidia/pytorch", IMAGE.rpartition(":")[2])
            return run(*words, env={"NGCFLOW_OFFLINE": "", "NGCFLOW_REGISTRY_URL": registry.base})
    if words[0] == "import":
        # An earlier example has written the file that this one names.
        return run(*words, "--force", input=f"docker run {IMAGE} x")
    piped = {"explain": OOM, "render": f"image: {IMAGE}\ncommand: x"}
    return run(*words, input=piped.get(words[0]))


@pytest.fixture
def _files(monkeypatch):
    """Those that the examples name."""
    monkeypatch.setenv("NGCFLOW_OFFLINE", "1")
    monkeypatch.setenv("COLUMNS", "80")
    shutil.copytree(ROOT / "examples/train", "train")
    log = (ROOT / "examples/dgx2-resnet.log").read_text()
    for name in ("examples/dgx2-resnet.log", "resnet50.bench.json", "accepted.bench.json"):
        write(name, log)
    for name in ("workload.yaml", "train.yaml"):
        write(name, blocks(ROOT / "README.md", "yaml")[0])
    for name in ("slurm-1234.out", "slurm-1234.err"):
        write(name, f"step 1\n{OOM}")
    for name in ("mine", "mycluster"):
        write(f"config/ngcflow/sites/{name}.yaml", "extends: bcm-slurm")
    write("line.txt", f"docker run {IMAGE} python train.py\n")


def write_shown_file(page):
    """Those that the page imports. For other pages, `check` and `pin` would find their images."""
    for name, text in re.findall(r"(?s)\$ cat (line.txt|compose.yaml)\n(.*?)\$ ngc", page.read_text()):
        write(name, text)


@each_page
@pytest.mark.usefixtures("_files")
def test_its_commands_exit_as_they_should(page, monkeypatch):
    if page.name == "tutorial.md":
        return  # It has a test of its own.
    monkeypatch.setenv("NGCFLOW_SITE", "mine")
    write_shown_file(page)
    for words in commands_in("".join(blocks(page, "sh|console|text"))):
        if re.match(NEEDS_AN_ENGINE, " ".join(words)):
            parse_only(words)
        else:
            result = run_example(words)
            assert result.exit_code == EXIT_CODES.get(" ".join(words), 0), (words, result.stderr)


@each_page
@pytest.mark.usefixtures("_files")
def test_they_print_what_it_shows(page):
    write_shown_file(page)
    for line, shown in re.findall(COMMAND_AND_OUTPUT, "".join(blocks(page, "console"))):
        result = run(*next(commands_in(line)))
        assert (result.exit_code, result.stdout) == (0, shown)


@each_page
def test_its_workloads_sites_and_programs_load(page):
    for text in blocks(page, "yaml"):
        if page.name == "pinning.md":
            break  # Its YAML is for CI systems.
        fields = yaml.safe_load(text)
        if "rules" in fields:
            assert ngcflow.explain_log(write("log", OOM), rules=write("rules.yaml", text)).causes
        elif fields.keys() & {"extends", "scheduler"}:
            assert ngcflow.load_site(write("site.yaml", text)).settings
        else:
            assert ngcflow.load_workload(write("w.yaml", text), overrides={"image": IMAGE}).name
    for text in blocks(page, "python"):
        exec(text, {})


def test_the_policy_and_the_baseline_that_it_shows_are_read():
    page = ROOT / "docs/pinning.md"
    write("ngcflow.toml", blocks(page, "toml")[0])
    write("ngcflow-baseline.json", blocks(page, "json")[0])
    write("run.sh", "docker run nvcr.io/nvidia/pytorch\n" * 2)
    report = ngcflow.check_paths()
    assert (report.baselined, {finding.rule for finding in report.findings}) == (2, {"not-mirrored"})


def test_there_is_something_to_check():
    assert len(list(commands_in("".join(blocks(PAGES[0], "sh"))))) >= 5


@pytest.mark.usefixtures("_files")
def test_the_picture_is_current():
    lines = []
    for command in (
        "render train.yaml --site dgx2",
        "resolve pytorch --driver 535.161.08 --gpu V100",
        "bench parse examples/dgx2-resnet.log",
        "explain slurm-1234.out",
    ):
        result = run(*command.split())
        assert result.exit_code == EXIT_CODES.get(command, 0), result.stderr
        printed = (result.stdout or result.stderr).splitlines()
        shown = [part for line in printed for part in wrap(line, 100, subsequent_indent="  ")]
        lines += [("#76b900", f"$ ngcflow {command}"), *(("#e6edf3", line) for line in shown), ("", "")]
    width = 40 + 8 * max(len(line) for _, line in lines)
    height = 20 + 18 * len(lines)
    picture = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="ui-monospace, Menlo, Consolas, monospace" font-size="13">\n'
        '<rect width="100%" height="100%" rx="8" fill="#0d1117"/>\n'
    )
    for at, (colour, line) in enumerate(lines):
        place = f'x="20" y="{30 + 18 * at}" fill="{colour}" xml:space="preserve"'
        if line:
            picture += f"<text {place}>{escape(line)}</text>\n"
    file = ROOT / "docs/terminal.svg"
    if os.environ.get("NGCFLOW_UPDATE"):
        file.write_text(picture + "</svg>\n", encoding="utf-8")
    assert file.read_text(encoding="utf-8") == picture + "</svg>\n"


def test_the_api_page_names_each_function_and_error_and_nothing_that_is_gone():
    named = set(re.findall(r"`(\w+)[`(]", (ROOT / "docs/api.md").read_text()))
    public = {name: getattr(ngcflow, name) for name in ngcflow.__all__}
    for name, value in public.items():
        if inspect.isfunction(value):
            assert inspect.getdoc(value), name
        if inspect.isfunction(value) or issubclass(value, Exception):
            assert name in named
    assert {name for name in named if name.istitle()} <= {*public, "None"}
