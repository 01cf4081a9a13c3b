"""How a scheduler's jobs are submitted, watched and stopped."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ngcflow.errors import fault
from ngcflow.jobs.listener import Listener
from ngcflow.jobs.logs import Log, Logs, Write
from ngcflow.jobs.nodes import rank_of
from ngcflow.jobs.record import Record
from ngcflow.jobs.shares import ShareChoice
from ngcflow.jobs.states import Job, JobReport
from ngcflow.processes import Done
from ngcflow.workload.findings import Findings

if TYPE_CHECKING:
    from ngcflow.explain.facts import Fact
    from ngcflow.images.hardware import Hardware
    from ngcflow.jobs.request import Request
    from ngcflow.jobs.submission import Submission
    from ngcflow.schedulers.common.rollout import Applied, Rollout
    from ngcflow.workload.plan import Plan
    from ngcflow.workload.site import Site
    from ngcflow.workload.workload import Workload


class Control(ABC):
    """A scheduler writes the abstract methods, and of the others those whose default does not suit it."""

    artifact_ending: str
    """A pattern for the end of its artifacts' file names, after the dot."""
    variable_prefixes: tuple[str, ...] = ()
    """Those of the variables that it sets for a job."""
    has_dependencies = True
    """It can hold a job back until another of its own has succeeded."""
    keeps_objects = False
    """A job's objects, and with them its logs, stay in the cluster until they are deleted."""
    forgets_at_once = False
    """It may have no word of a job that has only just ended."""
    reruns_unannounced = False
    """A job that it stops is not told whether it will run again."""

    # Submitting

    @abstractmethod
    def default_target(self) -> str | None:
        """The target for a user who has this scheduler's client and no site; None if nothing can run."""

    def share_choices(self, submission: Submission) -> list[ShareChoice]:
        """The best first. Each of the others is for when the one before it is refused."""
        return [ShareChoice()]

    def after_refusal(self, choices: Sequence[ShareChoice], plan: Plan, refusal: str) -> list[ShareChoice]:
        """What is left to try once the first choice has been refused in these words."""
        return []

    def explain_refusal(self, request: Request, message: str) -> list[Fact]:
        """What makes a vague refusal exact. Every scheduler is asked, so the message may be another's."""
        return []

    def hardware(self, plan: Plan) -> list[Hardware]:
        """The models of GPU that the job would get now, if that can be seen from here."""
        return []

    def has_own_login(self, plan: Plan) -> bool:
        """Whether the job pulls with a registry login that this machine need not have."""
        return False

    def check(self, submission: Submission) -> Findings:
        """What the cluster would accept, and then never run."""
        return Findings()

    @abstractmethod
    def dry_run(self, submission: Submission, *, is_delayed: bool) -> Mapping[str, str]:
        """Raises if the scheduler would refuse the job. Gives the record's `place`.

        With `is_delayed`, the submission's own verdict will not follow at once.
        """

    def on_the_same_cluster(self, plan: Plan, records: Sequence[Record]) -> Sequence[Record]:
        """Those of this scheduler's jobs that count against the site's max_queued."""
        return records

    @abstractmethod
    def complete_record(self, record: Record, plan: Plan) -> Record:
        """With what only the scheduler can tell, such as the CPUs that the job asks for."""

    def private_files(self, plan: Plan) -> dict[str, str]:
        """Those that the job needs in its record, by their paths there."""
        return {}

    @abstractmethod
    def submit(
        self, record: Record, submission: Submission, *, after: Sequence[Record], attached: bool
    ) -> Record:
        """Tries once only, as a submission that seems to fail may have gone through.

        The jobs in `after` must succeed first. An `attached` job on this machine writes to our terminal too.
        """

    def confirm_start(self, record: Record, submission: Submission) -> None:
        """For a job that nobody follows: raise if it fails in its first moments, where that can be seen."""
        return

    # Watching and stopping

    @abstractmethod
    def status(self, records: Sequence[Record], *, usage: bool) -> dict[str, JobReport]:
        """By id, in a few calls. A missing job has a `doubt`, unless the scheduler has said it lacks it."""

    def after_its_end(self, record: Record) -> None:
        """Frees what a job that is over kept in the cluster. If its end is unknown, it is called again."""
        return

    def logs(self, record: Record, index: int | None, write: Write, *, follow: bool) -> Logs:
        return Logs(record, index, write)

    def logs_at_hand(self, record: Record, job: Job, index: int | None) -> list[Log]:
        """Those of one copy's latest attempt that can be read without asking the scheduler."""
        return [log for log in Logs(record, index, len).files(job) if log.is_latest]

    def silences(self, record: Record, job: Job) -> list[float]:
        """For each log of one copy that only the scheduler has, the seconds since its last line."""
        return []

    @abstractmethod
    def on_each_node(self, record: Record, job: Job, script: str) -> list[Done]:
        """Run bash text wherever one copy's processes can be seen. It must not disturb the job."""

    def tunnels(self, record: Record, job: Job) -> list[str]:
        """Sentences that say how to reach the job's ports from the user's own machine."""
        return []

    def wait_for_child(self, record: Record) -> int | None:
        """The exit code of a job that is a child of this process, once it has ended."""
        return None

    def warnings(self, record: Record, job: Job) -> list[str]:
        """What the scheduler says, in its own words, that the job's state and log leave out."""
        return []

    def explain_failure(self, record: Record, index: int | None) -> list[Fact]:
        """What the record of a failed job shows, and only this scheduler can interpret."""
        return []

    @abstractmethod
    def cancel(self, record: Record, index: int | None, listener: Listener, *, now: bool) -> None:
        """With `now`, the job gets no time to save its work, where we can choose that."""

    # Only a scheduler that keeps services is asked these.

    def rollout(self, plan: Plan) -> Rollout:
        """Reads what the cluster now has under the service's name."""
        raise NotImplementedError

    def place_of_site(self, site: Site) -> Mapping[str, str] | None:
        """What the `place` of each job that went there has. None if this machine lacks the client."""
        return None

    def find_applied(self, place: Mapping[str, str], name: str | None) -> list[Applied]:
        """What ngcflow has rendered, whoever submitted it: the jobs of that name, or all lasting services.

        Raises Unreachable if the cluster does not answer.
        """
        return []

    # Shells and pulls

    def on_node(self, record: Record, job: Job, node: str) -> Job:
        """The job, with the one `node` for a shell that this rank or name stands for."""
        rank_of(node, [job.node or record.host], job)
        return job

    def exec_command(self, record: Record, job: Job, command: Sequence[str]) -> list[str] | None:
        """The arguments that run `command` in the job's own container; None if that cannot be entered."""
        return None

    def idle_job(self, shell: Submission) -> Request | None:
        """The job to start and enter for a shell; None if `run_shell` gives one."""
        return None

    def request_beside(self, client: Request, service: Plan) -> Request:
        """The request for an ordinary job, in the queue or the namespace of the service that it talks to."""
        workload = client.read()
        name = service.scheduler.name
        if name not in service.workload.blocks:
            return client
        blocks = {**workload.blocks, name: service.workload.blocks[name]}
        return client.with_workload(replace(workload, blocks=blocks))

    def temporary_service(self, workload: Workload) -> Workload:
        """The workload to launch for a service that only clients beside it will use."""
        return workload

    def limit_service(self, record: Record, seconds: int | None) -> None:
        """Have a temporary service end by itself, where its manifest or script cannot say so."""
        return

    def run_shell(self, shell: Submission, beside: Job | None = None) -> int:
        """Run a shell's script on this terminal, anew or `beside` a job. Gives its exit code."""
        raise fault(f"{shell.plan.target.name} cannot give a shell.", "Use `ngcflow run`.")

    def is_inside_a_job(self) -> bool:
        return False

    # Only a batch scheduler is asked these.

    def small_job_settings(self, plan: Plan) -> dict[str, Any]:
        """Its block for a job that prepares the Plan's: where that goes, and what every job must have."""
        return {}

    def fit_small_job(self, plan: Plan, cpus: int, memory: int) -> tuple[int, int]:
        """Less of both, if a job that asks for too much is taken and never run. 0 asks for none."""
        return cpus, memory

    def longest_small_job(self, plan: Plan) -> int | None:
        """In seconds, if a job that asks for more is taken and never run."""
        return None

    def run_on_a_node(self, plan: Plan, script: str) -> int:
        """Run a script in a small job, or in the one that we are in, and wait for its exit code."""
        raise fault(f"{plan.target.name} cannot pull on a compute node.", "Write pull_on: login in the site.")

    # Reading records

    def checked_record(self, record: Record) -> Record:
        """One that was read from disk. Raises ValueError if it lacks what this scheduler needs."""
        return record

    def salvage(self, record: Record) -> Record:
        """A damaged record, with what its artifact still tells."""
        return record
