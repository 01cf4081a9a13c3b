import json
from pathlib import Path

import ngcflow
from tests.helpers import write

APP = "nvcr.io/team/app"
TAG = "23.10-py3"


def filled(text, digest=""):
    """In a sample, §A is the name of the image, §T its tag, and §D its digest."""
    return text.replace("§A", APP).replace("§T", TAG).replace("§D", digest)


def sample(name, text, digest=""):
    write(name, "")
    Path(name).write_bytes(filled(text, digest).encode())
    return Path(name)


def checked(name, text, **options):
    sample(name, text, "sha256:" + "ab" * 32)
    return ngcflow.check_paths(name, **options)


def notebook(*cells, output=""):
    def cell(text):
        if text.startswith("md:"):
            return {"cell_type": "markdown", "metadata": {}, "source": [text[3:]]}
        outputs = [{"output_type": "stream", "text": [output]}]
        return {"cell_type": "code", "metadata": {}, "outputs": outputs, "source": text.splitlines(True)}

    return json.dumps({"cells": list(map(cell, cells)), "nbformat": 4}, indent=1, ensure_ascii=False)
