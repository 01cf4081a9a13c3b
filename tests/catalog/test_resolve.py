import json
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner

import ngcflow
from ngcflow.catalog import rebuild
from ngcflow.images import snapshot
from tests.catalog.conftest import NEW, OLD
from tests.catalog.fake_registry import framework, mirror_snapshot
from tests.helpers import run, run_json, write

V100 = ["--driver", "535.161.08", "--gpu", "V100"]
CUDA_13 = framework("13.0.1.012", "580.82.07", "7.5 8.0 9.0")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("pytorch --driver 535.161.08 --gpu V100", "pytorch:24.12-py3"),
        ("nvidia/pytorch --driver 535.161.08 --gpu V100 --fit native", "pytorch:23.10-py3"),
        ("nvcr.io/nvidia/pytorch --gpu B200 --version <25.02", "pytorch:25.01-py3"),
        ("pytorch --driver 550.54.15 --gpu RTX4090", "pytorch:25.06-py3"),
        ("pytorch --version >=24.06,<25", "pytorch:24.12-py3"),
        ("pytorch --version <25.08", "pytorch:25.06-py3"),
        ("pytorch --version 18.12", "pytorch:18.12.1-py3"),
        ("pytorch --variant py3-igpu", "pytorch:26.02-py3-igpu"),
        ("pytorch:24.01-py3-igpu --arch arm64", "pytorch:26.02-py3-igpu"),
        ("pytorch --site dgx2", "pytorch:22.12-py3"),
        ("pytorch --site dgx2 --driver 580.95.05", "pytorch:24.12-py3"),
        ("tensorflow", "tensorflow:25.02-tf2-py3"),
        ("tensorflow --variant tf1-py3", "tensorflow:23.03-tf1-py3"),
        ("tritonserver --version 25.07", "tritonserver:25.07-py3"),
        ("nemo --version 25.04", "nemo:25.04.03"),
        ("nemo --version <25.04", "nemo:25.02.01"),
    ],
)
def test_known_answers_offline(arguments, expected):
    result = run("resolve", *arguments.split(), "--offline")
    assert (result.exit_code, result.stdout) == (0, f"nvcr.io/nvidia/{expected}\n")
    assert "built-in snapshot of 2026-" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("pytorch --version 25.07", 1, "no release ==25.07.*"),
        ("pytorch --gpu B200 --version <25", 1, "B200 needs CUDA 12.8"),
        ("pytorch --driver 550.54.15 --gpu RTX4090 --version >=25.08", 1, "GeForce"),
        ("pytorch --driver 535 --version >=24 --fit native", 1, "leave out --fit"),
        ("pytorch --variant py3-igpu --arch amd64", 1, "arm64 processors only"),
        ("pytorch:24.12", 1, "The nearest are: 24.12-py3"),
        ("tensorflow:24.12-py3", 1, "24.12-tf2-py3"),
        ("tritonserver --variant sdk", 1, "py3-sdk"),
        ("tensorflow --version <19", 1, "py2"),
        ("pytorch --version newest", 2, ">=24.06"),
        ("pytorch --digest", 3, "digest"),
        ("pytroch", 3, "Did you mean nvidia/pytorch?"),
        ("nemo --version <2 --gpu V100", 4, "not known"),
        ("tritonserver --variant py3-igpu --driver 580", 4, "not known"),
    ],
)
def test_negative_answers_print_no_reference(arguments, code, words):
    result = run("resolve", *arguments.split(), "--offline")
    assert (result.exit_code, result.stdout, words in result.stderr) == (code, "", True), result.stderr


def test_a_compatibility_mode_is_named_with_the_newest_native_tag():
    found = run_json("resolve", "pytorch", *V100, "--offline")
    assert (found["fit"]["verdict"], found["digest"], found["source"]) == ("forward", None, "snapshot")
    assert (found["cuda"], found["newest_native"]) == ("12.6.3", "nvcr.io/nvidia/pytorch:23.10-py3")
    assert "23.10-py3, which --fit native selects" in run("resolve", "pytorch", *V100, "--offline").stderr


def test_a_cold_resolve_needs_seven_requests_and_a_warm_one_none(ngc):
    mirror_snapshot(ngc, "nvidia/pytorch")
    cold = run_json("resolve", "pytorch", *V100, "--digest")
    assert cold["image"] == f"nvcr.io/nvidia/pytorch:24.12-py3@{ngc.tags['nvidia/pytorch']['24.12-py3']}"
    assert (cold["source"], len(ngc.requests)) == ("registry", 7)
    warm = run_json("resolve", "pytorch", *V100, "--digest")
    assert (warm["image"], warm["source"], len(ngc.requests)) == (cold["image"], "cache", 7)


@pytest.mark.parametrize("newer", [1, 2, 7, 8, 9, 20])
def test_each_tag_that_the_snapshot_lacks_costs_four_more(ngc, newer):
    mirror_snapshot(ngc, "nvidia/pytorch")
    for number in range(newer):
        ngc.add("nvidia/pytorch", f"30.{number + 1:02}-py3", CUDA_13)
    assert ngcflow.resolve_image("pytorch", driver="535.161.08", gpu="V100").image.tag == "24.12-py3"
    assert len(ngc.requests) == 7 + 4 * newer


@pytest.mark.parametrize("failing", range(20))
def test_looking_ahead_wastes_at_most_one_tag(ngc, failing):
    for number in range(30):
        ngc.add("team/many", f"{30 - number}.0", CUDA_13 if number < failing else OLD)
    assert (
        ngcflow.resolve_image("team/many", driver="535.161.08", gpu="V100").image.tag == f"{30 - failing}.0"
    )
    assert len(ngc.requests) <= 8 + 4 * (failing + 1)


def test_an_images_config_wins_over_its_month_and_over_the_snapshot(ngc):
    ngc.add("nvidia/nemo", "25.04.01", OLD)
    assert ngcflow.resolve_image("nemo", gpu="V100").image.tag == "25.04.01"
    ngc.add("nvidia/pytorch", "24.12-py3", NEW)
    ngc.add("nvidia/pytorch", "23.10-py3", OLD)
    assert ngcflow.resolve_image("pytorch", gpu="V100").image.tag == "23.10-py3"


def test_aliases_candidates_and_deleted_tags_are_never_chosen(ngc):
    for tag in ("latest", "2", "2.0", "2.1.0rc1", "2.0.4-pb6", "1.9.1"):
        ngc.add("nim/meta/llama", tag, NEW)
    ngc.tags["nim/meta/llama"]["2.0.1"] = "deleted"
    assert ngcflow.resolve_image("nim/meta/llama", gpu="H100").image.tag == "1.9.1"


def test_variants_are_never_guessed_among(ngc):
    for tag in ("26.06-cuda13.3-devel", "26.06-cuda13.3-runtime", "26.03-cuda13.2-devel"):
        ngc.add("nvidia/cuda-dl-base", tag)
    result = run("resolve", "cuda-dl-base")
    assert (result.exit_code, "cuda13.3-runtime" in result.stderr) == (2, True)
    assert run("resolve", "cuda-dl-base", "--variant", "cuda*-devel").stdout.endswith(
        ":26.06-cuda13.3-devel\n"
    )


def test_tags_without_an_order_and_images_without_cuda_are_inconclusive(ngc):
    for tag in ("29Oct2020", "10Feb2021"):
        ngc.add("hpc/lammps", tag)
    assert (run("resolve", "hpc/lammps").exit_code, "have no order" in run("tags", "hpc/lammps").stderr) == (
        4,
        True,
    )
    for number in range(20):
        ngc.add("team/plain", f"v1.{number}")
    ngc.requests.clear()
    assert (run("resolve", "team/plain", *V100).exit_code, len(ngc.requests)) == (4, 15)


def test_inspects_exit_code_is_the_verdict(ngc):
    write("site.yaml", "gpu: V100")
    codes = [
        run("inspect", image, "--site", "site.yaml").exit_code
        for image in ("team/app:23.10-py3", "team/app:25.06-py3")
    ]
    assert [*codes, run("inspect", "nemo:1.6.1", "--gpu", "V100", "--offline").exit_code] == [0, 1, 4]


def test_the_snapshot_is_rebuilt_from_a_registry(ngc, tmp_path):
    ngc.add("team/app", "26.01-py3", NEW, by_arch={"arm64": {"TORCH_CUDA_ARCH_LIST": "9.0"}})
    assert CliRunner().invoke(rebuild.main, ["team/app", "--output", str(tmp_path)]).exit_code == 0
    data = json.loads(Path("team+app.json").read_text())
    record = snapshot.Snapshot(data["as_of"], data["tags"], {})
    assert list(record.tags) == ["23.10-py3", "25.06-py3", "26.01-py3"]
    assert record.entry("26.01-py3", "arm64").facts.gpu_architectures == ["9.0"]
    assert record.entry("23.10-py3", None).facts.driver == "535.104.05"

    ngc.overrides.append(lambda request: (503, {}, b""))
    assert CliRunner().invoke(rebuild.main, ["pytorch", "--output", str(tmp_path)]).exit_code == 1
    assert not Path("nvidia+pytorch.json").exists()


def test_a_pattern_takes_the_newest_cuda_among_its_variants(ngc):
    for cuda in ("11.8", "12.0", "12.8"):
        ngc.add("team/many", f"25.06-cuda{cuda}", {"CUDA_VERSION": cuda})
    for gpu in ("B200", "A100"):
        assert ngcflow.resolve_image("team/many", variant="cuda*", gpu=gpu).image.tag == "25.06-cuda12.8"


@pytest.mark.parametrize(("part", "status"), [("manifests", 503), ("blobs", 404)])
def test_a_fault_of_the_registry_never_changes_the_answer(ngc, part, status):
    ngcflow.inspect_image("team/app:23.10-py3")
    ngc.overrides.append(lambda request: part in request.path and (status, {}, b""))
    result = run("resolve", "team/app", "--gpu", "H100")
    assert (result.exit_code, result.stdout) == (3, "")


def test_a_refused_older_tag_does_not_spoil_the_answer(ngc):
    ngc.overrides.append(lambda request: "23.10" in request.path and (402, {}, b""))
    result = run("resolve", "team/app", "--gpu", "H100", "--driver", "535.161.08")
    assert (result.stdout, "No native one was found" in result.stderr) == (
        "nvcr.io/team/app:25.06-py3\n",
        True,
    )


def test_a_reply_without_tags_is_not_taken_for_an_empty_repository(ngc):
    ngc.overrides.append(lambda request: (200, {}, b'{"errors": []}'))
    assert run("resolve", "team/app").exit_code == 3
    ngc.overrides.clear()
    assert run("resolve", "team/app").exit_code == 0


def test_configs_are_fetched_together(ngc):
    for number in range(3):
        ngc.add("team/many", f"{number + 1}.0", CUDA_13)
    both = threading.Barrier(2, timeout=60)
    ngc.overrides.append(lambda request: request.path.endswith(("/1.0", "/2.0")) and both.wait() is None)
    assert run("resolve", "team/many", *V100).exit_code == 1


def test_a_site_without_a_driver_is_pointed_out():
    resolve = ["resolve", "pytorch", "--offline", "--site", write("mine.yaml", "gpu: H100\n")]
    result = run(*resolve)
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 1)
    assert "names no driver, so the driver was not checked" in result.stderr
    assert "names no driver" not in run(*resolve, "--driver", "580.82.07").stderr


def test_the_reason_for_a_fit_has_lines_of_its_own():
    lines = run(
        "resolve", "pytorch", "--offline", "--driver", "550.54.15", "--gpu", "RTX4090"
    ).stderr.splitlines()
    assert "note: 25.06-py3 fits as minor-version." in lines
    assert max(map(len, lines)) < 160


def test_a_search_in_the_snapshot_has_no_empty_columns():
    assert run("search", "pytorch", "--offline").stdout.split() == ["REPOSITORY", "nvcr.io/nvidia/pytorch"]


def test_inspect_fits_80_columns_with_its_digest_whole(ngc):
    digest = ngc.tags["team/app"]["25.06-py3"]
    for version in (":25.06-py3", f"@{digest}"):
        lines = run("inspect", f"nvcr.io/team/app{version}").stdout.splitlines()
        assert lines[1].split() == ["digest", digest]
        assert max(map(len, lines)) <= 80


def test_a_refusal_names_the_range_that_was_searched():
    result = run("resolve", "pytorch", "--gpu", "V100", "--version", "25.06", "--offline")
    assert result.exit_code == 1
    assert "pytorch in the range 25.06 runs on V100" in result.stderr
