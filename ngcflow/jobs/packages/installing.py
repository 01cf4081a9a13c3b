"""Installing a job's extra packages before the queue, once for each image and content."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ngcflow.errors import Problem
from ngcflow.jobs import records
from ngcflow.jobs.images import cache, pulling
from ngcflow.jobs.images.check import CheckedImage
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.packages import store
from ngcflow.jobs.packages.by_job import cluster_store, install_by_job
from ngcflow.jobs.packages.by_script import install_by_script
from ngcflow.jobs.packages.identity import content_identity, image_identity
from ngcflow.jobs.packages.outcome import install_error
from ngcflow.jobs.submission import Submission
from ngcflow.jobs.workspace import workspace
from ngcflow.workload import paths
from ngcflow.workload.packages import installed_for, made_from, requirements_of, with_logins
from ngcflow.workload.plan import Plan
from ngcflow.workload.requirements import Requirements

_MOST_NAMED = 12


def install(submission: Submission, image: CheckedImage | None, listener: Listener) -> Submission:
    """The submission with `installed`. One that has it already gets exactly those versions."""
    plan = submission.plan
    workload = plan.workload
    if not workload.pip:
        return submission
    requirements = requirements_of(workload)
    if plan.scheduler.uses_runtimes:
        found = _in_our_store(_with_its_image(plan, image, listener), requirements, listener)
    else:
        found = _in_the_cluster(submission, requirements, listener)

    installed = {**made_from(workload), "options": requirements.options, "packages": found["packages"]}
    installed["urls"] = {name: with_logins(url, requirements) for name, url in found["urls"].items()}
    if "folder" in found:
        installed["folder"] = found["folder"]
    listener.say(_summary(found["packages"]))
    origins = {key: origin for key, origin in workload._origins.items() if key != "installed.pip"}
    return submission.with_workload(replace(workload, installed=installed, _origins=origins))


def _with_its_image(plan: Plan, image: CheckedImage | None, listener: Listener) -> Plan:
    """The pull cannot be left to the job. Where it needs a node's network, so does the install."""
    if not image or not cache.uses_files(plan) or cache.lookup(plan, image.image):
        return plan
    if not image.is_reachable:
        plan = plan._replace(site=replace(plan.site, settings={"pull_on": "compute", **plan.site.settings}))
    pulling.provide(plan, image, listener, may_be_later=False)
    return plan


def _in_our_store(plan: Plan, requirements: Requirements, listener: Listener) -> dict[str, Any]:
    folder = store.store_of(plan.site)
    if ":" in folder and not plan.has_container:
        raise install_error(
            plan, f"{folder} cannot be on the PATH.", "Give the site a package_cache without ':'."
        )
    identity = image_identity(plan)
    key = store.digest(identity, content_identity(requirements))
    recorded = installed_for(plan.workload)

    def there() -> dict[str, Any] | None:
        found = store.recall(folder, key)
        if recorded:
            found = _named(identity, recorded, requirements)
        if found and store.hold(os.path.join(folder, found["name"])):
            return found
        return None

    found = there()
    if not found:
        # Few locks serve all keys, as their files stay.
        with records.locked(f"packages.{key[:2]}"):
            found = there() or _build(plan, requirements, folder, identity, listener)
            store.remember(folder, key, found)
    return {**found, "folder": paths.literal(os.path.join(folder, found["name"]))}


def _named(identity: object, found: Mapping[str, Any], requirements: Requirements) -> dict[str, Any]:
    packages = dict(found.get("packages", {}))
    urls = {name: with_logins(url, requirements) for name, url in found.get("urls", {}).items()}
    return {"packages": packages, "urls": urls, "name": store.digest(identity, packages, urls)}


def _build(
    plan: Plan, requirements: Requirements, folder: str, identity: object, listener: Listener
) -> dict[str, Any]:
    recorded = installed_for(plan.workload)
    with workspace(folder, "Make room with `ngcflow cache prune`, or give the site a package_cache.") as work:
        outcome = install_by_script(plan, requirements, work, listener, is_exact=recorded is not None)
        found = _named(identity, outcome, requirements)
        if recorded:
            # The Python of target host may have gained some of them, which pip then leaves out.
            found = _named(identity, recorded, requirements)
        store.put(os.path.join(work, outcome["name"]), os.path.join(folder, found["name"]))
    return found


def _in_the_cluster(submission: Submission, requirements: Requirements, listener: Listener) -> dict[str, Any]:
    """Only the versions are kept here. A job that does not find their folder installs them at its start."""
    plan = submission.plan
    recorded = installed_for(plan.workload)
    if recorded:
        return {"packages": {}, "urls": {}, **recorded}
    folder = cluster_store(plan)
    identity = store.digest(image_identity(plan))
    place = submission.control.dry_run(submission, is_delayed=False)
    cluster = {name: value for name, value in place.items() if name != "name"}
    key = store.digest(identity, content_identity(requirements), str(folder), cluster, plan.user)
    with records.locked(f"packages.{key[:2]}"):
        found = store.recall(store.own_store(), key)
        if not found:
            found = install_by_job(submission, requirements, identity, listener)
            store.remember(store.own_store(), key, found)
    if folder:
        return {**found, "folder": paths.parse_path(f"{folder}/{found['name']}", None)}
    remedy = "To install once, give the site a package_cache on a volume, or the workload an output."
    listener.note(Problem("pip: each pod installs these versions anew, at its start.", remedy, field="pip"))
    return found


def _summary(packages: Mapping[str, str]) -> str:
    if not packages:
        return "Packages: the image already has all of them."
    named = [f"{name} {version}" for name, version in packages.items()]
    if len(named) > _MOST_NAMED:
        named[_MOST_NAMED:] = [f"and {len(named) - _MOST_NAMED} more"]
    return f"Packages: {', '.join(named)}."
