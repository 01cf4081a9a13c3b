"""Replacing a service's objects with a new version's, and putting the old ones back."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ngcflow.errors import Problem, Unreachable, fault
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.record import Record
from ngcflow.jobs.refusals import Rejected
from ngcflow.jobs.states import Copy
from ngcflow.schedulers.common.rollout import Rollout, RolloutState
from ngcflow.schedulers.kubernetes.admission.check import forget_state
from ngcflow.schedulers.kubernetes.admission.demands import demands_of
from ngcflow.schedulers.kubernetes.cluster import at
from ngcflow.schedulers.kubernetes.events import warnings_of
from ngcflow.schedulers.kubernetes.kind import kind_of
from ngcflow.schedulers.kubernetes.kubectl import Object, ask, is_whole_list, items_of, of_kind, place_of
from ngcflow.schedulers.kubernetes.lasting import evidence, versions, writing
from ngcflow.schedulers.kubernetes.lasting.changes import changes_for, pods_part, with_the_live_share
from ngcflow.schedulers.kubernetes.lasting.finding import applied_from, find_namesakes
from ngcflow.schedulers.kubernetes.lasting.objects import (
    KINDS,
    delete,
    kind_of_main,
    objects_of,
    reference,
    silence,
)
from ngcflow.schedulers.kubernetes.lasting.relapses import Relapses
from ngcflow.schedulers.kubernetes.lasting.room import Room
from ngcflow.schedulers.kubernetes.manifests.names import object_name
from ngcflow.schedulers.kubernetes.pods import INSTANCE
from ngcflow.schedulers.kubernetes.status.services import is_healthy

if TYPE_CHECKING:
    from ngcflow.jobs.submission import Submission
    from ngcflow.workload.plan import Plan

# What tells how a version stands, besides its pods.
_WATCHED = {
    "deployment": "deployments,replicasets",
    "knative": KINDS["knative"].resource,
    "nim": f"{KINDS['nim'].resource},nimcaches.apps.nvidia.com,deployments,replicasets",
}
_STOP_FIRST = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
# A pod that waits in these words lacks something that an old one has.
_LACKS_ROOM = (
    r"enough free|over (its|the namespace's) quota|free ports|anti-affinity|ReadWriteOncePod|not admitted"
)
# A NIMService does not tell whether its operator has seen a change, and not each one changes its Deployment.
_OPERATOR_SECONDS = 60


class KubernetesRollout(Rollout):
    def __init__(self, plan: Plan) -> None:
        forget_state()
        self._plan = plan
        self._kind = kind_of(plan)
        self.place = {**place_of(plan.scheduler_settings), "name": object_name(plan)}
        self._live = objects_of(self.place, self._kind)
        self._main = self._main_in(self._live)
        """As it was last seen or written."""
        self._watched: list[Object] = []
        self._last_good: Object | None = None
        self._state = versions.STARTING
        self._relapses = Relapses()
        self._stops_first = False
        self._has_no_way_to_make_room = False
        self._operator_deadline = 0.0
        self.found = None
        if self._main:
            self.found = applied_from(self.place, self._main, plan.name)
            self._watched = self._list_watched()
            self._last_good = versions.last_good_spec(self._main, self._watched)
        else:
            self._refuse_another_kind()
        self.can_roll_back = self._last_good is not None

    def _main_in(self, objects: Sequence[Object]) -> Object | None:
        for item in objects:
            if kind_of_main(item) == self._kind and item["metadata"]["name"] == self.place["name"]:
                return item
        return None

    def _refuse_another_kind(self) -> None:
        name = self.place["name"]
        others = find_namesakes(self.place, self._kind)
        if others:
            message = f"the name {name} is taken by {reference(others[0])}, which this target cannot update."
            raise fault(
                message,
                f"Keep its target, or give the workload another name, or first:  ngcflow cancel {name}",
            )

    def _list_watched(self) -> list[Object]:
        selector = f"--selector={INSTANCE}={self.place['name']}"
        done = ask(self.place, "get", f"{_WATCHED[self._kind]},pods", selector, "--output=json")
        if done.code or not is_whole_list(done):
            raise silence(done)
        return items_of(done)

    def prepare(self, submission: Submission) -> Submission:
        fresh = submission.with_found(submission.control.share_choices(submission)[0].settings)
        submission = with_the_live_share(fresh, self._main) or fresh
        changes = changes_for(self.place, submission, self._live)
        if changes.replaces_pods and submission.artifact.text != fresh.artifact.text:
            submission = fresh
            changes = changes_for(self.place, submission, self._live)
        self._changes = changes
        self._metadata: Object = changes.main["metadata"]
        self._labels_before = at(self._main or {}, "metadata", "labels")
        self._new_pod = demands_of(submission.artifact)[0].spec

        self._name_the_change()
        if self._kind == "nim" and changes.replaces_pods and "multiNode" in at(self._main or {}, "spec"):
            message = "a NIMService on several nodes cannot be updated, as its operator reports no progress."
            raise fault(
                message, f"Give the workload another name, or first:  ngcflow cancel {self.place['name']}"
            )
        return submission

    def _name_the_change(self) -> None:
        self.change = "created"
        self.replaces_replicas = True
        if not self._main:
            return
        is_half_done = self._last_good not in (None, self._main["spec"])
        self.replaces_replicas = self._changes.replaces_pods or is_half_done
        self.change = "updated"
        if self._changes.is_empty and not is_half_done:
            self.change = "unchanged"

    def apply(self, listener: Listener) -> None:
        changes = self._changes
        if self._main and self.replaces_replicas:
            self._choose_the_order(self._main, listener)
        try:
            writing.create(self.place, changes.first)
            if self._main and (changes.changes_main or self._stops_first):
                self._write(changes.main["spec"])
        except Rejected as refusal:
            if "(AlreadyExists)" not in refusal.said:  # They would be those of a deploy at the same moment.
                self._delete(changes.first, listener)
            raise

    def _choose_the_order(self, main: Object, listener: Listener) -> None:
        if not is_healthy(main):
            # Kubernetes would keep even a broken pod, and its GPUs, until a new one is healthy.
            self._stops_first = self._kind == "deployment"
        elif self._kind == "nim":
            self._say_it_stops_first("the NIM operator starts no spare pod", listener)
        elif not self._surges():
            self._say_it_stops_first("kubernetes.patch allows no spare pod", listener)
        else:
            lack = self._room().why_only_in_an_old_pods_place()
            if lack and self._kind == "knative":
                message = (
                    f"the new version must wait, as {lack}, and Knative stops the old one only after it."
                )
                listener.note(
                    Problem(message, "Make room for one more pod, or cancel the service and deploy it again.")
                )
            elif lack:
                self._say_it_stops_first(lack, listener)
                self._stops_first = True

    def _surges(self) -> bool:
        strategy = at(self._changes.main, "spec", "strategy")
        spare_pods = at(strategy, "rollingUpdate").get("maxSurge")
        return strategy.get("type") != "Recreate" and spare_pods not in (0, "0%")

    def _room(self) -> Room:
        return Room(self.place, self._plan.scheduler_settings, self._new_pod)

    def _say_it_stops_first(self, why: str, listener: Listener) -> None:
        message = f"there is no room for a spare replica, as {why}. So an old one stops first"
        is_recreated = at(self._changes.main, "spec", "strategy").get("type") == "Recreate"
        if at(self._main or {}, "spec").get("replicas", 1) > 1 and not is_recreated:
            message += ", and the service has fewer replicas during the update."
        else:
            message += ", and the service is down until the new one is healthy."
        remedy = "If the new version fails, the old one is started again."
        listener.note(Problem(message, remedy))

    def _write(self, spec: Object) -> None:
        assert self._main
        if self._stops_first:
            spec = {**spec, "strategy": _STOP_FIRST}
        before = self._main
        self._main = writing.replace(
            self.place, {**self._changes.main, "metadata": self._metadata, "spec": spec}, before
        )
        if self._kind == "nim" and self._main["spec"] != before["spec"]:
            self._operator_deadline = time.monotonic() + _OPERATOR_SECONDS

    def look(self) -> RolloutState:
        try:
            watched = self._list_watched()
        except Unreachable as error:
            return RolloutState(Copy("unknown", reason=error.problems[0].message.rstrip(".")))
        main = self._main_in(watched)
        if main is None:
            return RolloutState(Copy("cancelled", reason="it was deleted"), is_overtaken=True)
        if self._main and _version_of(main) != _version_of(self._main):
            return RolloutState(Copy("cancelled", reason="another version was applied"), is_overtaken=True)
        self._main = main
        has_moved = _generations(watched) != _generations(self._watched)
        if not has_moved and time.monotonic() < self._operator_deadline:
            return versions.STARTING
        self._operator_deadline = 0
        self._watched = watched
        try:
            self._state = versions.state_of(self.place, main, watched)
            if self.replaces_replicas:
                self._state = self._relapses.checked(self._state, watched)
        except (LookupError, TypeError, AttributeError, ValueError):
            return RolloutState(
                Copy("unknown", reason="Kubernetes describes it in a form that cannot be read")
            )
        # An autoscaler may want more replicas than there is room for, which is no fault of this version.
        if self.change == "unchanged" and is_healthy(main):
            return self._state._replace(is_done=True, leaving=0)
        return self._state

    def make_room(self, listener: Listener) -> None:
        is_settled = self._stops_first or self._has_no_way_to_make_room or not self._surges()
        if self._kind != "deployment" or is_settled or not self._main:
            return
        replica = self._state.replica
        if replica.node:
            new_pods = Record("", "", 0, kind=self._kind, place=self._state.place or self.place)
            if not any("Multi-Attach" in warning for warning in warnings_of(new_pods)):
                return
            why = "a volume can be attached to only one node"
        elif re.search(_LACKS_ROOM, replica.reason or ""):
            self._has_no_way_to_make_room = not self._room().would_an_old_pods_place_do()
            why = str(replica.reason).partition(" (")[0].removeprefix("it has no pod yet, as ")
        else:
            return
        if not self._has_no_way_to_make_room:
            self._say_it_stops_first(why, listener)
            self._stops_first = True
            self._write(self._main["spec"])

    def finish(self, listener: Listener) -> None:
        changes = self._changes
        writing.create(self.place, changes.added_last)
        for wanted, live in changes.replaced_last:
            writing.replace(self.place, wanted, live)
        # The code of the version before stays, for `kubectl rollout undo`.
        unused = _not_named_in(self._last_good, changes.of_earlier_versions)
        if self.change == "updated":
            self._delete([*changes.removed, *unused], listener)
        # An autoscaler that has just been removed may have had the last word on the replicas.
        if self._stops_first or changes.removed:
            self._stops_first = False
            self._write(changes.main["spec"])

    def _delete(self, objects: Sequence[Object], listener: Listener) -> None:
        references = [reference(item) for item in objects]
        if references and delete(self.place, references).code:
            listener.note(
                Problem(f"these are no longer used, but could not be deleted: {' '.join(references)}.")
            )

    def keep_evidence(self, record: Record) -> None:
        evidence.keep_evidence(record)

    def roll_back(self) -> None:
        assert self._last_good
        self._has_no_way_to_make_room = True
        self._metadata = {**self._metadata, "labels": self._labels_before}
        self._write(self._last_good)

    def after_rolling_back(self) -> None:
        assert self._last_good
        if self._stops_first and self._state.is_done:
            self._stops_first = False
            self._write({**self._last_good, "strategy": self._changes.main["spec"]["strategy"]})
        self._delete(_not_named_in(self._last_good, self._changes.first), Listener())


def _not_named_in(spec: Object | None, objects: Sequence[Object]) -> list[Object]:
    text = json.dumps(spec)
    return [item for item in objects if json.dumps(item["metadata"]["name"]) not in text]


def _version_of(main: Object) -> list[object]:
    """What neither an autoscaler nor a controller changes."""
    return [main["metadata"]["uid"], pods_part(main)]


def _generations(objects: Sequence[Object]) -> list[int]:
    return [item["metadata"]["generation"] for item in of_kind(objects, "Deployment")]
