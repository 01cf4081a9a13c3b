"""kubectl, always with the context and the namespace that the job went to."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ngcflow.errors import InputError, Problem, fault
from ngcflow.launch.backends import Rejected, Sighting, Submission, Survey, refusal, silence_of
from ngcflow.launch.backends._kubernetes_states import Object, copies_of, index_of
from ngcflow.launch.records import Record
from ngcflow.processes import NOT_FOUND, Background, Done, run

INSTANCE = "app.kubernetes.io/instance"
_NO_VERDICT = r"(?i)time.?out|timed out|deadline|did not answer|EOF|connection (reset|lost)|InternalError|^$"
_OURS = "app.kubernetes.io/managed-by=ngcflow"


def kubectl(place: Mapping[str, str], *arguments: str) -> list[str]:
    return [
        "kubectl",
        *(f"--{key}={place[key]}" for key in ("context", "namespace") if place.get(key)),
        *arguments,
    ]


def _ask(place: Mapping[str, str], *arguments: str, stdin: bytes = b"") -> Done:
    return run(kubectl(place, "--request-timeout=20s", *arguments), stdin=stdin, timeout=40)


def dry_run(submission: Submission) -> Mapping[str, str]:
    """The submission gets the same verdict at once, so a dry run is made only if a wait lies between them."""
    from ngcflow.render.kubernetes.objects import object_name

    secrets = Background(lambda: _check_secrets(submission))
    if submission.waits:
        done = _ask(
            {},
            "create",
            "--dry-run=server",
            "--validate=strict",
            "--filename=-",
            stdin=submission.artifact.text.encode(),
        )
        if done.code:
            raise refusal("Kubernetes would not take the job", done, "Nothing was submitted.", Rejected)
    template = "--output=jsonpath={.contexts[0].context.namespace} {.current-context}"
    done = run(["kubectl", "config", "view", "--minify", template])
    if done.code == NOT_FOUND:
        raise refusal("Kubernetes cannot be asked", done, kind=Rejected)
    secrets.result()
    # Inside a pod there is no configuration, and kubectl's own defaults hold.
    usual, _, context = done.stdout.decode().strip("\n").partition(" ")
    plan = submission.plan
    namespace = plan.blocks["kubernetes"].get("namespace") or usual or ("default" if context else "")
    return {"context": context, "namespace": namespace, "name": object_name(plan)}


def _check_secrets(submission: Submission) -> None:
    """Only the keys are printed. One who may not read Secrets gets no verdict."""
    from ngcflow.render.kubernetes.pod import DEFAULT_SECRET

    settings, wanted = submission.plan.blocks["kubernetes"], submission.plan.workload.secrets
    if not wanted:
        return
    name, keys = (
        settings.get("secret", DEFAULT_SECRET),
        "--output=go-template={{range $key, $_ := .data}}{{$key}} {{end}}",
    )
    done = _ask(settings, "get", "secret", name, "--ignore-not-found", keys)
    if done.code == 0 and (missing := [key for key in wanted if key not in done.stdout.decode().split()]):
        remedy = f"Create it with:  kubectl create secret generic {name} --from-file={missing[0]}=FILE"
        raise InputError(
            Problem(f"the Secret {name} has no key {', '.join(missing)}.", remedy, field="secrets")
        )


def submit(record: Record, submission: Submission) -> Record:
    # Not apply, which would keep a second copy of the code in an annotation.
    done = _ask(record.place, "create", "--validate=strict", f"--filename={record.path(record.artifact)}")
    if done.code and re.search(_NO_VERDICT, done.stderr.decode(errors="replace")):
        remedy = f"Before you submit it again, look:  ngcflow status {record.id}"
        raise refusal("kubectl gave no verdict", done, remedy)
    if done.code:
        if done.stdout:
            _delete(record)
        raise refusal("Kubernetes would not take the job", done, "Nothing was submitted.", Rejected)
    return record._replace(scheduler_id=record.place["name"])


def _items(done: Done) -> list[Object]:
    with suppress(ValueError, LookupError, TypeError):
        return list(json.loads(done.stdout)["items"])
    return []


def pods_of(record: Record) -> list[Object]:
    """Oldest first."""
    pods = _items(
        _ask(record.place, "get", "pods", f"--selector={INSTANCE}={record.place['name']}", "--output=json")
    )
    return sorted(pods, key=lambda pod: (pod["metadata"]["creationTimestamp"], index_of(pod) or 0))


def survey(records: Sequence[Record], *, usage: bool) -> Survey:
    by_place: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in records:
        by_place[record.place.get("context", ""), record.place.get("namespace", "")].append(record)
    sightings, silence = {}, None
    for group in by_place.values():
        selector = f"{INSTANCE}={group[0].place['name']}" if len(group) == 1 else _OURS
        done = _ask(group[0].place, "get", "jobs,pods", f"--selector={selector}", "--output=json")
        if done.code:
            silence = silence_of("Kubernetes", done)
            continue
        objects: dict[Any, list[Object]] = defaultdict(list)
        for item in _items(done):
            objects[item["metadata"].get("labels", {}).get(INSTANCE), item["kind"]].append(item)
        podless = [
            job
            for (name, kind), found in list(objects.items())
            if kind == "Job" and not objects[name, "Pod"]
            for job in found
        ]
        refusals = _refusals(group[0]) if any("conditions" not in job["status"] for job in podless) else {}
        for record in group:
            name = record.place["name"]
            job, pods = next(iter(objects[name, "Job"]), None), objects[name, "Pod"]
            if job or pods:
                sightings[record.id] = Sighting(copies_of(record, job, pods, refusals.get(name)), name)
    return Survey(sightings, silence)


def _refusals(record: Record) -> dict[str, str]:
    """Why a Job cannot make its pods, such as a quota, is only in the events."""
    events = _items(
        _ask(record.place, "get", "events", "--field-selector=reason=FailedCreate", "--output=json")
    )
    return {event["involvedObject"]["name"]: event.get("message", "") for event in events}


def cancel(record: Record, index: int | None) -> None:
    if index is not None:
        raise fault(
            "Kubernetes cannot cancel one copy of an array.", f"Cancel them all:  ngcflow cancel {record.id}"
        )
    from ngcflow.launch.pod_logs import keep_logs

    keep_logs(record)
    if (done := _delete(record)).code:
        raise refusal("Kubernetes did not delete it", done)


def _delete(record: Record) -> Done:
    return _ask(
        record.place,
        "delete",
        "--ignore-not-found",
        "--wait=false",
        f"--filename={record.path(record.artifact)}",
    )
