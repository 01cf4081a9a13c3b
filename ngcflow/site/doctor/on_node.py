"""The checks of --on-node, which a tiny job makes on each chosen node."""

from __future__ import annotations

from dataclasses import replace

from ngcflow.errors import NgcflowError
from ngcflow.jobs import records
from ngcflow.jobs.images import pulling
from ngcflow.jobs.images.check import check_image
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.request import Request
from ngcflow.jobs.submission import Submission, plan_request
from ngcflow.site.doctor.checker import SiteChecker
from ngcflow.site.doctor.job import ANY_NODE, DoctorJobs, EndedJob, verdict_on_job
from ngcflow.site.doctor.node_choice import WantedNodes, choose_nodes
from ngcflow.site.doctor.report import DoctorCheck
from ngcflow.site.doctor.request import DoctorOptions, probing_request
from ngcflow.site.doctor.verdicts import from_error
from ngcflow.workload.units import parse_duration

# Each job under way has a thread that follows it.
_MOST_AT_ONCE = 16


class NodeChecker:
    def __init__(
        self, checker: SiteChecker, submission: Submission, options: DoctorOptions, listener: Listener
    ) -> None:
        self._checker = checker
        self._submission = submission
        self._options = options
        self._listener = listener
        self._dcgm_level = options.dcgm
        if submission.plan.scheduler.is_local:  # The diagnostic has run on this machine already.
            self._dcgm_level = None

    def check(self, wanted: WantedNodes | None) -> list[DoctorCheck]:
        """Check the wanted nodes, or else whichever one the scheduler gives."""
        if wanted is None:
            return self._run_jobs([ANY_NODE])
        checks = []
        try:
            chosen = choose_nodes(wanted, self._submission.plan, self._checker.cluster)
            checks += self._checker.checks_of("nodes", "cluster", chosen.failures)
            if len(chosen.names) > 1:  # A pull that fails should be tried and reported only once.
                self._pull()
        except NgcflowError as error:
            return checks + self._checker.checks_of("job", "container", [from_error(error)])
        return checks + self._run_jobs(chosen.names)

    def _request_for(self, node: str) -> Request:
        submission = self._submission
        if node != ANY_NODE:
            held = self._checker.inspector.hold_to_nodes(self._checker.cluster, submission.plan, [node])
            request = submission.request._replace(overrides=[*submission.request.overrides, held])
            submission = plan_request(request, self._listener)
        return probing_request(submission, self._options, self._dcgm_level)

    def _pull(self) -> None:
        submission = plan_request(self._request_for(ANY_NODE), self._listener)
        checked = check_image(submission, self._listener, starting=False)
        if checked:
            plan = submission.with_image(checked.image).plan
            pulling.provide(plan, checked, self._listener, may_be_later=True)

    def _run_jobs(self, nodes: list[str]) -> list[DoctorCheck]:
        max_queued = self._submission.plan.site.settings.get("max_queued") or _MOST_AT_ONCE
        jobs = DoctorJobs(self._request_for, self._listener, parse_duration(self._options.wait))
        checks_by_node = {}
        try:
            for node, result in jobs.run(nodes, at_once=min(max_queued, _MOST_AT_ONCE)):
                checks_by_node[node] = self._checks_of_node(node, result)
        finally:
            jobs.cancel_all()
        return [check for node in nodes for check in checks_by_node[node]]

    def _checks_of_node(self, node: str, result: EndedJob | NgcflowError) -> list[DoctorCheck]:
        if isinstance(result, NgcflowError):
            checks = self._checker.checks_of("job", "container", [from_error(result)])
        else:
            checks = self._checks_of_job(result)
            node = node or result.job.node or ANY_NODE
        return [replace(check, node=node or None) for check in checks]

    def _checks_of_job(self, ended: EndedJob) -> list[DoctorCheck]:
        """The verdict on the job itself stands between the node's checks and the container's."""
        verdict = verdict_on_job(ended.job, ended.log, self._options.wait)
        from_log = self._checker.check_job_log(ended.log, ended.job.node, self._dcgm_level, ended.cache_here)
        checks = [check for check in from_log if check.place == "node"]
        checks += self._checker.checks_of("job", "container", [verdict])
        checks += [check for check in from_log if check.place != "node"]
        if verdict.status == "pass":  # `last` should still be the user's own last job.
            records.discard(records.load(ended.job.id))
        return checks
