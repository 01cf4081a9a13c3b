"""scontrol, by its Key=Value lines: its JSON changes between releases."""

from __future__ import annotations

import grp
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ngcflow.jobs.states import node_names
from ngcflow.schedulers.common.cluster import Cluster, GpuShare, Node, Partition, least, model_in, seconds_in
from ngcflow.schedulers.slurm import accounts
from ngcflow.schedulers.slurm.accounts import Association, Qos
from ngcflow.tools import parse_count
from ngcflow.workload.units import MIB

# A node that is powered down to save energy comes up for a job, so it is not among these.
_OUT_OF_USE = re.compile(
    r"DOWN|DRAIN\w*|FAIL\w*|MAINT\w*|RESERVED|FUTURE|UNKNOWN|INVAL\w*|NOT_RESPONDING|ERROR"
)
# These hold the user's own formats and filters, which would change what a tool prints.
_PERSONAL_VARIABLE = re.compile(r"S(INFO|QUEUE|CONTROL|SHARE)_|SLURM_TIME_FORMAT")
_RESERVATION = re.compile(r"--reservation[= ](\S+)")
_CONFIG_LINE = re.compile(r"(?m)^(\w+) +=[ ]*(.*?) *$")
_KEY = re.compile(r"(?:^| )([A-Z][\w/]*)=")
_END_OF_REASON = re.compile(r" \[[^ @]+@| Comment=")
_IN_PARENTHESES = re.compile(r"\([^)]*\)")
_GPU_GRES = re.compile(r"gpu(?::(?P<type>[^:]*))??(?::no_consume)?:(?P<count>[0-9]{1,6})")
_MPI_PLUGIN = re.compile(r"\b(pmix(?:_v\d+)?|pmi2|cray_shasta|none)\b")


class Slurm(Cluster):
    title = "Slurm"
    ping_command = "scontrol ping"

    def __init__(self, timeout: float, settings: Mapping[str, Any], cluster: str | None = None) -> None:
        """`cluster` names another than this machine's own."""
        super().__init__(timeout, settings)
        self._scontrol = ["scontrol"]
        if cluster:
            self._scontrol.append(f"--clusters={cluster}")

    def environment(self) -> dict[str, str]:
        return {name: value for name, value in os.environ.items() if not _PERSONAL_VARIABLE.match(name)}

    def config(self) -> dict[str, str]:
        return dict(_CONFIG_LINE.findall(self.output(*self._scontrol, "show", "config")))

    def version(self) -> str | None:
        return self.config().get("SLURM_VERSION")

    def keeps_accounts(self) -> bool:
        """Without accounts, the type is accounting_storage/none, or from 23.11 on (null)."""
        return "slurmdbd" in self.config().get("AccountingStorageType", "")

    def nodes(self) -> list[Node]:
        shown = [fields for fields in self._show("nodes", "--details") if "NodeName" in fields]
        ours = self.reserved_nodes()
        return [_node(fields, is_ours=fields["NodeName"] in ours) for fields in shown]

    def reserved_nodes(self) -> set[str]:
        """List those of the reservations that the jobs' options name."""
        option = _RESERVATION.search(" ".join(self.settings.get("options", ())))
        if not option:
            return set()
        names = set()
        for line in self.optional_output(*self._scontrol, "--oneliner", "show", "reservations").splitlines():
            fields = _fields(line)
            if fields.get("ReservationName") in option[1].split(","):
                names.update(node_names(fields.get("Nodes", "")))
        return names

    def associations(self) -> list[Association]:
        return accounts.associations(self, self.config())

    def partition_fields(self) -> list[dict[str, str]]:
        return [fields for fields in self._show("partitions") if "PartitionName" in fields]

    def partitions(self) -> list[Partition]:
        shown = self.partition_fields()
        associations = self.associations()
        qos = accounts.qos_by_name(self)
        return [_partition(fields, associations, qos.get(fields.get("QoS", ""), Qos())) for fields in shown]

    def shares(self) -> list[GpuShare]:
        return accounts.shares(self, self.config())

    def pyxis_flags(self) -> list[str]:
        """A plug-in adds its flags to srun's help."""
        return re.findall(r"--container-[a-z-]+", self.optional_output("srun", "--help"))

    def has_pyxis(self) -> bool:
        return "--container-image" in self.pyxis_flags()

    def mpi_plugins(self) -> list[str]:
        done = self.run("srun", "--mpi=list")
        if done.code:
            return []
        return _MPI_PLUGIN.findall((done.stdout + done.stderr).decode(errors="replace"))

    def _show(self, what: str, *flags: str) -> list[dict[str, str]]:
        lines = self.output(*self._scontrol, "--oneliner", *flags, "show", what).splitlines()
        return [_fields(line) for line in lines]


def gpus_in(gres: str) -> dict[str, int]:
    """Count the GPUs by type in a list such as gpu:a100:4(S:0-1),shard:32, or gpu:(null):2(IDX:0,3)."""
    counts: Counter[str] = Counter()
    for entry in _IN_PARENTHESES.sub("", gres).split(","):
        gpu = _GPU_GRES.fullmatch(entry)
        if gpu:
            counts[gpu["type"] or ""] += int(gpu["count"])
    return dict(counts)


def _fields(line: str) -> dict[str, str]:
    """Values have spaces, unquoted. Free text comes last, so a key's first value counts."""
    line, _, reason = line.partition(" Reason=")
    parts = _KEY.split(line)[1:]
    fields: dict[str, str] = {}
    for key, value in zip(parts[::2], parts[1::2], strict=True):
        fields.setdefault(key, value.strip())
    fields.setdefault("Reason", reason.strip())
    return fields


def _node(fields: dict[str, str], *, is_ours: bool) -> Node:
    gpus = gpus_in(fields.get("Gres", ""))
    model = None
    if gpus:
        model = model_in(*gpus) or model_in(*fields.get("AvailableFeatures", "").split(","))
    mebibytes = _count(fields, "RealMemory") - _count(fields, "MemSpecLimit")
    return Node(
        name=fields["NodeName"],
        partitions=tuple(name for name in fields.get("Partitions", "").split(",") if name),
        gpus={kind: count for kind, count in gpus.items() if count},
        used=gpus_in(fields["GresUsed"]) if "GresUsed" in fields else None,
        why_unavailable=_why_out_of_use(fields, is_ours=is_ours),
        model=model,
        arch=fields.get("Arch"),
        cpus=_count(fields, "CPUEfctv") or _cpus_less_reserved(fields),
        memory=max(mebibytes, 0) * MIB,
        threads=_threads(fields),
        sockets=_count(fields, "Sockets") or 1,
    )


def _why_out_of_use(fields: dict[str, str], *, is_ours: bool) -> str | None:
    """`is_ours` says that the node is in the jobs' own reservation."""
    state = fields.get("State", "")
    words = [word.lower() for word in re.findall(r"[A-Z_]+", state) if _OUT_OF_USE.fullmatch(word)]
    if is_ours:
        words = [word for word in words if not word.startswith(("reserved", "maint"))]
    if not words and "*" in state:
        words = ["not_responding"]
    if not words:
        return None
    why = "+".join(words)
    reason = _END_OF_REASON.split(fields["Reason"])[0]
    if reason:
        why += f": {reason}"
    return why


def _count(fields: dict[str, str], name: str) -> int:
    return parse_count(fields.get(name)) or 0


def _threads(fields: dict[str, str]) -> int:
    """A site may count cores as CPUs, although they have threads."""
    cores = _count(fields, "Sockets") * _count(fields, "CoresPerSocket")
    if _count(fields, "CPUTot") == cores:
        return 1
    return _count(fields, "ThreadsPerCore") or 1


def _cpus_less_reserved(fields: dict[str, str]) -> int:
    """Before 22.05, Slurm does not subtract the system's cores itself."""
    reserved = _count(fields, "CoreSpecCount") * _threads(fields)
    return max(_count(fields, "CPUTot") - reserved, 0)


def _partition(fields: dict[str, str], associations: Sequence[Association], qos: Qos) -> Partition:
    allowed = None
    if associations:
        allowed = tuple(dict.fromkeys(one.account for one in associations if _admits(fields, one)))
    return Partition(
        name=fields["PartitionName"],
        is_default=fields.get("Default") == "YES",
        why_unavailable=_why_closed(fields, allowed),
        max_time=least(seconds_in(fields.get("MaxTime", "")), qos.max_time),
        default_time=seconds_in(fields.get("DefaultTime", "")),
        max_queued=qos.max_queued,
        accounts=allowed,
    )


def _why_closed(partition: dict[str, str], allowed_accounts: tuple[str, ...] | None) -> str | None:
    is_root = os.getuid() == 0
    if partition.get("State", "UP") != "UP":
        return f"it is {partition['State'].lower()}"
    if not is_root and not _is_allowed(_groups(), partition.get("AllowGroups", "ALL")):
        return f"it is only for the groups {partition['AllowGroups']}"
    if partition.get("ReqResv") == "YES" or (partition.get("RootOnly") == "YES" and not is_root):
        return "it is only for reservations, or for root"
    if allowed_accounts == ():
        return "it takes none of your accounts"
    return None


def _admits(partition: dict[str, str], association: Association) -> bool:
    if association.partition not in ("", partition["PartitionName"]):
        return False
    names = {association.account, *association.parents}
    if names.intersection(partition.get("DenyAccounts", "").split(",")):
        return False
    return _is_allowed(names, partition.get("AllowAccounts", "ALL"))


def _is_allowed(names: set[str], allowed: str) -> bool:
    return allowed == "ALL" or not names.isdisjoint(allowed.split(","))


def _groups() -> set[str]:
    names = set()
    for number in {os.getgid(), *os.getgroups()}:
        with suppress(KeyError):
            names.add(grp.getgrgid(number).gr_name)
    return names
