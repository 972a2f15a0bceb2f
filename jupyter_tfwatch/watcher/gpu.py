"""Sample the GPU in a thread of its own, so that a hanging driver stops nothing else."""

import _thread
import time
from collections.abc import Callable

from jupyter_tfwatch.probes import gpu
from jupyter_tfwatch.record import paths, writer
from jupyter_tfwatch.record.schema import Gpu

_BUSY_INTERVAL_S = 0.5
_IDLE_INTERVAL_S = 3.0
_STALE_AFTER_S = 10.0
_LAST_LOOK_S = 0.3


class GpuWatch:
    def __init__(
        self,
        directory: str,
        pid: int,
        children: Callable[[], list[int]],
        is_busy: Callable[[], bool],
        on_error: writer.OnError,
    ) -> None:
        self._log = writer.Log(directory, paths.GPU, on_error)
        self._pid, self._children, self._is_busy = pid, children, is_busy
        self._latest: Gpu | None = None
        self._stop, self._stopped = _thread.allocate_lock(), _thread.allocate_lock()
        self._stop.acquire()
        if not gpu.driver_is_installed():
            self._log.append(Gpu(time.time(), problem=gpu.NO_DRIVER))
            return
        # Stands as the last word if the driver never answers.
        self._log.append(Gpu(time.time(), problem="the NVIDIA driver did not answer"))
        self._stopped.acquire()
        _thread.start_new_thread(self._run, ())

    def used_bytes(self) -> int | None:
        latest = self._latest
        if latest is None or time.time() - latest.t > _STALE_AFTER_S:
            return None
        known = [each.used_bytes for each in latest.devices if each.used_bytes is not None]
        return sum(known) if known else None

    def _run(self) -> None:
        try:
            self._sample_until_stopped(gpu.GpuProbe())
        except gpu.GpuUnavailable as error:
            self._log.append(Gpu(time.time(), problem=str(error)))
        finally:
            self._stopped.release()

    def _sample_until_stopped(self, probe: gpu.GpuProbe) -> None:
        stopping = False
        while True:
            for xid in probe.new_xids():
                self._log.append(xid, keep="xid")
            if stopping:
                return  # a dead process's memory is already gone from the card
            age_s = time.time() - self._latest.t if self._latest else _IDLE_INTERVAL_S
            if self._is_busy() or age_s >= _IDLE_INTERVAL_S:
                self._latest = probe.read(self._pid, self._children())
                self._log.append(self._latest, keep="gpu")
            stopping = self._stop.acquire(timeout=_BUSY_INTERVAL_S)

    def finish(self) -> None:
        self._stop.release()
        self._stopped.acquire(timeout=_LAST_LOOK_S)
