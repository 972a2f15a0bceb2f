"""An NVIDIA driver that replays the replies recorded on a real H200."""

import json
import subprocess
from pathlib import Path

RECORDED = json.loads((Path(__file__).parents[1] / "data" / "nvml-h200.json").read_text())


def recorded_driver(folder, state, **changes):
    """The environment variables under which a process finds it."""
    source = Path(__file__).with_name("nvml.c")
    subprocess.run(
        ["cc", "-shared", "-fPIC", source, "-o", folder / "libnvidia-ml.so.1"], check=True
    )
    replies = {name: each["value"] for name, each in RECORDED[state].items()}
    memory = replies["nvmlDeviceGetMemoryInfo_v2"]
    settings = {name.upper(): memory[name] for name in ("total", "reserved", "free", "used")} | {
        "DRIVER": replies["nvmlSystemGetDriverVersion"],
        "NAME": replies["nvmlDeviceGetName"],
        "BUSY": replies["nvmlDeviceGetUtilizationRates"]["gpu"],
        "XID": RECORDED["failures"]["torch_device_assert"]["nvml_events"][0]["eventData"],
        "XID_FILE": folder / "xid",
        "CARD_FILE": folder / "card",
        "HANG_FILE": folder / "hang",
    }
    variables = {f"NVML_{name}": str(value) for name, value in (settings | changes).items()}
    return variables | {"LD_LIBRARY_PATH": str(folder)}


def error_of(failure):
    """A cell that raises the exception recorded for this failure."""
    lines = RECORDED["failures"][failure]["stderr"]
    start = next(i for i, line in enumerate(lines) if line.startswith(("torch.", "jax.")))
    name, _, message = "\n".join(lines[start:]).partition(": ")
    return f"raise type({name.rpartition('.')[2]!r}, (RuntimeError,), {{}})({message!r})"
