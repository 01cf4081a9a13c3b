"""What a file's path says about its language and its purpose."""

from __future__ import annotations

import re
from typing import Literal

Context = Literal["code", "comments", "docs", "tests", "data"]

_SUFFIXES = {
    "shell": "sh bash zsh ksh csh sbatch slurm sub pbs qsub job lsf batch bats",
    "yaml": "yaml yml",
    "powershell": "ps1 psm1",
    "python": "py pyi smk bzl bazel",
    "toml": "toml",
    "json": "json jsonc json5 jsonl",
    "notebook": "ipynb",
    "lua": "lua",
    "terraform": "tf tfvars hcl",
    "definition": "def",
    "make": "mk make",
    "env": "env",
    "dockerfile": "dockerfile containerfile",
    "braces": "go js jsx mjs ts tsx java groovy kt scala c cc cpp h hpp cu cs rs nf jsonnet cue bicep",
    "prose": "md mdx markdown rst adoc rmd qmd html htm tex org",
    "table": "csv tsv log out err patch diff lock spdx sarif svg",
}
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_NAMES = (
    ("dockerfile", r"dockerfile|containerfile"),
    ("make", r"^(gnu)?makefile"),
    ("definition", r"^(singularity|apptainer)($|\.)"),
    ("env", r"^\.env"),
    ("python", r"^(snakefile|tiltfile|workspace)$"),
    ("braces", r"^jenkinsfile|^nextflow\.config$"),
    ("prose", r"^(readme|changelog|changes|news|notice|license|history)($|\.)"),
)
_TESTS = r"(^|/)((_*tests?_*|test_?data|testing|fixtures|golden|e2e)/|test_[^/]*$)|[_.](test|spec)\.\w+$"


def kind_of(path: str, text: str) -> str:
    name = re.sub(
        r"(\.(j2|jinja2?|tpl|tmpl|template|in|example|sample))+$", "", path.rpartition("/")[2].lower()
    )
    if kind := _KINDS.get(name.rpartition(".")[2] if "." in name else ""):
        return kind
    if kind := next((kind for kind, pattern in _NAMES if re.search(pattern, name)), None):
        return kind
    head = text[:2000]
    if re.match(r"#!.*python", head):
        return "python"
    if re.match(r"#!.*sh\b", head) or re.search(r"(?m)^#(SBATCH|PBS|BSUB) ", head):
        return "shell"
    if re.match(r"diff |--- .*\n\+\+\+ |From [0-9a-f]{40} ", head):
        return "table"
    if re.search(r"(?im)^bootstrap *:", head):
        return "definition"
    return "dockerfile" if re.search(r"(?m)^FROM \S", head) else "text"


def context_of(path: str, kind: str) -> Context:
    """`path` is relative to the project, as the folders above it say nothing."""
    path = path.lower()
    if kind == "table" or re.search(r"sbom|\.spdx\.|\.cdx\.", path.rpartition("/")[2]):
        return "data"
    if kind == "prose" or re.search(r"(^|/)(docs?|documentation|issue_template)/", path):
        return "docs"
    return "tests" if re.search(_TESTS, path) else "code"
