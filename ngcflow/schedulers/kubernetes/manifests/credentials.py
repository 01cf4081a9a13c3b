"""Which files of a code folder look like credentials, and so must stay out of a manifest.

Tools keep their logins in hidden files, so those are judged more strictly than the others.
So are files whose names speak of secrets.
"""

from __future__ import annotations

import hashlib
import os
import re

from ngcflow.redaction import PRIVATE_KEY, RANDOM, SHAPE, SHAPE_ANYWHERE, is_secret_name, possible_secrets
from ngcflow.workload.units import MIB

_PROGRAMS = (".py", ".sh", ".bash", ".ipynb", ".r", ".jl", ".lua", ".js", ".c", ".cpp", ".cu")
_KEY_STORES = (".p12", ".pfx", ".jks", ".keytab", ".ppk")
# A hidden file or folder with one of these words in its name holds logins, in forms that a search misses.
_STORE_WORDS = frozenset(
    """
    env envrc direnv flaskenv renviron netrc authinfo npmrc yarnrc pypirc condarc curlrc wgetrc terraformrc
    pgpass cnf htpasswd s3cfg boto dockercfg databrickscfg kubeconfig erlang xauthority
    ssh gnupg gpg pki aws azure gcloud gsutil oci kube docker ngc enroot apptainer singularity mc
    kaggle huggingface clearml comet terraform vault cert certs pem keys login pw pwd
    """.split()
)
_STORE_NAME = (
    r"secret|token(?!iz)|passw|credential|cookie|history|keyring"
    # Where the tools of a home folder keep their state, and an editor its copy of any file.
    r"|^\.(config|cache|local|viminfo)$|\.sw[a-p]$"
)
# A larger file is data, in which the search for passwords is slow and finds some by chance.
_MAX_SETTINGS_BYTES = MIB
# Files in plain view that are made to hold logins. A speech model's tokens.txt is its vocabulary.
_LOGIN_FILE = (
    r"(?:^|/)(?:secrets?|credentials?)/"
    r"|(?:^|[/_.-])(?:secrets?|credentials?|creds|kubeconfig|netrc|htpasswd|pgpass)(?:[_.-][^/]*)?$"
    r"|\.(?:env|tfvars|tfstate|tfstate\.backup)$|(?:^|/)(?:rclone|pip|admin)\.conf$"
)
_VOCABULARY = "tokens.txt"
_SAMPLES = (".example", ".sample", ".template")
_KEY_IN_A_FILE = rf"(?m)^{PRIVATE_KEY}\r?$|client-key-data: \w"
# As for a private index in requirements.txt. An image's tag before its digest is no password.
_PASSWORD_IN_A_URL = r"://[^/\s:]{0,200}:([^/\s@]{12,500})@(?!sha\d)"
# The digests of contents that have been searched. The search is slow, and a launch renders several times.
_WITHOUT_KEYS: set[tuple[bytes, bool]] = set()


def is_hidden(path: str) -> bool:
    return "/." in f"/{path}"


def is_program(path: str, content: bytes) -> bool:
    return path.lower().endswith(_PROGRAMS) or content.startswith(b"#!")


def is_known_store(name: str) -> bool:
    """Whether a file or a folder of that name stays behind, whatever it holds."""
    name = name.lower()
    if not name.startswith(".") or name.endswith(_SAMPLES):
        return False
    for word in re.findall(r"[a-z0-9]+", name):
        if word in _STORE_WORDS or is_secret_name(word.upper()):
            return True
    return bool(re.search(_STORE_NAME, name))


def is_named_as_secret(path: str, content: bytes) -> bool:
    name = os.path.basename(path).upper()
    stem = name.partition(".")[0].removesuffix("S")
    is_named = stem in ("KUBECONFIG", "NETRC") or is_secret_name(stem) or name.endswith(".KEY")
    return is_named and not is_program(path, content)


def holds_key(path: str, content: bytes) -> bool:
    if path.lower().endswith(_KEY_STORES):
        return True
    is_for_logins = _is_for_logins(path, content)
    if is_for_logins and re.fullmatch(rb"\s*[^\s{\[=]+=*\s*", content):
        return True  # One word is the secret itself, however plain it looks.
    # Hydra, for one, notes a run's settings in a hidden folder, with any password among them.
    may_be_settings = is_hidden(path) or is_for_logins
    is_strict = may_be_settings and len(content) <= _MAX_SETTINGS_BYTES
    searched = (hashlib.sha256(content).digest(), is_strict)
    if searched in _WITHOUT_KEYS:
        return False
    # A key is ASCII, and may be inside a binary file, whose first bytes tell nothing of an encoding.
    text = content.decode(errors="replace")
    if is_strict:
        text = text.replace("\0", "")  # PowerShell writes UTF-16.
        if possible_secrets(text) or _is_a_bare_key(text):
            return True
    if re.search(_KEY_IN_A_FILE, text):
        return True
    if any(map(_is_real_password, re.findall(_PASSWORD_IN_A_URL, text))):
        return True
    if re.search(SHAPE_ANYWHERE, text) and any(map(_is_real_token, re.finditer(SHAPE, text))):
        return True
    _WITHOUT_KEYS.add(searched)
    return False


def _is_for_logins(path: str, content: bytes) -> bool:
    path = path.lower()
    if is_program(path, content) or os.path.basename(path) == _VOCABULARY:
        return False
    return is_named_as_secret(path, content) or bool(re.search(_LOGIN_FILE, path))


def _is_a_bare_key(text: str) -> bool:
    word = text.strip("\ufeff\ufffd \t\r\n")
    return len(word) < 300 and bool(re.fullmatch(RANDOM, word))


def _is_real_password(password: str) -> bool:
    return bool(re.fullmatch(RANDOM, password)) and not re.search(r"(?i)example|your|passw", password)


def _is_real_token(match: re.Match[str]) -> bool:
    """False for a placeholder such as nvapi-your-key-here, and for a variable such as hf_gpt2config."""
    key = match[0]
    if len(key) < 30 and match.lastgroup not in ("AWS_ACCESS_KEY_ID", "GITLAB_TOKEN"):
        return False
    if len(set(key)) < 10 or re.search(r"(?i)example|your|xxxxx", key):
        return False
    has_digit = re.search(r"\d", key)
    has_two_capitals = re.search(r"[A-Z][a-z]*[A-Z]", key)
    return bool(has_digit or has_two_capitals)
