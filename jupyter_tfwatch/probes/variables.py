"""The large arrays that a running stack can see, read from outside. Never their values."""

import math
import struct
from collections.abc import Iterator

from jupyter_tfwatch.probes.memory import SIZE_AT, TORN, WORD, Memory
from jupyter_tfwatch.probes.stack import Code, StackReader
from jupyter_tfwatch.record import ownership
from jupyter_tfwatch.record.schema import Variable

SMALLEST_BYTES = 2**20
MOST_VARIABLES = 8

# NumPy's type characters are the struct module's, and the same in NumPy 1 and 2.
_KINDS = {"b": "bool", "i": "int", "u": "uint", "f": "float", "c": "complex"}
_ITEM_BYTES = {"?": 1, "e": 2, "F": 8, "D": 16} | {c: struct.calcsize(c) for c in "bBhHiIlLqQfd"}
_BYTES_PER_ITEM = {"bytes": 1, "bytearray": 1, "list": WORD}


def is_history(name: str) -> bool:
    """`_`, `__`, `_7` and the like only repeat what `Out` holds."""
    return name.startswith("_") and (not name.strip("_") or name[1:].isdigit())


def largest(reader: StackReader, thread: int, roots: tuple[str, ...]) -> tuple[Variable, ...]:
    memory, found = reader.memory, {}
    try:
        frames = [each for each in reader.walk(thread) if ownership.is_users(each[1].file, roots)]
        namespaces = {memory.word(each[0] + reader.layout.frame_globals_at) for each in frames}
        named = [
            pair for address, code, _ in frames[:10] for pair in _locals(reader, address, code)
        ]
        named += [(None, *pair) for each in namespaces for pair in memory.dictionary(each)]
    except TORN:
        return ()
    for function, name, value in named:
        try:
            if value not in found and (variable := _describe(memory, name, value, function)):
                found[value] = variable
        except TORN:
            continue
    return tuple(sorted(found.values(), key=lambda each: -each.bytes)[:MOST_VARIABLES])


def _locals(reader: StackReader, frame: int, code: Code) -> Iterator[tuple[str | None, int, int]]:
    names = reader.memory.items(code.local_names)
    values = reader.memory.words(frame + reader.layout.frame_locals_at, len(names))
    return ((code.name, name, value & ~3) for name, value in zip(names, values, strict=True))


def _describe(memory: Memory, name: int, value: int, function: str | None) -> Variable | None:
    kind = memory.type_name(value)
    if kind == "cell":  # a local that an inner function uses
        value = memory.word(value + SIZE_AT)
        kind = memory.type_name(value)
    dtype = None
    if kind == "numpy.ndarray":
        dimensions, shape_at, _, base, descriptor = memory.words(value + 24, 5)
        if base and memory.type_name(base) == "mmap.mmap":
            return None
        shape = memory.words(shape_at, min(dimensions & 0xFFFFFFFF, 64))
        family, character = map(chr, memory.read(descriptor + 24, 2))
        size = math.prod(shape) * _ITEM_BYTES[character]
        dtype = _KINDS[family] + ("" if family == "b" else str(8 * _ITEM_BYTES[character]))
        if base and memory.type_name(base) == kind and size != _owned_bytes(memory, base):
            return None  # a slice or a broadcast: the memory is its base's
    elif kind in _BYTES_PER_ITEM:
        shape = (memory.word(value + SIZE_AT),)
        size = shape[0] * _BYTES_PER_ITEM[kind]
    else:
        return None
    if not SMALLEST_BYTES <= size < 2**50 or is_history(text := memory.text(name)):
        return None
    return Variable(text, kind.rpartition(".")[2], size, shape, dtype, function)


def _owned_bytes(memory: Memory, array: int) -> int:
    dimensions, shape_at, _, _, descriptor = memory.words(array + 24, 5)
    character = memory.read(descriptor + 25, 1).decode("latin-1")
    shape = memory.words(shape_at, min(dimensions & 0xFFFFFFFF, 64))
    return math.prod(shape) * _ITEM_BYTES[character]
