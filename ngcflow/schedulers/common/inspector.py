"""What `site detect`, `doctor` and `gpus` may ask of a scheduler."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from ngcflow.schedulers.common.cluster import Cluster, Node
from ngcflow.site.doctor.context import ClusterContext
from ngcflow.site.doctor.verdicts import Verdicts
from ngcflow.site.draft.site_draft import SiteDraft
from ngcflow.site.gpu import GpuStatus
from ngcflow.site.running_job import NodeOutput, RunningJob, run_in_shell
from ngcflow.workload.overrides import Override
from ngcflow.workload.plan import Plan
from ngcflow.workload.site import Site


class Inspector(ABC):
    """A batch scheduler starts from BatchInspector.

    A method that takes a cluster gets one that `cluster` has made, so a subclass may name its own type.
    """

    usual_target: str
    """The target to suggest for it."""
    memlock_remedy: str
    """How to raise the memlock limit that its jobs get."""
    gpu_remedy: str | None = None
    """What to do if a container sees no GPU, where that is not up to a runtime."""
    verbs_remedy: str | None = None
    """What to do if a container sees no InfiniBand device, where that is not up to a runtime."""
    share_heading = "QUOTA"
    """What `gpus` calls a GpuShare."""
    has_trial_submission = False
    """Whether a dry run shows that it would take a job."""

    @abstractmethod
    def cluster(self, timeout: int, settings: Mapping[str, Any]) -> Cluster:
        """Make the reader of its cluster. `settings` is the site's block for it."""

    @abstractmethod
    def draft_site(self, draft: SiteDraft, runtime: str | None, timeout: int) -> None:
        """Write what it tells into a site file. `runtime` is that of --target, if there is one."""

    @abstractmethod
    def check_cluster(self, cluster: Any, context: ClusterContext) -> Mapping[str, Verdicts]:
        """Give doctor's verdicts by check, in order. Raise Unreachable if it does not answer."""

    @abstractmethod
    def names_its_nodes(self, plan: Plan) -> bool:
        """Tell whether the job's own options already choose its nodes."""

    @abstractmethod
    def eligible_nodes(self, cluster: Any, plan: Plan) -> list[Node]:
        """List the nodes to which the site's jobs go, or would go if nothing were wrong with them."""

    @abstractmethod
    def hold_to_nodes(self, cluster: Any, plan: Plan, nodes: Sequence[str]) -> Override:
        """Return the setting that makes a job run on these, which are as many as it takes."""

    def run_in_job(self, running: RunningJob, command: Sequence[str], timeout: int) -> list[NodeOutput]:
        """Run a command on each node of a running job."""
        return run_in_shell(running, command, timeout)

    def command_on_node(self, running: RunningJob, command: Sequence[str]) -> list[str] | None:
        """Return what runs a command on a job's first node, outside its container, with raw streams."""
        return None

    def setup_to_read_node(self, plan: Plan, shell_text: str) -> list[str]:
        """Return the set-up that runs shell text on a job's node, outside its container, if any can."""
        return []

    def check_mig(self, node: Node, gpus: Sequence[GpuStatus]) -> Verdicts:
        """Object where the slices that it offers on a node are not those that the GPUs have."""
        return []

    def service_kind(self, site: Site, target: str | None) -> str | None:
        """Return the kind that the target or site asks for, if it is one that cannot run a job."""
        return None
