"""Kubernetes, for `site detect`, `doctor` and `gpus`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ngcflow.schedulers.common.cluster import Node
from ngcflow.schedulers.common.inspector import Inspector
from ngcflow.schedulers.kubernetes.cluster import Kubernetes, labels_of
from ngcflow.schedulers.kubernetes.inspector.detect import draft_kubernetes_site
from ngcflow.schedulers.kubernetes.inspector.namespace_checks import check_namespace
from ngcflow.schedulers.kubernetes.inspector.node_checks import check_nodes, nodes_for
from ngcflow.schedulers.kubernetes.kubectl import kubectl
from ngcflow.schedulers.kubernetes.manifests.hosts import HOSTNAME_LABEL
from ngcflow.schedulers.kubernetes.pods import pods_of
from ngcflow.site.doctor.context import ClusterContext
from ngcflow.site.doctor.verdicts import Verdicts, passed
from ngcflow.site.draft.site_draft import SiteDraft
from ngcflow.site.running_job import NodeCommand, NodeOutput, RunningJob, run_in_shell, run_on_nodes
from ngcflow.workload.overrides import Override
from ngcflow.workload.plan import Plan
from ngcflow.workload.site import Site

_ONLY_FOR_SERVICES = ("knative", "nim")


class KubernetesInspector(Inspector):
    usual_target = "k8s"
    memlock_remedy = "containerd needs LimitMEMLOCK=infinity; or set kubernetes.rdma, which adds IPC_LOCK."
    gpu_remedy = (
        "The node needs a working driver. If nvidia is not its default runtime, add to the site:  "
        "kubernetes: {runtime_class: nvidia}"
    )
    verbs_remedy = "A job on several nodes gets the devices that the site's kubernetes.rdma names."
    has_trial_submission = True

    def cluster(self, timeout: int, settings: Mapping[str, Any]) -> Kubernetes:
        return Kubernetes(timeout, settings)

    def draft_site(self, draft: SiteDraft, runtime: str | None, timeout: int) -> None:
        draft_kubernetes_site(draft, Kubernetes(timeout, {}), kind=runtime or "job")

    def check_cluster(self, cluster: Kubernetes, context: ClusterContext) -> dict[str, Verdicts]:
        return {
            "scheduler": [passed(f"Kubernetes {cluster.version()} answers")],
            **check_nodes(cluster, context.plan),
            **check_namespace(cluster, context),
        }

    def names_its_nodes(self, plan: Plan) -> bool:
        settings = plan.blocks["kubernetes"]
        return bool(settings.get("hosts")) or HOSTNAME_LABEL in settings.get("node_selector", {})

    def eligible_nodes(self, cluster: Kubernetes, plan: Plan) -> list[Node]:
        if not cluster.nodes_if_shown():
            return []
        return nodes_for(cluster.items("nodes"), plan)

    def hold_to_nodes(self, cluster: Kubernetes, plan: Plan, nodes: Sequence[str]) -> Override:
        labels = {}  # A cloud's label may be shorter than the name.
        if cluster.nodes_if_shown():
            labels = {item["metadata"]["name"]: labels_of(item) for item in cluster.items("nodes")}
        hostnames = [labels.get(node, {}).get(HOSTNAME_LABEL, node) for node in nodes]
        if len(hostnames) > 1:
            return Override("kubernetes.hosts", hostnames, "--nodes")
        return Override("kubernetes.node_selector", {HOSTNAME_LABEL: hostnames[0]}, "--nodes")

    def run_in_job(self, running: RunningJob, command: Sequence[str], timeout: int) -> list[NodeOutput]:
        record = running.record
        if record.nodes <= 1:
            return run_in_shell(running, command, timeout)
        commands = []
        for pod in pods_of(record):
            if pod["status"].get("phase") == "Running":
                argv = kubectl(record.place, "exec", pod["metadata"]["name"], "--", *command)
                commands.append(NodeCommand(pod["spec"].get("nodeName", ""), argv))
        return run_on_nodes(commands, timeout)

    def service_kind(self, site: Site, target: str | None) -> str | None:
        kind: str | None = target or site.settings.get("kubernetes", {}).get("kind")
        if kind in _ONLY_FOR_SERVICES:
            return kind
        return None


INSPECTOR = KubernetesInspector()
