"""The limits on a process, and which memory limit binds."""

import os
from collections.abc import Callable

from jupyter_tfwatch.probes.linux import cgroup, procfs
from jupyter_tfwatch.probes.linux.pressure import PressureProbe
from jupyter_tfwatch.probes.linux.swap import SwapAllowance
from jupyter_tfwatch.record.schema import Limits
from jupyter_tfwatch.record.value import Value

_SUFFIXES = {"K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}
_STATM_MAPPED, _STATM_DATA = 0, 5  # columns of /proc/PID/statm
SHARED = ("cgroup", "host")  # the kinds at which Linux kills


class Pool(Value):
    """Some memory that can run out."""

    kind: str
    limit_bytes: int
    used_bytes: Callable[[], int]
    # A cheaper number that moves whenever `used_bytes` does.
    hint: Callable[[], int] = lambda: 0
    swap: SwapAllowance | None = None  # which the figures above include
    is_soft: bool = False
    folder: str | None = None  # of a cgroup

    def room_bytes(self) -> int:
        return self.limit_bytes - self.used_bytes()

    def ram_room_bytes(self) -> int:
        swap_room = self.swap.limit_bytes - self.swap.used_bytes() if self.swap else 0
        return self.room_bytes() - swap_room


def _without_swap(pool: Pool) -> int:
    return pool.limit_bytes - (pool.swap.limit_bytes if pool.swap else 0)


def parse_size(text: str, unit_bytes: int = 1) -> int | None:
    """ "2G", "512Mi", "4000mb" or a bare number of `unit_bytes`."""
    text = text.strip().upper().removesuffix("B").removesuffix("I")
    if text[-1:] in _SUFFIXES:
        text, unit_bytes = text[:-1], _SUFFIXES[text[-1]]
    try:
        size = int(float(text) * unit_bytes)
    except (ValueError, OverflowError):
        return None
    return size if 0 < size < 2**62 else None


def soft_limit(table: bytes, name: str) -> int | None:
    return procfs.value_after(table, f"Max {name} ".encode())


class LimitProbe:
    """Reads the limits once. Make a new one to notice a change."""

    def __init__(
        self,
        pid: int,
        tree_bytes: Callable[[], int],
        declared_bytes: int | None = None,
        root: str = "",
    ) -> None:
        self._proc = f"{root}/proc"
        self._pid = pid
        self._meminfo = procfs.Held(f"{self._proc}/meminfo")
        self._statm = procfs.Held(f"{self._proc}/{pid}/statm")
        self._table = procfs.read(f"{self._proc}/{pid}/limits")
        self._host_bytes = procfs.kibibytes_after(self._meminfo.read(), b"MemTotal:") or 0
        self.memory_group = cgroup.find(pid, "memory", root)
        self.task_group = cgroup.find(pid, "pids", root)
        self.oom_counter = cgroup.OomCounter(self.memory_group, root)
        self.pressure = PressureProbe(self.memory_group, self._meminfo, root)
        self._hard_limits = dict(cgroup.memory_limits(self.memory_group))
        self.pools = self._find_pools(tree_bytes, declared_bytes)

    def _find_pools(self, tree_bytes: Callable[[], int], declared: int | None) -> list[Pool]:
        soft_limits = {
            folder: limit
            for folder, limit in self.memory_group.limits("memory.high")
            if limit < self._hard_limits.get(folder, self._host_bytes)
        }
        pools = [
            self._cgroup_pool(folder, limit, folder in soft_limits)
            for folder, limit in (self._hard_limits | soft_limits).items()
            if limit < self._host_bytes
        ]
        pools.append(Pool("host", self._host_bytes, self._host_used_bytes))
        if space := soft_limit(self._table, "address space"):
            pools.append(Pool("address-space", space, lambda: self._statm_bytes(_STATM_MAPPED)))
        if data := soft_limit(self._table, "data size"):
            pools.append(Pool("data", data, self.data_bytes))
        if declared and all(declared < _without_swap(pool) for pool in pools):
            pools.append(Pool("MEM_LIMIT", declared, tree_bytes))
        return pools

    def _cgroup_pool(self, folder: str, limit: int, is_soft: bool) -> Pool:
        ram = cgroup.MemoryGroup(folder, self.memory_group.version, self._meminfo)
        swap = SwapAllowance(self.memory_group, folder, self._meminfo, self._proc)
        if not swap.limit_bytes:
            return Pool("cgroup", limit, ram.used_bytes, ram.charged_bytes, None, is_soft, folder)
        return Pool(
            "cgroup",
            limit + swap.limit_bytes,
            lambda: ram.used_bytes() + swap.used_bytes(),
            lambda: ram.charged_bytes() + swap.used_bytes(),
            swap,
            is_soft,
            folder,
        )

    def _statm_bytes(self, column: int) -> int:
        columns = self._statm.read().split()
        return int(columns[column]) * procfs.PAGE_BYTES if columns else 0

    def mapped_and_resident_bytes(self) -> int:
        return sum(map(int, self._statm.read().split()[:2])) * procfs.PAGE_BYTES

    def data_bytes(self) -> int:
        return self._statm_bytes(_STATM_DATA)

    def committed_bytes(self) -> int:
        """Of the whole machine."""
        return procfs.kibibytes_after(self._meminfo.read(), b"Committed_AS:") or 0

    def _host_used_bytes(self) -> int:
        available = procfs.kibibytes_after(self._meminfo.read(), b"MemAvailable:")
        return 0 if available is None else self._host_bytes - available

    def binding(self, ignore: str = "") -> Pool:
        """The pool with the least room left."""

        def room(pool: Pool) -> float:
            left = pool.room_bytes()
            # MEM_LIMIT is only a declaration: well past it, it has shown that it does not bind.
            unenforced = pool.kind == "MEM_LIMIT" and left < -0.1 * pool.limit_bytes
            return float("inf") if unenforced else left

        shared = [pool for pool in self.pools if pool.kind in SHARED]
        # Whichever of these fills first spills into the same swap, so RAM decides among them.
        first = shared[0] if len(shared) == 1 else min(shared, key=Pool.ram_room_bytes)
        others = [pool for pool in self.pools if pool.kind not in (*SHARED, ignore)]
        return min([first, *others], key=room) if others else first

    def describe(self, pool: Pool) -> Limits:
        status = procfs.read(f"{self._proc}/{self._pid}/status")
        kernel = os.path.join(self._proc, "sys", "kernel")
        return Limits(
            memory_kind=pool.kind,
            memory_bytes=pool.limit_bytes or None,
            host_bytes=self._host_bytes or None,
            cgroup_tasks=cgroup.tightest_tasks(self.task_group)[1],
            user_tasks=soft_limit(self._table, "processes"),
            user_tasks_bind=procfs.value_after(status, b"Uid:") != 0,
            threads_max=procfs.read_int(f"{kernel}/threads-max"),
            pid_max=procfs.read_int(f"{kernel}/pid_max"),
            max_map_count=procfs.read_int(f"{self._proc}/sys/vm/max_map_count"),
            address_space_bytes=soft_limit(self._table, "address space"),
            open_files=soft_limit(self._table, "open files"),
            cpu_s=soft_limit(self._table, "cpu time"),
            stack_bytes=soft_limit(self._table, "stack size"),
            swap_bytes=pool.swap.limit_bytes if pool.swap else None,
            is_soft=pool.is_soft,
            hard_bytes=min(self._hard_limits.values(), default=None) if pool.is_soft else None,
        )
