"""Read Python stacks from outside the process, so that a held GIL does not matter."""

import struct
import sys
from collections.abc import Iterator

from jupyter_tfwatch.cpython import linetable
from jupyter_tfwatch.cpython.memory import INT_BYTES, TORN, TYPE_AT, UNTAGGED, WORD, Memory
from jupyter_tfwatch.launch.handover import Layout
from jupyter_tfwatch.record import ownership
from jupyter_tfwatch.record.schema import Frame
from jupyter_tfwatch.record.value import Value

MOST_FRAMES = 120
_MOST_CODES = 500
_LONGEST_TABLE_BYTES = 1 << 18
_PREVIOUS_THREAD_AT, _NEXT_THREAD_AT = 0, WORD  # PyThreadState.prev and next
_TRIES = 3
_NOT_STARTED = -1  # the instruction of a frame that has yet to run its first
_LOWEST_OFFSET = _NOT_STARTED * linetable.INSTRUCTION_BYTES
_LONGEST_CODE_BYTES = 1 << 24
_INT_MASK, _LARGEST_INT = 2**32 - 1, 2**31 - 1
_BITS_PER_BYTE = 8
_PAGE_BYTES = 4096


class Code(Value):
    address: int
    file: str
    name: str
    first_line: int
    table: bytes
    local_names: int
    names: int  # of the globals and attributes that it uses
    is_bottom: bool
    frames: dict[int, Frame]


class StackReader:
    def __init__(self, memory: Memory, layout: Layout, library_roots: tuple[str, ...] = ()) -> None:
        self.memory, self.layout, self._library_roots = memory, layout, library_roots
        self._codes: dict[tuple[int, ...], Code] = {}
        frame_fields = (layout.frame_code_at, layout.frame_caller_at, layout.frame_position_at)
        self._frame_fields = struct.Struct(f"{max(frame_fields) // WORD + 1}Q")
        self._library_codes: dict[int, Code] = {}  # those of the last walk, by address
        self._code_words = layout.code_table_at // WORD + 1

    def threads(self, most: int) -> list[int]:
        """Thread states: the one that was calibrated, then the others from oldest to newest."""
        found = [self.layout.first_thread]
        for link_at in (_NEXT_THREAD_AT, _PREVIOUS_THREAD_AT):
            state = found[0]
            try:
                while len(found) < most and (state := self.memory.word(state + link_at)):
                    found.append(state)
            except TORN:
                continue
        return found

    def ident(self, thread: int) -> int | None:
        try:
            return self.memory.word(thread + self.layout.thread_ident_at)
        except TORN:
            return None

    def native_id(self, thread: int) -> int | None:
        ident = self.ident(thread)
        if not ident or self.layout.native_id_at is None:
            return None
        try:
            data = self.memory.read(ident + self.layout.native_id_at, INT_BYTES)
            return int.from_bytes(data, sys.byteorder, signed=True)
        except TORN:
            return None

    def stack(self, thread: int) -> tuple[Frame, ...] | None:
        """Innermost first, or None where every try was torn."""
        for _ in range(_TRIES):
            try:
                return tuple([frame for _, _, frame in self.walk(thread)])
            except TORN:
                continue
        return None

    def walk(self, thread: int) -> Iterator[tuple[int, Code, Frame]]:
        layout, words = self.layout, self.memory.words
        address = thread
        for offset in layout.thread_to_frame:
            if address:
                address = words(address + offset, 1)[0]
        earlier, self._library_codes = self._library_codes, {}
        start, block, size = 0, b"", self._frame_fields.size
        for _ in range(MOST_FRAMES):
            if not address:
                return
            if not start <= address <= start + len(block) - size:
                # Callers lie just below, so one read serves many frames.
                start = address - address % _PAGE_BYTES
                block = self.memory.read(start, address + size - start)
            fields = self._frame_fields.unpack_from(block, address - start)
            code_address = fields[layout.frame_code_at // WORD] & UNTAGGED
            code = earlier.get(code_address) or self._code(code_address)
            # A library's functions last. Other code may be freed, and its address used again.
            if code and "-packages/" in code.file and code.name[:1] != "<":
                self._library_codes[code_address] = code
            if code and code.is_bottom:
                return
            if code and code.file != "<shim>":
                yield address, code, self.frame(code, self.offset(fields, code_address))
            address = fields[layout.frame_caller_at // WORD]

    def frame_at(self, address: int) -> tuple[Code, Frame]:
        """One frame, which need not be on a thread's stack."""
        fields = self._frame_fields.unpack(self.memory.read(address, self._frame_fields.size))
        code_address = fields[self.layout.frame_code_at // WORD] & UNTAGGED
        code = self._code(code_address)
        if code is None:
            raise ValueError("not a frame")
        return code, self.frame(code, self.offset(fields, code_address))

    def local(self, frame: int, code: Code, name: str) -> int:
        """The address of a local variable's value, or 0."""
        names = [self.memory.text(each) for each in self.memory.items(code.local_names)]
        if name not in names:
            return 0
        at = self.layout.frame_locals_at + WORD * names.index(name)
        return self.memory.word(frame + at) & UNTAGGED

    def offset(self, fields: tuple[int, ...], code_address: int) -> int:
        at = self.layout.frame_position_at
        if sys.version_info >= (3, 11):
            offset = fields[at // WORD] - code_address - self.layout.code_instructions_at
        else:
            index = _int_at(fields, at)
            if index > _LARGEST_INT:  # negative, read without its sign
                index = _NOT_STARTED
            offset = index * linetable.INSTRUCTION_BYTES
        if not _LOWEST_OFFSET <= offset < _LONGEST_CODE_BYTES:
            raise ValueError("the position is outside the code")
        return offset

    def frame(self, code: Code, offset: int) -> Frame:
        if offset not in code.frames:
            modern = sys.version_info >= (3, 11)
            decode = linetable.line_since_311 if modern else linetable.line_in_310
            line = decode(code.table, code.first_line, offset)
            has_span = modern and ownership.is_users(code.file, self._library_roots)
            span = linetable.span(code.table, code.first_line, offset) if has_span else None
            code.frames[offset] = Frame(code.file, line, code.name, span)
        return code.frames[offset]

    def _code(self, address: int) -> Code | None:
        layout, memory = self.layout, self.memory
        fields = memory.words(address, self._code_words) if address else ()
        if not fields or fields[TYPE_AT // WORD] != layout.code_type:
            # From 3.13 on, C code enters the interpreter through frames that have no code.
            if sys.version_info >= (3, 13):
                return None
            raise ValueError("not a code object")
        file = fields[layout.code_file_at // WORD]
        name = fields[layout.code_name_at // WORD]
        table = fields[layout.code_table_at // WORD]
        first_line = _int_at(fields, layout.code_first_line_at)
        key = (address, file, name, table, first_line)
        code = self._codes.get(key)
        if code is None:
            file_text, name_text = memory.text(file), memory.text(name)
            code = Code(
                address,
                file_text,
                name_text,
                first_line,
                memory.data(table, _LONGEST_TABLE_BYTES),
                fields[layout.code_local_names_at // WORD],
                fields[layout.code_names_at // WORD],
                is_bottom(file_text, name_text),
                {},
            )
            # Top-level code is freed after each statement, and the next often gets its addresses.
            if name_text != "<module>" and not name_text.startswith("<cell line"):
                if len(self._codes) >= _MOST_CODES:
                    self._codes.clear()
                self._codes[key] = code
        return code


def _int_at(words: tuple[int, ...], offset: int) -> int:
    word, byte = divmod(offset, WORD)
    return (words[word] >> (byte * _BITS_PER_BYTE)) & _INT_MASK


def is_bottom(file: str, function: str) -> bool:
    """Below IPython's `run_code` lies only the kernel's event loop."""
    return function == "run_code" and file.endswith("interactiveshell.py")
