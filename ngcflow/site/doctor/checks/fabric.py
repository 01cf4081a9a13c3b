"""InfiniBand, NCCL and NVSHMEM. Each check says nothing where the site does not use its subject."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from ngcflow.runtimes.common.doctor import doctor_of
from ngcflow.site.doctor.context import MachineContext
from ngcflow.site.doctor.verdicts import (
    CheckVerdict,
    Verdicts,
    failed,
    failed_or_warned,
    or_passed,
    passed,
    skipped,
    warned,
)
from ngcflow.site.machine import AdapterPort, has_verbs_device, ports_in
from ngcflow.site.wording import listed, tallied

SKIPPED_ON_LOGIN_NODE = skipped("the site uses it", "See a compute node with --on-node.")
_DEBUGGING_VARIABLES = ("NCCL_P2P_DISABLE", "NCCL_SHM_DISABLE", "NCCL_IB_DISABLE")
_PEER_MEMORY_MODULES = {"nvidia_peermem", "nv_peer_mem"}


def _variables(context: MachineContext, prefix: str = "") -> dict[str, str]:
    """In a container, return what the program will see. Outside, return what the site will give it."""
    variables = dict(context.plan.env)
    if context.place == "container":
        for line in context.readings["network"].values("setting"):
            name, _, value = line.partition("=")
            variables[name] = value
    return {name: value for name, value in variables.items() if name.startswith(prefix)}


def selected(choice: str, names: Sequence[str]) -> list[str]:
    """Select by NCCL's rule: prefixes, where ^ excludes, = means exactly, and a name may have its :PORT."""
    is_excluding = choice.startswith("^")
    choice = choice.removeprefix("^")
    is_exact = choice.startswith("=")
    entries = [entry for entry in choice.removeprefix("=").split(",") if entry]
    if not entries:
        return list(names)
    matching = [name for name in names if any(_matches(name, entry, is_exact) for entry in entries)]
    if is_excluding:
        return [name for name in names if name not in matching]
    return matching


def _matches(name: str, entry: str, is_exact: bool) -> bool:
    device, _, port = name.partition(":")
    wanted_device, _, rest = entry.partition(":")
    wanted_port = rest.partition(":")[0]
    if wanted_port and wanted_port != port:
        return False
    if is_exact:
        return device == wanted_device
    return device.startswith(wanted_device)


def check_infiniband(context: MachineContext) -> Verdicts:
    ports = ports_in(context.readings)
    is_used = _uses_infiniband(context)
    if ports and not context.is_login:
        yield _check_ports(context, ports, is_used)
    elif is_used and context.is_login:
        yield SKIPPED_ON_LOGIN_NODE
    elif is_used:
        remedy = "Load the adapter's driver (mlx5_ib), or take it out of the site."
        yield failed("the site uses InfiniBand, but there is no adapter", remedy)


def _uses_infiniband(context: MachineContext) -> bool:
    if any(name.endswith(("_HCA", "_HCA_LIST")) for name in _variables(context)):
        return True
    return any(re.search("infiniband|_HCA", device) for device in context.plan.devices)


def _check_ports(context: MachineContext, ports: list[AdapterPort], is_used: bool) -> CheckVerdict:
    active = [port for port in ports if port.is_active]
    if not active:
        summary = f"no port is active: {listed(port.name for port in ports)}"
        remedy = "Check the cables and the subnet manager; see `ibstat`."
        return failed_or_warned(summary, remedy, is_fatal=is_used)
    if not has_verbs_device(context.readings):
        summary = "there is no /dev/infiniband/uverbs*, so NCCL falls back to TCP"
        return failed_or_warned(summary, _verbs_remedy(context), is_fatal=is_used)
    if context.gpus and not _has_gpudirect(context):
        summary = "without nvidia_peermem or the open kernel module, GPUs cannot reach the adapter directly"
        return warned(summary, "An administrator should run:  modprobe nvidia_peermem")
    return passed(f"{len(active)} of {len(ports)} ports active: {tallied(map(_kind_of, active))}")


def _kind_of(port: AdapterPort) -> str:
    if port.link == "Ethernet":
        return f"{port.rate} RoCE"
    return f"{port.rate} {port.link}"


def _verbs_remedy(context: MachineContext) -> str:
    if context.place != "container":
        return "An administrator should run:  modprobe ib_uverbs"
    return context.plan.scheduler.inspector.verbs_remedy or doctor_of(context.plan).verbs_remedy


def _has_gpudirect(context: MachineContext) -> bool:
    kernel = context.readings["kernel"]
    if "Open Kernel" in kernel.value("version"):  # The open module shares a GPU's memory by DMA-BUF.
        return True
    return not _PEER_MEMORY_MODULES.isdisjoint(kernel.values("module"))


def _check_adapter_choice(context: MachineContext, variables: dict[str, str], name: str) -> Verdicts:
    ports = ports_in(context.readings)
    if name not in variables or not ports:
        return
    choice = variables[name]
    chosen = selected(choice, [port.name for port in ports])
    down = [port.name for port in ports if port.name in chosen and not port.is_active]
    if len(down) == len(chosen):
        active = listed(port.device for port in ports if port.is_active) or "none"
        remedy = f"Correct it in the site. The active adapters: {active}."
        yield failed(f"{name}={choice} matches no active port", remedy)
    elif down and not choice.startswith("^"):
        summary = f"{name}={choice} matches ports that are down: {listed(down)}"
        yield warned(summary, "Check their cables, or leave them out.")


def _check_interface_choice(context: MachineContext, variables: dict[str, str], name: str) -> Verdicts:
    interfaces = context.readings["network"].values("interface")
    if name not in variables or not interfaces or selected(variables[name], interfaces):
        return
    summary = f"{name}={variables[name]} matches no interface"
    remedy = f"Correct it in the site. There are: {listed(interfaces)}."
    runtime = context.plan.runtime
    if context.place == "container" and runtime and runtime.has_own_network:
        # A job on several nodes has the host's network, and may find it there.
        yield warned(f"{summary} of a one-node job", remedy)
    else:
        yield failed(summary, remedy)


def check_nccl(context: MachineContext) -> Verdicts:
    variables = _variables(context, "NCCL_")
    left_out = [name for name in os.environ if name.startswith("NCCL_") and name not in variables]
    if left_out and context.place == "here" and context.plan.has_container:
        summary = f"your shell's {listed(left_out)} will not reach a container"
        yield warned(summary, "Put it in the site's env.")
    if variables.keys() <= {"NCCL_VERSION"}:
        return

    objections = list(_check_debugging_variables(context, variables))
    summary = f"nothing against {listed(variables)}"
    if context.is_login:
        hint = "; --on-node checks them on a node"
        yield from objections or [CheckVerdict("pass", summary + hint, on_node_hint=hint)]
        return
    objections += _check_adapter_choice(context, variables, "NCCL_IB_HCA")
    objections += _check_interface_choice(context, variables, "NCCL_SOCKET_IFNAME")
    objections += _check_gid_index(context, variables)
    objections += _check_topology_file(context)
    yield from or_passed(objections, summary)


def _check_debugging_variables(context: MachineContext, variables: dict[str, str]) -> Verdicts:
    has_active_port = any(port.is_active for port in ports_in(context.readings))
    for name in _DEBUGGING_VARIABLES:
        is_harmless = name == "NCCL_IB_DISABLE" and not has_active_port
        if variables.get(name) == "1" and not is_harmless:
            yield warned(f"{name}=1 turns off a fast path", "Remove it, unless it works round a known fault.")


def _check_gid_index(context: MachineContext, variables: dict[str, str]) -> Verdicts:
    index = variables.get("NCCL_IB_GID_INDEX", "-1")
    if index == "-1":
        return
    roce_ports = [port for port in ports_in(context.readings) if port.is_active and port.link == "Ethernet"]
    chosen = selected(variables.get("NCCL_IB_HCA", ""), [port.name for port in roce_ports])
    lacking = [port for port in roce_ports if port.name in chosen and index not in port.gids]
    if lacking:
        summary = f"NCCL_IB_GID_INDEX={index} is empty on {listed(port.name for port in lacking)}"
        yield failed(summary, f"Choose one of {listed(lacking[0].gids) or 'its own'}, by `show_gids`.")


def _check_topology_file(context: MachineContext) -> Verdicts:
    path = context.readings["network"].value("missing")
    if path and context.place == "container":
        summary = f"NCCL_TOPO_FILE names {path}, which the container lacks"
        yield failed(summary, "Add it to the site's mounts.")


def check_nvshmem(context: MachineContext) -> Verdicts:
    variables = _variables(context, "NVSHMEM_")
    if variables and context.is_login:
        return [SKIPPED_ON_LOGIN_NODE]
    if variables.keys() <= {"NVSHMEM_VERSION"}:
        return []
    objections = [
        *_check_adapter_choice(context, variables, "NVSHMEM_HCA_LIST"),
        *_check_interface_choice(context, variables, "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME"),
        *_check_ibgda(context, variables),
    ]
    return or_passed(objections, f"nothing against {listed(variables)}")


def _check_ibgda(context: MachineContext, variables: dict[str, str]) -> Verdicts:
    if variables.get("NVSHMEM_IB_ENABLE_IBGDA", "").lower() not in ("1", "true"):
        return
    kernel = context.readings["kernel"]
    if not kernel.value("parameter"):  # A container is not shown the driver's parameters.
        return
    if "PeerMappingOverride=1" not in kernel.text and "/dev/gdrdrv" not in kernel.values("file"):
        summary = "IBGDA is asked for, but neither the driver nor GDRCopy lets a GPU drive the adapter"
        remedy = 'Have GDRCopy installed, or the driver given:  NVreg_RegistryDwords="PeerMappingOverride=1;"'
        yield failed(summary, remedy)
