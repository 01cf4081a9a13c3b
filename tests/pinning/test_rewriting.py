import os
import shutil
import subprocess
from pathlib import Path

import pytest

import ngcflow
from tests.catalog.conftest import NEW, OLD
from tests.helpers import run
from tests.pinning.helpers import filled, notebook, sample

NOTE = "  # app:§T"
PINNED = [
    ("Dockerfile", "FROM §A:§T AS x\n", "FROM §A:§T@§D AS x\n"),
    ("Dockerfile", 'ARG I="§A:§T"\nFROM $I\n', 'ARG I="§A:§T@§D"\nFROM $I\n'),
    ("Dockerfile", "ARG T=§T\nFROM §A:$T\nFROM §A:$T\n", "ARG T=§T@§D\nFROM §A:$T\nFROM §A:$T\n"),
    ("Dockerfile", "ARG I=§A\nARG T=§T\nFROM $I:$T\n", "ARG I=§A\nARG T=§T@§D\nFROM $I:$T\n"),
    (
        "a.sh",
        "R=nvcr.io/team\ndocker run $R/app:§T\ndocker run $R/app:§T",
        "R=nvcr.io/team\ndocker run $R/app:§T@§D\ndocker run $R/app:§T@§D",
    ),
    (
        "compose.yml",
        "services:\n  a:\n    image: '§A:${T:-§T}' # x",
        "services:\n  a:\n    image: '§A:${T:-§T@§D}' # x",
    ),
    ("workload.yaml", "image: §A:§T\nenroot: {}\n", "image: §A:§T@§D\nenroot: {}\n"),
    (".github/workflows/a.yml", "- uses: docker://§A:§T\n", "- uses: docker://§A:§T@§D\n"),
    ("kustomization.yaml", "- newName: §A\n  newTag: §T\n", "- newName: §A\n  newTag: §T@§D\n"),
    (
        "cr.yaml",
        "a:\n  version: '§T'\n  image: app\n  repository: nvcr.io/team\n",
        f"a:\n  version: '§D'{NOTE}\n  image: app\n  repository: nvcr.io/team\n",
    ),
    ("a.def", "Bootstrap: docker\r\nFrom: §A:§T\r\n", f"Bootstrap: docker\r\nFrom: §A@§D{NOTE}\r\n"),
    (
        "a.sh",
        "apptainer exec docker://§A:§T \\\n  sh -c 'a\nb'\nls",
        f"apptainer exec docker://§A@§D \\\n  sh -c 'a\nb'{NOTE}\nls",
    ),
    (
        "a.sh",
        "I=§A:§T\ndocker pull $I\napptainer pull docker://$I",
        f"I=§A@§D{NOTE}\ndocker pull $I\napptainer pull docker://$I",
    ),
    (
        "a.sh",
        "I=§A:§T\necho $I\nsrun --container-image=$I",
        f"I=nvcr.io#team/app:§D{NOTE}\necho $I\nsrun --container-image=$I",
    ),
    ("a.sh", "#SBATCH --container-image=§A:§T\n", f"#SBATCH --container-image=nvcr.io\\#team/app:§D{NOTE}\n"),
    (
        "a.sh",
        "sbatch <<EOF\nsrun --container-image=nvcr.io#team/app:§T\nEOF\n",
        f"sbatch <<EOF{NOTE}\nsrun --container-image=nvcr.io#team/app:§D\nEOF\n",
    ),
    (
        "a.yml",
        "run: |\n  apptainer pull docker://§A:§T\n",
        f"run: |{NOTE}\n  apptainer pull docker://§A@§D\n",
    ),
    (
        "long.yml",
        "a: |\n  {\n" + '    "x": 1,\n' * 100 + '    "i": "docker://§A:§T"\n  }\nb: 1\n',
        f"a: |{NOTE}\n  {{\n" + '    "x": 1,\n' * 100 + '    "i": "docker://§A@§D"\n  }\nb: 1\n',
    ),
    (
        "list.yml",
        "- run: |\n    ls\n  i: docker://§A:§T\n",
        f"- run: |\n    ls\n  i: docker://§A@§D{NOTE}\n",
    ),
    ("Snakefile", 'rule a:\n  container: "docker://§A:§T"', f'rule a:\n  container: "docker://§A@§D"{NOTE}'),
    ("a.sh", "docker run -v ./build:/b -t §A:§T", "docker run -v ./build:/b -t §A:§T@§D"),
    (
        "a.sh",
        'I=§A:§T\n[ "$I" != "" ]\ndocker image inspect $I || docker pull $I',
        'I=§A:§T@§D\n[ "$I" != "" ]\ndocker image inspect $I || docker pull $I',
    ),
    (
        "a.sh",
        "I=§A:§T\nif x; then\n  I=$1\nfi\nsrun --container-image=$I",
        f"I=nvcr.io#team/app:§D{NOTE}\nif x; then\n  I=$1\nfi\nsrun --container-image=$I",
    ),
    ("Makefile", "a:\rI = docker://§A:§T\r", "a:\r# app:§T\rI = docker://§A@§D\r"),
    (
        "a.sh",
        'I=§A:§T\necho "Run: srun --container-image=$I"',
        f'I=nvcr.io#team/app:§D{NOTE}\necho "Run: srun --container-image=$I"',
    ),
    ("Makefile", "a:\nI = docker://§A:§T\n", "a:\n# app:§T\nI = docker://§A@§D\n"),
    ("a.toml", 'i = "nvcr.io#team/app:§T"', f'i = "nvcr.io#team/app:§D"{NOTE}'),
    ("a.lua", 'local uri = "docker://§A:§T"\n', 'local uri = "docker://§A@§D"  -- app:§T\n'),
    (
        "a.ipynb",
        notebook('print("é\\t")\nx = "§A:§T"\n', output="§A:§T"),
        notebook('print("é\\t")\nx = "§A:§T@§D"\n', output="§A:§T"),
    ),
]


def digest(ngc, tag="23.10-py3"):
    return ngc.tags["team/app"][tag]


@pytest.mark.parametrize(("name", "before", "after"), PINNED)
def test_pin_then_update(ngc, name, before, after):
    path = sample(name, before)
    assert run("pin").exit_code == 0
    assert path.read_bytes().decode() == filled(after, digest(ngc))
    assert ngcflow.pin_paths(write=True).written == ()
    report = ngcflow.check_paths(require_digest=True, online=True)
    assert (report.findings, report.unanswered) == ((), ())

    assert run("outdated", "--update").exit_code == 0
    newer = after.replace("§T", "25.06-py3")
    if name.endswith(".ipynb"):
        newer = newer.replace("25.06-py3", "§T", 1)  # The output, which comes first.
    assert path.read_bytes().decode() == filled(newer, digest(ngc, "25.06-py3"))
    assert run("outdated").exit_code == 0


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.sh", "I=§A:§T\ndocker build -t $I .\ndocker run $I", "built or pushed"),
        ("a.sh", "docker tag x §A:§T", "built or pushed"),
        ("compose.yml", "services:\n  a:\n    build: .\n    image: §A:§T", "built or pushed"),
        ("a.sh", "docker pull §A:§T\ndocker save §A:§T > x", "local image"),
        ("Makefile", "I = §A:§T\na:\n\t$(ENGINE) push $(I)", "built or pushed"),
        ("a.sh", "docker --config x push §A:§T", "built or pushed"),
        ("a.sh", "${ENGINE} tag x §A:§T", "built or pushed"),
        ("a.sh", "ngc registry image push §A:§T", "built or pushed"),
        ("a.sh", "docker manifest create §A:§T x", "built or pushed"),
        ("a.sh", "docker buildx imagetools create -t §A:§T x", "built or pushed"),
        ("a.sh", "I=§A:§T\nif x; then I=other; fi\ndocker push $I", "built or pushed"),
        ("a.py", 'client.images.build(path=".", tag="§A:§T")', "built or pushed"),
        ("Jenkinsfile", 'docker.build("§A:§T")', "built or pushed"),
        ("docker-bake.hcl", 'tags = ["x", "§A:§T"]', "built or pushed"),
        ("a.yml", "with:\n  tags: |\n    x\n    §A:§T", "built or pushed"),
        ("a.yml", "- docker_image:\n    name: §A:§T\n    push: true", "built or pushed"),
        ("skaffold.yaml", "build:\n  artifacts:\n  - image: §A", "built or pushed"),
        ("a.sh", "kind load docker-image §A:§T", "local image"),
        ("a.sh", "case $1 in\n  §A:§T) ls ;;\nesac", "a pattern"),
        ("a.sh", "declare -A M=([§A:§T]=1)", "a key"),
        ("a.yml", "sizes:\n  §A:§T: 1", "a key"),
        ("a.py", 'if x in ("b", "§A:§T"):\n    pass', "a pattern"),
        ("a.py", 'I = "§A:§T"\nif I.endswith("py3"):\n    pass', "made from it"),
        ("a.sh", "I=§A:§T\nN=$(basename $I)", "made from it"),
        ("Makefile", "I = §A:§T\nN = $(subst :,-,$(I))", "made from it"),
        ("a.py", 'V = "§T"\nI = f"§A:{V}"\nout = "x_%s" % V', "variable V"),
        ("a.yml", "v: §T\nimage: §A:{{ v }}\nwhen: v is defined", "variable v"),
        ("a.sh", "apptainer pull docker://§A:§T\napptainer run app_§T.sif", "named after its tag"),
        ("a.sh", "enroot import docker://nvcr.io#team/app:§T\nls team+app+§T.sqsh", "named after its tag"),
        ("a.py", 'SIZES = {"§A:§T": 1}', "a key"),
        ("a.sh", "I=§A:§T\ndocker run --name ${I##*:} $I", "made from it"),
        ("a.sh", "I=§A:§T\ndocker run $I\ndocker build -t $I-mine .", "made from it"),
        ("Dockerfile", "ARG T=§T\nFROM §A:$T\nFROM nvcr.io/team/other:$T", "variable T"),
        ("Dockerfile", "ARG T=§T\nFROM §A:$T\nARG T\nRUN pip install x==$T", "variable T"),
        ("Dockerfile", "ARG V=23.10\nFROM §A:$V-py3", "overrule"),
        ("a.sh", "I=§A:§T\ndocker pull $I\nsrun --container-image=$I", "spell a digest differently"),
        ("a.sh", "#SBATCH --image=§A:§T", "Shifter"),
        ("a.json", '{"i": "docker://§A:§T"}', "no safe place"),
        ("values.yaml", "image:\n  repository: §A\n  tag: §T", "--split"),
        ("cr.yaml", "a:\n  repository: nvcr.io/nvidia\n  image: driver\n  version: 550.1", "OS"),
        ("cr.yaml", "v: &v §T\na:\n  repository: nvcr.io/team\n  image: app\n  version: *v", "anchor"),
        ("README.md", "docker pull §A:§T", "--include docs"),
        ("a.sh", "docker pull §A:§T  # ngcflow: ignore[pin]", "exempts"),
        pytest.param("a.sh", "I=§A:§T\n" + "ls $I\n" * 400 + "docker push $I", "too often", id="many uses"),
        ("Dockerfile", "FROM §A", "no tag"),
        ("Dockerfile", "FROM §A:$T", "not known"),
    ],
)
def test_what_a_digest_would_break_is_left_alone(ngc, name, text, reason):
    path = sample(name, text)
    report = ngcflow.pin_paths(write=True)
    assert path.read_text() == filled(text)
    assert report.left_alone
    assert all(reason in one.reason for one in report.left_alone)
    assert ngc.requests == []


def test_split_tags_and_docs_are_pinned_on_request(ngc):
    values, page = (
        sample("values.yaml", "image:\n  repository: §A\n  tag: '§T'\n"),
        sample("a.md", "`§A:§T`."),
    )
    run("pin", "--split", "--include", "docs")
    assert values.read_text() == filled("image:\n  repository: §A\n  tag: '§T@§D'\n", digest(ngc))
    assert page.read_text() == filled("`§A:§T@§D`.", digest(ngc))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1", "utf-16", "utf-16-be"])
def test_encoding_line_ends_mode_and_links_stay(ngc, encoding):
    text = "\ufeff" * encoding.endswith("be") + "# café\r\n\nFROM §A:§T\r\n\t"
    Path("real").write_bytes(filled(text).encode(encoding))
    Path("twin").write_bytes(filled(text).encode(encoding))
    os.chmod("real", 0o751)
    os.symlink("real", "soft")
    os.link("twin", "hard")
    assert run("pin", "soft", "twin", "hard").exit_code == 0
    wanted = filled(text.replace("§T", "§T@§D"), digest(ngc)).encode(encoding)
    assert [Path(name).read_bytes() for name in ("real", "twin", "hard")] == [wanted] * 3
    assert (os.stat("real").st_mode & 0o7777, os.readlink("soft")) == (0o751, "real")
    assert os.path.samefile("twin", "hard")
    assert sorted(os.listdir()) == ["hard", "real", "soft", "twin"]


def test_nothing_is_written_unless_all_resolves(ngc):
    good, _ = sample("a/Dockerfile", "FROM §A:§T"), sample("b/Dockerfile", "FROM §A:absent")
    result = run("pin")
    assert result.exit_code == 1
    assert "b/Dockerfile:1: nvcr.io/team/app has no tag absent" in result.stderr
    assert "@" not in good.read_text()
    assert run("pin", "--keep-going").exit_code == 3
    assert "@" in good.read_text()


def test_a_failed_write_puts_the_other_files_back(ngc, monkeypatch):
    paths = [sample(f"{folder}/Dockerfile", "FROM §A:§T") for folder in "ab"]
    replace = os.replace

    def fail_on_b(source, target):
        if target.endswith("b/Dockerfile"):
            raise OSError(28, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", fail_on_b)
    result = run("pin")
    assert result.exit_code == 2
    assert "No file was changed" in result.stderr
    assert [path.read_text() for path in paths] == [filled("FROM §A:§T")] * 2
    assert os.listdir("a") == os.listdir("b") == ["Dockerfile"]


def test_a_file_edited_meanwhile_is_not_overwritten(ngc):
    path = sample("Dockerfile", "FROM §A:§T")
    ngc.overrides.append(lambda request: path.write_text("edited") and None)
    assert "changed in the meantime" in run("pin").stderr
    assert path.read_text() == "edited"


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_diff_applies_and_writes_nothing(ngc):
    path = sample("a b/Dockerfile", "# é\r\nFROM §A:§T")
    result = run("pin", "--diff")
    assert (result.exit_code, "@" in path.read_text()) == (1, False)
    subprocess.run(["git", "apply"], input=result.stdout_bytes, check=True)
    assert path.read_bytes().decode() == filled("# é\r\nFROM §A:§T@§D", digest(ngc))
    assert run("pin", "--diff").exit_code == 0


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("name", ["a.mk", 'é "\x1b[2J\n+++ b\\.mk'])
def test_a_diff_of_many_hunks_applies_whatever_the_file_is_called(ngc, name):
    text = "".join("I = docker://§A:§T\n" + "ls\n" * gap for gap in (0, 1, 5, 6, 7, 20, 2))
    path = sample(name, text)
    patch = run("pin", "--diff").stdout_bytes
    assert (patch.count(b"\n@@ "), patch.count(b"\n+++ "), b"\x1b" in patch) == (3, 1, False)
    subprocess.run(["git", "apply"], input=patch, check=True)
    wanted = text.replace("I = docker://§A:§T", "# app:§T\nI = docker://§A@§D")
    assert path.read_text() == filled(wanted, digest(ngc))


def test_a_key_that_a_file_repeats_is_no_variable(ngc):
    sample("pods.yaml", "containers:\n" + "- image: §A:§T\n" * 500)
    assert len(ngcflow.pin_paths().changes) == 500


def test_a_tag_that_the_registry_lacks_is_moved_on_but_never_proposed(ngc):
    sample("Dockerfile", "FROM §A:22.01-py3\nFROM §A:26.01-py3\nFROM §A:§T\n")
    assert [(one.line, one.new_image[-9:]) for one in ngcflow.find_outdated().changes] == [
        (1, "25.06-py3"),
        (3, "25.06-py3"),
    ]


def test_one_token_for_each_repository_and_one_request_for_each_tag(ngc):
    images = [(f"team/r{repository}", str(tag)) for repository in range(3) for tag in range(12)]
    for repository, tag in images:
        ngc.add(repository, tag)
    sample("Dockerfile", "".join(f"FROM nvcr.io/{repository}:{tag}\n" for repository, tag in images * 2))
    assert len(ngcflow.pin_paths().changes) == 72
    assert len(ngc.tokens) == 3
    assert sum(bool(request.authorization) for request in ngc.requests) == 36


def test_pin_never_trusts_the_cache_and_never_upgrades(ngc, monkeypatch):
    path = sample("Dockerfile", "FROM §A:§T")
    ngcflow.inspect_image(filled("§A:§T"))
    with monkeypatch.context() as patch:
        patch.setenv("NGCFLOW_OFFLINE", "1")
        assert run("pin").exit_code == 3
    moved = ngc.add("team/app", "23.10-py3", {"PATCH": "1"})
    run("pin")
    ngc.add("team/app", "23.10-py3", {"PATCH": "2"})
    run("pin")
    assert path.read_text() == filled("FROM §A:§T@§D", moved)


def test_outdated_keeps_to_the_variant_the_site_and_the_range(ngc):
    for tag, env in {"24.01-py3": OLD, "24.02-py3": OLD, "26.01-igpu": OLD, "26.02-py3-rc1": NEW}.items():
        ngc.add("team/app", tag, env)
    path = sample("Dockerfile", "FROM §A:§T")

    def newest(**options):
        return [change.new_image.partition(":")[2] for change in ngcflow.find_outdated(**options).changes]

    assert newest() == ["25.06-py3"]
    assert newest(site={"gpu": "V100"}) == ["24.02-py3"]
    assert newest(version="<24.02") == ["24.01-py3"]
    result = run("outdated")
    assert (result.exit_code, result.stdout) == (1, filled("Dockerfile:1: §A:§T -> 25.06-py3\n"))
    assert path.read_text() == filled("FROM §A:§T")

    sample("Dockerfile", "FROM §A:24.02-py3")
    report = ngcflow.find_outdated(site={"gpu": "V100"})
    assert report.changes == ()
    assert "no newer tag is known to run" in report.left_alone[0].reason


def test_a_shared_variable_moves_only_if_all_its_images_agree(ngc):
    for tag in ("23.10-sdk", "25.06-sdk"):
        ngc.add("team/other", tag)
    text = "ARG V=23.10\nFROM §A:${V}-py3\nFROM nvcr.io/team/other:${V}-sdk\n"
    path = sample("Dockerfile", text)
    assert run("outdated", "--update").exit_code == 0
    assert path.read_text() == filled(text.replace("23.10", "25.06"))

    ngc.add("team/other", "25.08-sdk")
    sample("Dockerfile", text)
    result = run("outdated", "--update", "--refresh")
    assert (result.exit_code, result.stdout.count("Change it by hand")) == (1, 2)
    assert path.read_text() == filled(text)


def test_a_tag_stays_if_a_file_is_named_after_it(ngc):
    text = "apptainer pull docker://§A:§T\napptainer run app_§T.sif"
    path = sample("a.sh", text)
    assert "named after its tag" in run("outdated", "--update").stdout
    assert path.read_text() == filled(text)


def test_a_new_tag_that_yaml_would_misread_gets_quotes(ngc):
    for tag in ("1.9", "1.10"):
        ngc.add("team/other", tag)
    path = sample("values.yaml", "image:\n  repository: nvcr.io/team/other\n  tag: 1.9\n")
    run("outdated", "--update")
    assert path.read_text().endswith('tag: "1.10"\n')


def test_outdated_answers_offline_from_the_snapshot():
    sample("Dockerfile", "FROM nvcr.io/nvidia/pytorch:23.10-py3")
    report = ngcflow.find_outdated(site={"gpu": "V100"}, offline=True)
    assert [change.new_image for change in report.changes] == ["nvcr.io/nvidia/pytorch:24.12-py3"]
    assert "snapshot" in report.notes[0].message


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("docker run §A:§T", "§T@§D"),
        ("apptainer exec docker://§A:§T ls", "@§D (for Apptainer)"),
        ("srun --container-image=§A:§T", ":§D (for Enroot)"),
    ],
)
def test_pin_reports_the_spelling_that_it_wrote(ngc, text, said):
    path = sample("a.sh", text)
    said = filled(said, ngc.tags["team/app"]["23.10-py3"][:19])
    assert run("pin").stdout == filled(f"a.sh:1: §A:§T -> {said}\n")
    assert said.split()[0] in path.read_text()
