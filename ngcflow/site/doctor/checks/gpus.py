"""The driver, the GPUs' own state, and their way into a container."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ngcflow.runtimes.common.doctor import doctor_of
from ngcflow.schedulers.common.cluster import common_value, model_in
from ngcflow.site.doctor.context import MachineContext
from ngcflow.site.doctor.verdicts import CheckVerdict, Verdicts, failed, or_passed, passed, skipped, warned
from ngcflow.site.gpu import GpuStatus
from ngcflow.site.probe import Readings
from ngcflow.site.smi import PERMANENT_FAULTS, lost_gpus_in
from ngcflow.site.wording import counted, listed, tallied

_SEE_KERNEL_LOG = 'An administrator should look for "NVRM: Xid" in dmesg, and reboot the node.'
_DRIVER_NOT_LOADED = re.compile(r"(?i)couldn't communicate|driver not loaded")
_COMPUTE_CAPABILITY = re.compile(r"sm_?\d|\d")
_XID_LINE = re.compile(r"NVRM: Xid \([^)]*\): (\d+)")
# A program's own fault causes these Xids, or they need no action.
_HARMLESS_XIDS = {"13", "31", "43", "45", "63", "68"}


def reset_remedy(gpu: GpuStatus) -> str:
    return (
        f"An administrator should drain it, and reset it:  nvidia-smi --gpu-reset -i {gpu.uuid or gpu.index}"
    )


def driver_matches(version: str, settings: Mapping[str, Any]) -> bool:
    """A site may give only the first parts of a version."""
    return f"{version}.".startswith(f"{settings.get('driver')}.")


def _expects_gpus(context: MachineContext) -> bool:
    if context.gpus or context.readings["kernel"].values("card"):
        return True
    if not context.is_login:
        return context.plan.gpus.number != 0
    # A login node often has nvidia-smi, from the compute nodes' image, and no GPU.
    reading = context.readings["gpus"]
    if reading.is_absent or _DRIVER_NOT_LOADED.search(reading.text):
        return False
    return "no devices" not in reading.text.lower()


def check_driver(context: MachineContext) -> Verdicts:
    lost = lost_gpus_in(context.readings)
    if not _expects_gpus(context):
        if context.is_login:
            yield skipped("this machine has no GPU", "Check a compute node with --on-node.")
        else:
            yield skipped("the site asks for no GPU")
    elif context.readings["gpus"].code is None:
        yield failed("nvidia-smi hangs", f"{_SEE_KERNEL_LOG} If it is only slow, raise --timeout.")
    elif lost:
        yield failed(f"the driver has lost the GPU at {listed(lost)}", _SEE_KERNEL_LOG)
    elif context.gpus:
        version = context.gpus[0].driver or "of unknown version"
        models = tallied(gpu.name or "GPU" for gpu in context.gpus)
        yield passed(f"{version}, with {models}")
    else:
        yield _why_no_gpu(context.readings)


def _why_no_gpu(readings: Readings) -> CheckVerdict:
    reading = readings["gpus"]
    kernel = readings["kernel"]
    card_count = len(kernel.values("card"))
    cards = counted(card_count, "NVIDIA GPU") if card_count else "no NVIDIA GPU"
    if "version mismatch" in reading.text:
        summary = "the driver was upgraded, and its old kernel module is still loaded"
        return failed(summary, "Reboot the machine.")
    if "nouveau" in kernel.values("module"):
        return failed("nouveau holds the GPU", "Blacklist nouveau, install NVIDIA's driver, and reboot.")
    if reading.is_absent and not kernel.value("version"):
        remedy = "Install NVIDIA's driver. On a machine without GPUs, write in the site:  gpus_per_node: 0"
        return failed(f"no NVIDIA driver is installed; the PCI bus has {cards}", remedy)
    if reading.is_absent:
        summary = "the kernel module is loaded, but nvidia-smi is not on the PATH"
        return failed(summary, "Install the driver's utilities.")
    if _DRIVER_NOT_LOADED.search(reading.text):
        remedy = "A new kernel needs the module built, and Secure Boot needs it signed. Try:  modprobe nvidia"
        return failed(f"the driver is not loaded; the PCI bus has {cards}", remedy)
    remedy = f"Under a scheduler, ask for a GPU. {_SEE_KERNEL_LOG}"
    return failed(f"nvidia-smi shows no GPU: {reading.error}", remedy)


def check_against_site(context: MachineContext) -> Verdicts:
    """Images are judged by what the site says, so a stale value lets a wrong one into the queue."""
    settings = context.plan.site.settings
    if not context.gpus or context.is_login or not settings:
        return []
    objections = []
    for name, value in _differences_from_site(context.gpus, settings).items():
        remedy = f"Write in the site, or in its partition:  {name}: {value}"
        if name in settings:
            objections.append(warned(f"the site has {name}: {settings[name]}, but this is {value}", remedy))
        elif not context.plan.scheduler.is_local:  # On one machine, `run` reads the driver itself.
            objections.append(
                warned(f"the site names no {name}, so images are not checked against it", remedy)
            )
    return or_passed(objections, "the site's driver and gpu agree with the machine")


def _differences_from_site(gpus: list[GpuStatus], settings: Mapping[str, Any]) -> dict[str, str]:
    """Return the machine's own value for each field that the site lacks or has wrong."""
    differences = {}
    version = gpus[0].driver
    if version and not driver_matches(version, settings):
        differences["driver"] = version
    model = common_value(model_in(gpu.name or "") for gpu in gpus)
    sites_gpu = settings.get("gpu", "")
    if model and model != model_in(sites_gpu) and not _COMPUTE_CAPABILITY.match(sites_gpu):
        differences["gpu"] = model
    return differences


def check_health(context: MachineContext) -> Verdicts:
    if not context.gpus:
        return []
    objections = [verdict for gpu in context.gpus for verdict in _check_one_gpu(gpu)]
    if any(gpu.ecc_errors is not None for gpu in context.gpus):
        return or_passed(objections, "no uncorrected ECC error, and no fault")
    return or_passed(objections, "no fault; ECC errors are not counted")


def _check_one_gpu(gpu: GpuStatus) -> Verdicts:
    faults = list(gpu.faults)
    if gpu.ecc_errors:
        faults.insert(0, counted(gpu.ecc_errors, "uncorrected ECC error"))
    if faults:
        remedy = reset_remedy(gpu)
        if PERMANENT_FAULTS.intersection(faults):
            remedy = "An administrator should take it out of use, and have it replaced."
        yield failed(f"GPU {gpu.index}: {'; '.join(faults)}", remedy)
    if gpu.slowdown:
        remedy = "Have its cooling and its power supply checked; until then its timings mean little."
        yield warned(f"GPU {gpu.index} is slowed down: {gpu.slowdown}", remedy)


def check_fabric_manager(context: MachineContext) -> Verdicts:
    """Without it, CUDA gives error 802 on an NVSwitch machine, while nvidia-smi looks well."""
    states = {gpu.fabric for gpu in context.gpus if gpu.fabric}
    unready = sorted(states - {"ready"})
    service = context.readings["kernel"].value("fabric_manager")
    remedy = "It must be of the driver's own version. As root:  systemctl start nvidia-fabricmanager"
    if unready:
        yield failed(f"the NVLink fabric is not ready ({listed(unready)}), so CUDA will not start", remedy)
    elif states:
        yield passed("the NVLink fabric is ready")
    elif service == "active":
        yield passed("the service is active")
    elif service:
        yield warned(f"there are NVSwitches, and Fabric Manager's service is {service}", remedy)


def check_xids(context: MachineContext) -> Verdicts:
    if not context.gpus and not lost_gpus_in(context.readings):
        return
    reading = context.readings["xids"]
    codes = _XID_LINE.findall(reading.text)
    serious = [code for code in codes if code not in _HARMLESS_XIDS]
    if serious:
        remedy = "See what that means:  dmesg | ngcflow explain -"
        yield warned(f"the kernel log has Xid {listed(serious)}", remedy)
    elif reading.code != 0:
        yield skipped("you may not read the kernel log")
    elif codes:
        yield passed(f"the kernel log has only Xid {listed(codes)}, which does not mean a faulty GPU")
    else:
        yield passed("the kernel log has no Xid")


def check_toolkit(context: MachineContext) -> Verdicts:
    if context.is_login or not _expects_gpus(context):
        return []
    return doctor_of(context.plan).check_toolkit(context)


def check_container_gpus(context: MachineContext) -> Verdicts:
    """Check that the container got what the job asked for."""
    plan = context.plan
    wanted = plan.gpus.number
    count = sum(len(gpu.slices) or 1 for gpu in context.gpus)
    remedy = plan.scheduler.inspector.gpu_remedy or doctor_of(plan).gpu_remedy
    if wanted == 0:
        yield skipped("the job asked for no GPU")
    elif not context.gpus:
        reading = context.readings["gpus"]
        why = "it has no nvidia-smi" if reading.is_absent else reading.error
        yield failed(f"the container sees no GPU: {why}", remedy)
    elif wanted and count < wanted:
        yield failed(f"the container sees {count} of the {wanted} GPUs that the job asked for", remedy)
    elif not context.readings["cuda"].values("library"):
        remedy = "Add to the site:  env: {NVIDIA_DRIVER_CAPABILITIES: 'compute,utility'}"
        yield warned(f"the container sees {counted(count, 'GPU')}, but no libcuda.so.1", remedy)
    else:
        yield passed(f"the container sees {counted(count, 'GPU')}, and libcuda.so.1")
