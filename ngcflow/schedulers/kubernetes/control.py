"""Submitting to Kubernetes and cancelling, always with the context and the namespace that the job went to."""

from __future__ import annotations

import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ngcflow.errors import Problem, ServiceError, fault
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.logs import Log, Logs, Write
from ngcflow.jobs.record import Record
from ngcflow.jobs.refusals import client_problem, rejection
from ngcflow.jobs.request import Request
from ngcflow.jobs.shares import ShareChoice
from ngcflow.jobs.states import Job, JobReport
from ngcflow.processes import Done
from ngcflow.schedulers.common.control import Control
from ngcflow.schedulers.kubernetes import code_parts, interactive, looking, share_choices, timer
from ngcflow.schedulers.kubernetes.admission.check import check_cluster
from ngcflow.schedulers.kubernetes.admission.dry_run import for_a_dry_run
from ngcflow.schedulers.kubernetes.admission.pod_security import refusal_of_pods
from ngcflow.schedulers.kubernetes.events import warnings_of
from ngcflow.schedulers.kubernetes.kind import kind_of
from ngcflow.schedulers.kubernetes.kubectl import ask, kubectl, place_of
from ngcflow.schedulers.kubernetes.lasting.finding import find_applied, references_to_delete
from ngcflow.schedulers.kubernetes.lasting.objects import delete, has_no_verdict
from ngcflow.schedulers.kubernetes.logs.pods import PodLogs, keep_logs
from ngcflow.schedulers.kubernetes.manifests import resources
from ngcflow.schedulers.kubernetes.manifests.names import object_name
from ngcflow.schedulers.kubernetes.rules import RULES
from ngcflow.schedulers.kubernetes.status.reports import reports_of
from ngcflow.workload.findings import Findings

if TYPE_CHECKING:
    from ngcflow.jobs.submission import Submission
    from ngcflow.schedulers.common.rollout import Applied, Rollout
    from ngcflow.workload.plan import Plan
    from ngcflow.workload.site import Site
    from ngcflow.workload.workload import Workload

_SECONDS_OF_A_TEMPORARY_SERVICE = 4 * 3600
_NOT_TAKEN = "Kubernetes would not take the job"
# For a damaged record: the line of a manifest that tells its kind, if that is not a Job.
_KIND_LINES = {
    "pod": "kind: Pod",
    "deployment": "kind: Deployment",
    "pytorchjob": "kind: PyTorchJob",
    "trainjob": "kind: TrainJob",
    "mpijob": "kind: MPIJob",
    "nim": "kind: NIMService",
    "knative": "apiVersion: serving.knative.dev/v1",
}


class KubernetesControl(Control):
    artifact_ending = r"[a-z0-9]+\.yaml"
    has_dependencies = False
    keeps_objects = True

    def default_target(self) -> str:
        return "k8s"

    def share_choices(self, submission: Submission) -> list[ShareChoice]:
        return share_choices.choices(submission)

    def has_own_login(self, plan: Plan) -> bool:
        return "pull_secret" in plan.blocks["kubernetes"]

    def check(self, submission: Submission) -> Findings:
        return check_cluster(submission.plan, submission.artifact, force=submission.request.force)

    def dry_run(self, submission: Submission, *, is_delayed: bool) -> Mapping[str, str]:
        """The submission gets the same verdict at once, so a dry run is made only if a wait lies between."""
        if is_delayed:
            manifest = for_a_dry_run(submission.artifact)
            done = ask({}, "create", "--dry-run=server", "--validate=strict", "--filename=-", stdin=manifest)
            if done.code:
                raise rejection(_NOT_TAKEN, done, "Nothing was submitted.")
        return {**place_of(submission.plan.blocks["kubernetes"]), "name": object_name(submission.plan)}

    def on_the_same_cluster(self, plan: Plan, records: Sequence[Record]) -> Sequence[Record]:
        context = place_of(plan.blocks["kubernetes"])["context"]
        return [record for record in records if record.place.get("context", context) == context]

    def complete_record(self, record: Record, plan: Plan) -> Record:
        return record._replace(kind=kind_of(plan), cpus=float(resources.cpus(plan)) or None)

    def submit(
        self, record: Record, submission: Submission, *, after: Sequence[Record], attached: bool
    ) -> Record:
        seconds = code_parts.seconds_to_send(code_parts.count_in(submission.artifact))
        code_parts.note_submission(record, submission.artifact)
        # Not apply, which would keep a second copy of the code in an annotation.
        done = ask(record.place, "create", "--validate=strict", _manifest_flag(record), seconds=seconds)
        if done.code and has_no_verdict(done):
            remedy = f"Before you submit it again, check with:  ngcflow status {record.job_id}"
            raise ServiceError(
                client_problem("kubectl did not say whether the job was created", done, remedy)
            )
        if done.code:
            if done.stdout:  # Some of its objects were made.
                _delete(record)
            raise rejection(_NOT_TAKEN, done, "Nothing was submitted.")
        if b"would violate PodSecurity" in done.stderr:
            _check_pod_security(record, submission)
        return record._replace(scheduler_id=record.place["name"])

    def status(self, records: Sequence[Record], *, usage: bool) -> dict[str, JobReport]:
        return reports_of(records)

    def after_its_end(self, record: Record) -> None:
        code_parts.delete(record)

    def logs(self, record: Record, index: int | None, write: Write, *, follow: bool) -> Logs:
        return PodLogs(record, index, write, follow=follow)

    def logs_at_hand(self, record: Record, job: Job, index: int | None) -> list[Log]:
        return looking.logs_in_output(record, index)

    def silences(self, record: Record, job: Job) -> list[float]:
        return looking.silences(record, job)

    def on_each_node(self, record: Record, job: Job, script: str) -> list[Done]:
        return looking.in_each_pod(record, job, script)

    def tunnels(self, record: Record, job: Job) -> list[str]:
        return interactive.port_forwarding(record, job)

    def warnings(self, record: Record, job: Job) -> list[str]:
        """A pod's status cuts the registry's answer short, and leaves out a volume that will not mount."""
        has_trouble = job.healthy is False or bool(job.healthy and job.reason)
        if (job.state == "running" or job.exit_code) and not has_trouble:
            return []  # It has started, so what held it up is past.
        return warnings_of(record)

    def cancel(self, record: Record, index: int | None, listener: Listener, *, now: bool) -> None:
        if index is not None:
            remedy = f"Cancel them all:  ngcflow cancel {record.job_id}"
            raise fault("Kubernetes cannot cancel one copy of an array.", remedy)
        objects = references_to_delete(record) if record.lasting else [_manifest_flag(record)]
        if not objects:
            return
        failure = keep_logs(record)
        if failure:
            by_hand = shlex.join(kubectl(record.place, "delete", *objects))
            message = f"job {record.id} was not cancelled, because its log could not be saved: {failure}."
            remedy = f"Fix that and try again. To delete the job and lose its log:  {by_hand}"
            raise ServiceError(Problem(message, remedy))
        done = delete(record.place, objects)
        if done.code:
            raise ServiceError(client_problem("Kubernetes did not delete it", done))

    def rollout(self, plan: Plan) -> Rollout:
        from ngcflow.schedulers.kubernetes.lasting.rollout import KubernetesRollout  # Only `deploy` needs it.

        return KubernetesRollout(plan)

    def place_of_site(self, site: Site) -> Mapping[str, str] | None:
        if not shutil.which("kubectl"):
            return None
        return place_of(RULES.complete_settings(site.settings.get("kubernetes", {}), None))

    def find_applied(self, place: Mapping[str, str], name: str | None) -> list[Applied]:
        return find_applied(place, name)

    def on_node(self, record: Record, job: Job, node: str) -> Job:
        return interactive.on_node(record, job, node)

    def exec_command(self, record: Record, job: Job, command: Sequence[str]) -> list[str]:
        return interactive.exec_command(record, job, command)

    def idle_job(self, shell: Submission) -> Request:
        return interactive.idle_pod(shell)

    def request_beside(self, client: Request, service: Plan) -> Request:
        return interactive.job_beside(client, service)

    def temporary_service(self, workload: Workload) -> Workload:
        """A load balancer would be open to all, and be measured too. A timer keeps the time."""
        serve = {key: value for key, value in (workload.serve or {}).items() if key != "public"}
        return replace(workload, serve=serve, time=None)

    def limit_service(self, record: Record, seconds: int | None) -> None:
        timer.set_timer(record, seconds or _SECONDS_OF_A_TEMPORARY_SERVICE)

    def checked_record(self, record: Record) -> Record:
        if "name" not in record.place:
            raise ValueError(record.id)
        return record._replace(kind=record.kind or record.runtime)

    def salvage(self, record: Record) -> Record:
        text = record.read(record.artifact)
        place = dict(re.findall(r"(?m)^  (name|namespace): [\"']?([a-z0-9-]+)", text))
        if "name" not in place:
            return record._replace(scheduler="")  # There is nothing to ask the cluster about.
        kinds = [kind for kind, line in _KIND_LINES.items() if f"\n{line}\n" in text] or ["job"]
        target = record.artifact.split(".")[-2]
        return record._replace(runtime=target.replace("k8s", "job"), kind=kinds[0], place=place)


def _manifest_flag(record: Record) -> str:
    return f"--filename={record.path(record.artifact)}"


def _delete(record: Record) -> Done:
    return delete(record.place, [_manifest_flag(record)])


def _check_pod_security(record: Record, submission: Submission) -> None:
    refused = refusal_of_pods(record.place, submission.artifact)
    if refused and _delete(record).code == 0:
        remedy = "The job was deleted. Name that level in the site's kubernetes.pod_security."
        raise rejection("Kubernetes would not admit the job's pods", refused, remedy)


CONTROL = KubernetesControl()
