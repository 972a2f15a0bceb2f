"""Read the evaluation stack of a running frame: what its instruction works on, and what waits."""

import struct
import sys

from jupyter_tfwatch.cpython import bytecode
from jupyter_tfwatch.cpython.memory import UNTAGGED, WORD
from jupyter_tfwatch.cpython.stack import Code, StackReader
from jupyter_tfwatch.record.value import Value

_LONGEST_CODE_BYTES = 1 << 14  # a longer scan would take milliseconds
_DEEPEST = 100
_MOST_KNOWN = 200
_CALLS = ("PRECALL", "CALL", "CALL_KW")
# By instruction: how many inputs it has, and which are its operands. None stands for a slice.
_OPERATORS: dict[str, tuple[int, tuple[int | None, ...]]] = {
    **dict.fromkeys(("BINARY_OP", "BINARY_SUBSCR", "COMPARE_OP", "CONTAINS_OP"), (2, (0, 1))),
    **dict.fromkeys(("UNARY_NEGATIVE", "UNARY_POSITIVE", "UNARY_INVERT", "UNARY_NOT"), (1, (0,))),
    **dict.fromkeys(("LOAD_ATTR", "LOAD_METHOD"), (1, (0,))),
    "BINARY_SLICE": (3, (0, None)),
    "STORE_SUBSCR": (3, (1, 2)),
    "STORE_SLICE": (4, (1, None)),
}
# These enter a Python function directly, whatever the object on the stack is.
_INLINING = ("_GETITEM", "_PROPERTY", "_GETATTRIBUTE_OVERRIDDEN", "_ENTER_INIT")


class Evaluation(Value):
    """Addresses, with 0 for none."""

    waiting: tuple[int, ...] = ()  # beneath the instruction's inputs
    function: int = 0
    receiver: int = 0
    given: tuple[int | None, ...] | None = None  # None stands for a slice that is not an object
    running_as: str = ""

    @property
    def is_inlined(self) -> bool:
        return self.running_as.endswith(_INLINING)


class Evaluations:
    def __init__(self, reader: StackReader) -> None:
        self._reader, self._memory, self._layout = reader, reader.memory, reader.layout
        self._known: dict[tuple[int, int], bytecode.Instruction | None] = {}

    def of(self, frame: int, code: Code) -> tuple[int, Evaluation]:
        """With the offset of its instruction. One read gives both, because the frame runs on."""
        if sys.version_info < (3, 11):
            return 0, Evaluation()
        layout = self._layout
        first = layout.frame_locals_at // WORD + len(self._memory.items(code.local_names))
        # A frame's size is fixed, and ends with its stack. co_stacksize precedes co_firstlineno.
        room_at = code.address + layout.code_first_line_at - 4
        (room,) = struct.unpack("I", self._memory.read(room_at, 4))
        words = self._memory.words(frame, first + min(room, _DEEPEST))
        if words[layout.frame_code_at // WORD] & UNTAGGED != code.address:
            raise ValueError("it has returned")
        offset = self._reader.offset(words, code.address)
        instruction, slots = self._instruction(code, offset), words[first:]
        if instruction is None or not 0 <= instruction.depth <= len(slots):
            return offset, Evaluation()
        values = tuple(each & UNTAGGED for each in slots[: instruction.depth])
        return offset, _divided(instruction, values)

    def _instruction(self, code: Code, offset: int) -> bytecode.Instruction | None:
        if not 0 <= offset < _LONGEST_CODE_BYTES:
            return None
        layout, memory = self._layout, self._memory
        start = code.address + layout.code_instructions_at
        # Only the opcodes decide, but the caches between them change seldom enough.
        instructions = memory.read(start, offset + 2)
        table = memory.word(code.address + layout.code_names_at + WORD)  # co_exceptiontable
        handlers = memory.data(table, _LONGEST_CODE_BYTES)
        key = hash(instructions), hash(handlers)
        if key not in self._known:
            if len(self._known) >= _MOST_KNOWN:
                self._known.clear()
            self._known[key] = bytecode.instruction_at(instructions, handlers, offset)
        return self._known[key]


def _divided(instruction: bytecode.Instruction, values: tuple[int, ...]) -> Evaluation:
    name, running_as = instruction.name, instruction.running_as
    if name in _OPERATORS:
        count, positions = _OPERATORS[name]
        given = tuple(None if each is None else values[each - count] for each in positions)
        return Evaluation(values[:-count], given=given, running_as=running_as)
    if name not in (*_CALLS, "CALL_FUNCTION_EX"):
        return Evaluation(values[: instruction.depth_after])
    count = instruction.argument + 2
    if name != "PRECALL":
        count = instruction.depth - instruction.depth_after + 1
    # Either a function and its `self`, or one callable and a gap, whose side changed in 3.13.
    first, second, *arguments = values[-count:]
    function, receiver = (first, second) if first else (second, 0)
    passed = tuple(arguments[: instruction.argument]) if name in _CALLS else None
    return Evaluation(values[:-count], function, receiver, passed, running_as)
