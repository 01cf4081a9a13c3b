"""Creating and replacing objects.

Not `kubectl apply`, which keeps the fields that it has not written itself. A replacement leaves exactly the
manifest's, whoever made the object, and is undone by another.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from copy import deepcopy

from ngcflow.errors import Inconclusive
from ngcflow.jobs.refusals import client_problem, rejection
from ngcflow.processes import Done
from ngcflow.schedulers.kubernetes.cluster import at
from ngcflow.schedulers.kubernetes.kubectl import Object, ask
from ngcflow.schedulers.kubernetes.lasting.objects import has_no_verdict, silence

_TRIES = 5
_SLOWEST_BYTES_A_SECOND = 250_000
_RESTARTED = "kubectl.kubernetes.io/restartedAt"
_FLAGS = ("--validate=strict", "--filename=-")


def create(place: Mapping[str, str], objects: Sequence[Object], *, dry_run: bool = False) -> None:
    if not objects:
        return
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}).encode()
    seconds = 20 + len(text) // _SLOWEST_BYTES_A_SECOND
    _require_success(
        ask(place, "create", *_FLAGS, *_dry_run_flag(dry_run), stdin=text, seconds=seconds), dry_run
    )


def replace(place: Mapping[str, str], wanted: Object, live: Object, *, dry_run: bool = False) -> Object:
    """Gives the object as the cluster then has it, with its defaults."""
    text = json.dumps(_in_place_of(live, wanted)).encode()
    for _ in range(_TRIES):
        done = ask(place, "replace", *_FLAGS, *_dry_run_flag(dry_run), "--output=json", stdin=text)
        if b"(Conflict)" not in done.stderr:  # Its controller has just written its status.
            break
    _require_success(done, dry_run)
    try:
        return dict(json.loads(done.stdout))
    except (ValueError, TypeError):
        raise silence(done) from None


def differs(one: Object, other: Object) -> bool:
    return _compared(one) != _compared(other)


def _compared(item: Object) -> list[object]:
    annotations = at(item, "metadata", "annotations")
    annotations.pop("kubectl.kubernetes.io/last-applied-configuration", None)
    return [item.get("spec"), at(item, "metadata", "labels"), annotations]


def _in_place_of(live: Object, wanted: Object) -> Object:
    """With what controllers have added, an autoscaler's count of replicas, and `kubectl rollout restart`."""
    item = deepcopy(wanted)
    metadata = item["metadata"]
    metadata["annotations"] = at(live, "metadata", "annotations") | at(wanted, "metadata", "annotations")
    metadata["finalizers"] = live["metadata"].get("finalizers", [])
    if item["kind"] != "Deployment":
        return item
    item["spec"].setdefault("replicas", live["spec"].get("replicas") or 1)
    restarted = at(live, "spec", "template", "metadata", "annotations").get(_RESTARTED)
    if restarted:
        item["spec"]["template"]["metadata"].setdefault("annotations", {}).setdefault(_RESTARTED, restarted)
    return item


def _dry_run_flag(dry_run: bool) -> list[str]:
    return ["--dry-run=server"] if dry_run else []


def _require_success(done: Done, dry_run: bool) -> None:
    if done.code == 0:
        return
    if has_no_verdict(done) and dry_run:
        raise silence(done)
    if has_no_verdict(done):
        raise Inconclusive(client_problem("kubectl did not say whether the service was changed", done))
    raise rejection("Kubernetes would not take the service", done, "Nothing was changed." if dry_run else "")
