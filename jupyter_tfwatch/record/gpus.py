"""The part of the format that says which GPUs are the process's. The names are stored."""

from collections.abc import Sequence

from jupyter_tfwatch.record.schema import GpuDevice
from jupyter_tfwatch.record.value import Value

OURS = ("self", "child")


class CudaSetting(Value):
    visible: str | None = None  # CUDA_VISIBLE_DEVICES
    order: str | None = None  # CUDA_DEVICE_ORDER


class GpuChoice(Value):
    """CUDA reads its variables once, as it starts, so a later change may have had no effect."""

    t: float
    latest: CudaSetting
    possible: tuple[CudaSetting, ...] = ()  # one of these is in force; empty where any may be


def is_held(device: GpuDevice) -> bool:
    return any(each.relation in OURS for each in device.holders)


def maybe_in_use(devices: Sequence[GpuDevice]) -> tuple[GpuDevice, ...]:
    """Of the devices that the process may use, those that it is using or could be."""
    if len(devices) == 1:
        return tuple(devices)
    if held := tuple(filter(is_held, devices)):
        return held
    # Inside a container the driver uses the host's pids: an unnamed holder may be us.
    return tuple(
        device
        for device in devices
        if not device.holders or not all(each.name for each in device.holders)
    )
