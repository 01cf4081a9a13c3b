"""What is done with a value, and by which runtime."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from ngcflow.pinning.scan.document import Document
from ngcflow.pinning.scan.keys import Lead, key_words

Role = Literal["pulled", "target", "matched", "derived", "shown", "value"]
Runtime = Literal["docker", "enroot", "apptainer", "shifter", ""]


class Usage(NamedTuple):
    role: Role
    """A `target` is built or pushed. A `derived` value goes into another. Of a `value`, nothing is known."""
    runtime: Runtime = ""
    scheme: str = ""
    needs_scheme: bool = False


_BY_DOCKER, _BY_SHIFTER = Usage("pulled", "docker"), Usage("pulled", "shifter")
_BY_APPTAINER, _BY_ENROOT = Usage("pulled", "apptainer"), Usage("pulled", "enroot")
_TARGET, _MATCHED = Usage("target"), Usage("matched")
_ENGINE = r"\b(?:docker|podman|nerdctl|buildah|crictl|ctr)"
_ENGINES = "docker podman ctl buildah ctr"
_APPTAINER = r"\b(?:singularity|apptainer) (?:-\S+ )*(?:pull|build|exec|run|shell|instance)\b"
_COPY = r"\b(?:(?:docker|podman) (?:image )?tag|skopeo copy|crane (?:cp|copy))(?: -\S+)* [^-\s]\S* $"
# The first row that matches the command, up to the value, wins. A pattern is compiled and tried only if the
# command holds one of the words before it.
_COMMANDS: tuple[tuple[str, str, Usage], ...] = (
    ("from", r"^\W*(?i:FROM) (?:--\S+ )*$|(?:--|,|=)from=$", _BY_DOCKER),
    ("from:", r"^\W*(?i:From): ?$", _BY_APPTAINER),
    ("container-image", r"--container-image[= ]$", _BY_ENROOT),
    ("enroot", r"\benroot (?:import|load)\b(?!.*(?:-o|--output) $)", _BY_ENROOT._replace(needs_scheme=True)),
    ("shifter sbatch", r"\bshifter(?:img)?\b|SBATCH.* --image[= ]$", _BY_SHIFTER),
    ("build bud", r"\b(?:build|bud|builds submit)\b.* (?:-t|--tag)[= ]?$", _TARGET),
    ("destination name= ref=", r"--destination=$|(?:--output|--cache-to|-o)[= ]\S*(?:name|ref)=$", _TARGET),
    ("push commit import", rf"(?:{_ENGINE}|crane|oras) (?:\w+ )?(?:push|commit|import)\b", _TARGET),
    ("tag copy cp", _COPY, _TARGET),
    (_ENGINES, rf"{_ENGINE} (?:image )?(?:rmi|rm|save|images|ls|inspect|history|ps)\b", _MATCHED),
    ("grep sed awk case", r"(?:^|[\s!])(?:e?grep|sed|awk|case) ", _MATCHED),
    ("== != =~ [ (", r"(?:[=!]=|=~|\[ .* =) $|with\($|(?:replace|match|contains)\($", _MATCHED),
    ("-", r"(?: -e| --env| --build-arg| --label| --set)[= ]\S*=$| (?:--name|-v|-o) $", Usage("value")),
    ("singularity apptainer", _APPTAINER, _BY_APPTAINER._replace(needs_scheme=True)),
    ("skopeo", r"\bskopeo (?:copy|inspect)\b", _BY_APPTAINER._replace(needs_scheme=True)),
    (_ENGINES, rf"{_ENGINE} (?:-\S+ )*(?:\w+ )?(?:run|pull|create|tag)\b", _BY_DOCKER),
    ("kubectl", r"\bkubectl\b.* --image[= ]$|\bkubectl set image\b", _BY_DOCKER),
    ("image container", r"--(?:docker-)?image[= ]$|^ ?(?:container|image) $", Usage("pulled")),
    ("(", r"(?:containers\.run|images\.pull|from_registry|docker\.image)\($", Usage("pulled")),
    ("echo print puts log", r"(?:^|[\s;@])(?:echo|printf|print|puts|log\w*(?:\.\w+)?)[ (]", Usage("shown")),
)
_CLUES = {clue for row in _COMMANDS for clue in row[0].split()}
_IMAGE_KEYS = ("image", "container", "puller", "uses")


def usage_of(doc: Document, lead: Lead, end: int) -> Usage:
    """`end` is where the value ends."""
    after = doc.after(end)
    usage = _by_command(doc.text[doc.statement(lead.start)[0] : lead.start][-3000:]) or _by_key(doc, lead)
    if usage.role == "shown" and (
        re.search(r"[|>]", after) or re.search(r"[(`]echo", doc.before(lead.start))
    ):
        usage = Usage("derived")
    elif not lead.key and re.match(r"""\\?["'](?:\s*[:\]]\s*[=\[{"'\w]|\s*[=!]=| in )|\*""", after[:20]):
        usage = Usage("matched") if usage.role == "value" else usage
    if lead.scheme == "docker://" and usage.role == "value":
        usage = Usage("value", "apptainer")
    elif lead.scheme not in ("docker://", "docker:", ""):
        usage = Usage("matched")  # An image in a local engine, which knows it by its tag.
    return usage._replace(scheme=lead.scheme)


@lru_cache(maxsize=1024)
def _by_command(text: str) -> Usage | None:
    """`text` is a statement, up to the value. Its quotes go, as a list of arguments is a command too."""
    text = re.split(r";|&&|\||`|\$\(", re.sub(r"\$\([^()]*\)|`[^`\n]*`", "x", text))[-1]
    text = re.sub(r"""(?:\bf|\\)?["'](?:,(?=\s))?""", "", text)
    command = re.sub(r"(?:\s|\\\s*\n)+", " ", text)
    held = set(filter(command.lower().__contains__, _CLUES))
    rows = (row for row in _COMMANDS if held and not held.isdisjoint(row[0].split()))
    return next((usage for _, pattern, usage in rows if re.search(pattern, command)), None)


def _by_key(doc: Document, lead: Lead) -> Usage:
    words = key_words(lead.key)
    if words == ["uses"]:
        return Usage("pulled")
    if words == ["tags"]:
        return Usage("target")
    before = doc.before(lead.key_at)
    is_argument = lead.separator == "=" and (doc.kind == "toml" or re.search(r"[(,]\s*$", before))
    if not words or words[-1] not in _IMAGE_KEYS or not (lead.separator == ":" or is_argument):
        return Usage("value")
    if lead.key.isupper():
        return Usage("value")  # A variable of a CI file.
    is_docker = lead.key == "image" and (
        "devcontainer" in doc.path
        or (before.strip(" -") == "" != before and doc.has("apiVersion:|services:"))
    )
    return Usage("pulled", "docker" if is_docker else "")
