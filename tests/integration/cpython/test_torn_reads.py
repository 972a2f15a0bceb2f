"""The reader from outside survives whatever it reads, and reads only so much."""

import collections
import functools
import os
import random
import sys
import threading

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from PIL import Image

from jupyter_tfwatch.cpython import calibrate, tensors
from jupyter_tfwatch.cpython.awaiting import AwaitReader
from jupyter_tfwatch.cpython.memory import TORN, WORD, Memory
from jupyter_tfwatch.cpython.objects import ForeignHeap
from jupyter_tfwatch.cpython.scopes import Scopes
from jupyter_tfwatch.cpython.stack import StackReader
from jupyter_tfwatch.holders import calls
from jupyter_tfwatch.holders.finding import Root, find
from jupyter_tfwatch.probes.linux import resident_pages
from jupyter_tfwatch.record import codec
from jupyter_tfwatch.record.holdings import Call, Calls, Holdings

MIB = 2**20
MOST_READ_BYTES, MOST_READS = 2**18, 200_000


class Store:
    def __init__(self):
        self.me, self.count, self.radius, self.table = self, 3, float("inf"), {"a": "é" * MIB}


@pytest.fixture(scope="module")
def fd():
    with open("/proc/self/mem", "rb", buffering=0) as file:
        yield file.fileno()


def things():
    cached = functools.lru_cache(lambda n: bytes(n))
    cached(MIB)
    return [
        *(Store(), cached, set(range(99)), collections.deque(range(99)), [[1.5]] * 99),
        *(np.ones((MIB, 2))[1:], np.array([None, "a"]), Image.new("RGB", (999, 999))),
        pd.DataFrame({"a": np.ones(MIB // 4), "b": "text"}),
        pa.table({"a": [[1], [2]], "b": ["x", "y"]}),
        (torch.ones(MIB, requires_grad=True) * 2).sin(),
    ]


@pytest.mark.parametrize("torn_share", [0.003, 0.03, 0.3])
def test_torn_reads(fd, monkeypatch, torn_share):
    layout, kept, chance = calibrate.calibrate(fd), things(), random.Random(torn_share)
    addresses, pread, sizes = [id(each) for each in kept], os.pread, []

    def torn(descriptor, size, address):
        sizes.append(size)
        assert size <= MOST_READ_BYTES
        assert len(sizes) <= MOST_READS
        data = bytearray(pread(descriptor, size, address))
        if len(data) >= WORD and chance.random() < torn_share:
            at = chance.randrange(len(data) // WORD) * WORD
            words = (0, 2**64 - 1, 2 ** chance.randrange(64), chance.getrandbits(64), 0x7FF << 52)
            word = chance.choice((*words, address, chance.choice(addresses)))
            data[at : at + WORD] = word.to_bytes(WORD, "little")
        return bytes(data)

    monkeypatch.setattr(os, "pread", torn)
    for _ in range(60):
        sizes.clear()
        heap = ForeignHeap(Memory(fd), layout, lambda module: module == __name__)
        wrong = [each + chance.randrange(-64, 64) for each in addresses] + [0, 2**64 - 1]
        named = {f"v{n}": each for n, each in enumerate(addresses + wrong)}
        starts = [Root(name, address) for name, address in named.items()]
        found = Holdings(
            0, *find(heap, starts, 0.05, functools.partial(resident_pages.share, os.getpid()))
        )
        operands = calls.of_user(heap, named, frozenset(["table"]), wrong)
        operands += calls.of_library(heap, {"self": addresses[0], "count": chance.choice(wrong)})
        for entry in (found, Calls(0, (Call("", 0, "", operands),))):
            assert codec.decode(codec.encode(entry)) == entry


def test_torn_reads_of_running_calls(fd):
    layout, chance, threads = calibrate.calibrate(fd), random.Random(8), []
    started, done = threading.Event(), threading.Event()

    def wait(rows):
        threads.append(calibrate.current_thread())
        started.set()
        done.wait()

    class Torn(Memory):
        def words(self, address, count):
            found = list(super().words(address, count))
            if found and chance.random() < 0.03:
                wrong = (0, 2**64 - 1, id(chance), id(wait), id(list), address)
                found[chance.randrange(count)] = chance.choice(wrong)
            return tuple(found)

    threading.Thread(target=lambda: list(map(lambda n: [wait([n])], [1]))).start()  # noqa: C417
    started.wait()
    try:
        callees = set()
        for _ in range(150):
            heap = ForeignHeap(memory := Torn(fd), layout, lambda module: module == __name__)
            scopes = Scopes(StackReader(memory, layout), heap, (os.path.dirname(os.__file__),))
            try:
                stack = scopes.running(threads[0])
            except TORN:
                continue
            found, callers = scopes.calls(stack)
            entry = Calls(0, found, callers=callers)
            assert codec.decode(codec.encode(entry)) == entry
            find(heap, scopes.work(stack), 0.01, None)
            callees |= {each.callee for each in callers}
    finally:
        done.set()
    assert "builtins:list" in callees or sys.version_info < (3, 11)


def test_a_storage_that_names_a_card_is_not_ram(fd):
    tensor = torch.ones(MIB)
    storage = tensor.untyped_storage()._cdata

    class OnCard(Memory):
        def words(self, address, count):
            found = list(super().words(address, count))
            if address == storage:
                found[tensors._DEVICE] |= 1  # c10::DeviceType::CUDA
            return tuple(found)

    heap = ForeignHeap(OnCard(fd), calibrate.calibrate(fd), lambda _: False)
    ram, gpu = find(heap, [Root("weights", id(tensor))], 30, None)
    assert (ram, [each.bytes for each in gpu]) == ((), [4 * MIB])
    # That the field is the device shows in a tensor that really is on another one.
    elsewhere = torch.ones(MIB, device="meta")
    words = Memory(fd).words(elsewhere.untyped_storage()._cdata, tensors._DEVICE + 1)
    assert words[-1] & 0xFF == tensors._META_DEVICE


def test_a_death_during_the_read_of_awaits_gives_no_part_of_them(fd, monkeypatch):
    source = """
import asyncio
async def inner(): await asyncio.sleep(0)
async def outer(): await inner()
async def run_code(): await outer()
"""
    exec(compile(source, "interactiveshell.py", "exec"), shell := {})
    cell, layout, pread = shell["run_code"](), calibrate.calibrate(fd), os.pread
    cell.send(None)

    def read_until_a_death_after(reads):
        alive = iter(range(1, reads + 1))
        with monkeypatch.context() as patch:  # the memory of a dead process reads as empty
            patch.setattr(os, "pread", lambda *given: pread(*given) if next(alive, 0) else b"")
            frames = AwaitReader(StackReader(Memory(fd), layout)).stack(id(cell))
        return frames and tuple(each.function for each in frames)

    found = {read_until_a_death_after(reads) for reads in range(200)}
    assert found == {None, ("__sleep0", "sleep", "inner", "outer")}
