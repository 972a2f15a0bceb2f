"""From the bytecode of a running frame: its instruction, and how deep its evaluation stack is.

A running frame does not store its depth, and what lies above the top is stale. The interpreter
rewrites instructions as it runs, so the public functions of `dis` cannot read these bytes.
Python 3.11 and later.
"""

import dis
import functools
from collections.abc import Iterator

from jupyter_tfwatch.cpython.linetable import INSTRUCTION_BYTES
from jupyter_tfwatch.record.value import Value

_ENDS_A_BLOCK = (
    *("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"),
    *("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"),
)
_VARINT_BITS, _VARINT_MASK, _VARINT_GOES_ON = 6, 0b11_1111, 0b100_0000
_LONGEST_ARGUMENT = 0xFFFFFF
_LARGEST_OPCODE = 0xFF  # those above exist only in the compiler


class Instruction(Value):
    name: str  # as it was compiled, such as CALL
    running_as: str  # what the interpreter has made of it, such as CALL_PY_EXACT_ARGS
    argument: int
    depth: int  # of the evaluation stack, before it
    depth_after: int


@functools.cache
def _operations() -> dict[int, tuple[str, str, int]]:
    """By opcode: the compiled name, the running name, and the count of cache entries."""
    tables = vars(dis)
    caches, found = tables["_inline_cache_entries"], {}
    for running_as, opcode in tables["_all_opmap"].items():
        name = tables["deoptmap"].get(running_as, running_as).removeprefix("INSTRUMENTED_")
        # A debugger's INSTRUMENTED_LINE and the JIT's ENTER_EXECUTOR hide the real instruction.
        if opcode <= _LARGEST_OPCODE and name in dis.opmap and name != "ENTER_EXECUTOR":
            count = caches.get(name, 0) if isinstance(caches, dict) else caches[dis.opmap[name]]
            found[opcode] = name, running_as, count
    return found


@functools.lru_cache(maxsize=1024)
def _effect(name: str, argument: int, jump: bool) -> int:
    if name == "RETURN_GENERATOR":
        return 1  # the value that starts it
    if name == "PRECALL":
        return 0  # `dis` has it take the arguments, but they stay until CALL
    if name == "CALL":
        return -1 - argument
    opcode = dis.opmap[name]
    return dis.stack_effect(opcode, argument if opcode >= dis.HAVE_ARGUMENT else None, jump=jump)


def _handlers(exception_table: bytes) -> Iterator[tuple[int, int]]:
    """The offset of each, and the depth there (InternalDocs/exception_handling.md)."""
    numbers, value = [], 0
    for byte in exception_table:
        value = value << _VARINT_BITS | byte & _VARINT_MASK
        if not byte & _VARINT_GOES_ON:
            numbers.append(value)
            value = 0
    for target, packed in zip(numbers[2::4], numbers[3::4], strict=False):
        depth, pushes_position = packed >> 1, packed & 1
        yield target * INSTRUCTION_BYTES, depth + pushes_position + 1


def instruction_at(code: bytes, exception_table: bytes, offset: int) -> Instruction | None:
    """`offset` may lie in the instruction's cache. Torn bytes give None, or raise ValueError."""
    operations, depths = _operations(), dict(_handlers(exception_table))
    depth: int | None = 0
    position = argument = 0
    while position <= offset and position + 1 < len(code) and code[position] in operations:
        name, running_as, caches = operations[code[position]]
        argument = argument & _LONGEST_ARGUMENT | code[position + 1]
        following = position + INSTRUCTION_BYTES * (1 + caches)
        depth = depths.get(position, depth)
        if depth is not None:
            after = depth + _effect(name, argument, False)
            if following > offset:
                return Instruction(name, running_as, argument, depth, after)
            if dis.opmap[name] in dis.hasjrel and "BACKWARD" not in name:
                target = following + INSTRUCTION_BYTES * argument
                depths.setdefault(target, depth + _effect(name, argument, True))
            depth = None if name in _ENDS_A_BLOCK else after
        position, argument = following, argument << 8 if name == "EXTENDED_ARG" else 0
    return None
