"""Putting values into Secrets. They go through kubectl's stdin, and into no annotation."""

from __future__ import annotations

import json
import os
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from contextlib import suppress

from ngcflow.catalog.credentials import Login
from ngcflow.errors import ServiceError
from ngcflow.jobs.refusals import client_problem
from ngcflow.processes import Done
from ngcflow.schedulers.kubernetes.kubectl import ask

_LOGINS = ".dockerconfigjson"


def _encoded(text: str) -> str:
    return b64encode(os.fsencode(text)).decode()


def store_keys(place: Mapping[str, str], name: str, values: Mapping[str, str]) -> bool:
    """Its other keys are kept. True if it had to be created."""
    return _store(place, name, "Opaque", values, ())


def store_logins(place: Mapping[str, str], name: str, logins: Mapping[str, Login]) -> bool:
    """The logins for other registries are kept, if the user may read them. True if it had to be created."""
    auths = {}
    done = ask(place, "get", "secret", name, "--ignore-not-found", "--output=json")
    with suppress(ValueError, LookupError, TypeError):
        auths = dict(json.loads(b64decode(json.loads(done.stdout)["data"][_LOGINS]))["auths"])
    hidden = []
    for registry, login in logins.items():
        auths[registry] = {"username": login.user, "password": login.password, "auth": login.basic.split()[1]}
        hidden += [login.password, auths[registry]["auth"]]
    return _store(
        place, name, "kubernetes.io/dockerconfigjson", {_LOGINS: json.dumps({"auths": auths})}, hidden
    )


def _store(
    place: Mapping[str, str], name: str, kind: str, values: Mapping[str, str], hidden: Iterable[str]
) -> bool:
    """Not apply, which keeps a copy of the values, and drops the keys of an earlier call."""
    fields = {"type": kind, "data": {key: _encoded(value) for key, value in values.items()}}
    change = ["patch", "secret", name, "--type=merge", "--patch-file=/dev/stdin"]
    done = ask(place, *change, stdin=json.dumps(fields).encode())
    # One who may create Secrets need not be allowed to change them.
    is_new = b"(NotFound)" in done.stderr or b"(Forbidden)" in done.stderr
    if is_new:
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, **fields}
        created = ask(place, "create", "--filename=-", stdin=json.dumps(secret).encode())
        if b"(AlreadyExists)" not in created.stderr:
            done = created
    if done.code:
        raise _not_written(name, done, [*values.values(), *hidden])
    return is_new


def _not_written(name: str, done: Done, values: Iterable[str]) -> ServiceError:
    """kubectl may repeat what it was given, so the values are taken out of its message."""
    errors = done.stderr
    for value in sorted(values, key=len, reverse=True):
        errors = errors.replace(_encoded(value).encode(), b"...").replace(os.fsencode(value), b"...")
    remedy = ""
    if b"type: Invalid value" in errors:
        remedy = "A Secret of another type has that name. Choose another name in the site."
    what = f"the Secret {name} was not written"
    return ServiceError(client_problem(what, Done(done.code, stderr=errors), remedy))
