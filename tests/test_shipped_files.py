"""The recipes, examples, schemas and reference. NGCFLOW_UPDATE=1 rewrites those that are generated."""

import os
import re
import shutil

import jsonschema
import pytest
import yaml

import ngcflow
from tests.helpers import IMAGE, ROOT, run
from tests.reference import commands_page, fields_page, json_page

EXAMPLES = {
    "train.docker.sh": "train.yaml --target docker",
    "train.podman.sh": "train.yaml --target podman",
    "train.enroot.sh": "train.yaml --target enroot",
    "train.apptainer.sh": "train.yaml --target apptainer",
    "train.pyxis.sbatch": "train.yaml --site bcm-slurm --nodes 2",
    "train.slurm-apptainer.sbatch": "train.yaml --target slurm-apptainer --nodes 2",
    "train.pbs": "train.yaml --target pbs --nodes 2",
    "train.pod.yaml": "train.yaml --target pod",
    "train.k8s.yaml": "train.yaml --site k8s-gpu-operator --nodes 2",
    "dgx2-resnet.pbs": "dgx2-resnet --site dgx2",
    "train.runai.yaml": "train.yaml --site runai --set kubernetes.project=team-a --nodes 2",
    "llama.docker.sh": "nim --target docker",
    "llama.nim.yaml": "nim --site k8s-gpu-operator --target nim --set serve.replicas=1..4",
    "vllm.k8s.yaml": "vllm --site k8s-gpu-operator --set serve.replicas=1..4",
    "vllm.knative.yaml": "vllm --target knative --set serve.replicas=0..4",
}


def assert_current(path, text):
    if os.environ.get("NGCFLOW_UPDATE"):
        path.write_text(text, encoding="utf-8")
    assert path.read_text(encoding="utf-8") == text


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_examples_are_current(name, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    text = run("render", *EXAMPLES[name].split()).stdout
    assert_current(ROOT / "examples/rendered" / name, text.replace(str(tmp_path), "/path/to/examples"))
    assert f"`{EXAMPLES[name]}`" in (ROOT / "examples/README.md").read_text()


@pytest.mark.parametrize("kind", ["workload", "site"])
def test_the_schemas_are_current(kind):
    jsonschema.Draft7Validator.check_schema(ngcflow.schema(kind))
    assert_current(ROOT / f"docs/schemas/{kind}.json", run("schema", kind).stdout)


@pytest.mark.parametrize("page", [fields_page, commands_page, json_page], ids=lambda page: page.NAME)
def test_the_reference_is_current(page):
    assert_current(ROOT / "docs/reference" / page.NAME, page.text())


@pytest.mark.parametrize("recipe", ngcflow.list_recipes(), ids=lambda recipe: recipe.name)
def test_a_recipe_fits_its_schema_and_renders_everywhere(recipe):
    uncommented = re.sub(r"(?m)^( *)# (?=[a-z_]+:| +/)", r"\1", recipe.text)
    for text in (recipe.text, uncommented):
        fields = yaml.safe_load(text)
        jsonschema.validate(fields, ngcflow.schema(recipe.kind))
        if recipe.kind == "site":
            workload = {"image": IMAGE, "command": "x", "kubernetes": {"project": "a"}}
            assert IMAGE.partition("/")[2] in ngcflow.render_workload(workload, fields, force=True).text
            continue
        site = {"kubernetes": {"volumes": {"/": {"pvc": "all"}}, "project": "a"}}
        for target in targets_of(recipe.name, fields, text):
            assert ngcflow.render_workload(fields, site, target=target).target == target


def targets_of(name, fields, text):
    if name == "notebook-half-gpu":
        return ["runai", "kai"]
    if "nodes" in fields:
        return ["pyxis", "slurm-apptainer", "pbs", "mpijob", "runai", "kai", *["k8s"] * ("mpi" not in fields)]
    left_out = {"pod", "pytorchjob", "trainjob", "mpijob"} if "serve" in fields else {"knative"}
    if name == "nim":  # It is not public, so it needs a network of its own.
        left_out |= {"apptainer", "enroot", "pyxis", "slurm-apptainer", "pbs"}
    # Without a container there are no mounts, and no image with a command of its own.
    left_out |= {"host"} if re.search("mounts|/output", text) or name == "nim" else set()
    return set(ngcflow.list_targets()) - left_out - ({"nim"} - {name})


@pytest.mark.parametrize(
    "fields", [{"volumes": []}, {"nodes": 0}, {"time": 60}, {"slurm": {"gpu_request": "x"}}]
)
def test_the_schema_marks_what_ngcflow_refuses(fields):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"image": IMAGE, **fields}, ngcflow.schema("workload"))
