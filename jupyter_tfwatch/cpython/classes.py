"""Read classes and dictionaries from outside: what an object is, and what its attributes are."""

import struct
import sys
from collections.abc import Callable, Sequence

from jupyter_tfwatch.cpython.memory import WORD, Memory
from jupyter_tfwatch.holders.kinds import Kind, kind_of
from jupyter_tfwatch.record.value import Value

# Positions, in words, of the fields of PyTypeObject. They are the same from 3.10 to 3.14.
_METACLASS, _NAME, _BASIC_SIZE, _FLAGS, _DICT, _DICT_OFFSET, _MRO = 1, 3, 4, 21, 33, 36, 43
_MEMBERS = 30
_MEMBER = struct.Struct("Qi4xq16x")  # PyMemberDef: its name, type and offset
_IS_A_SLOT = 16  # Py_T_OBJECT_EX
_MOST_SLOTS = 64
_INLINE_VALUES, _MANAGED_DICT, _HEAP_TYPE, _IS_A_METACLASS = 1 << 2, 1 << 4, 1 << 9, 1 << 31
# Of PyDictObject.
_USED, _KEYS, _SPLIT_VALUES = 2, 4, 5
_KEYS_HEADER = struct.Struct("8xxBB13xq" if sys.version_info >= (3, 11) else "8xQ16xq")
_VALUES_HEADER_BYTES = WORD if sys.version_info >= (3, 13) else 0
_MANAGED_DICT_AT, _MANAGED_VALUES_AT = -3 * WORD, -4 * WORD
_LONGEST_NAME = 96
_MOST_ENTRIES = 1500
_SMALL_INDEX_BYTES = 128
_MOST_CLASSES = 2000


class Class(Value):
    kind: Kind
    basic_bytes: int
    flags: int
    dict_offset: int
    shared_keys: int  # the names of its instances' attributes


class Table(Value):
    """A dictionary's entries, which may be read in part."""

    used: int
    count: int  # with those that have been deleted
    own_bytes: int
    start: int
    stride: int  # in words; the key and the value come last
    values: int  # where they are kept apart from the keys, or 0


class Dictionaries:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def of(self, address: int) -> Table:
        fields = self._memory.words(address, _SPLIT_VALUES + 1)
        values = fields[_SPLIT_VALUES] and fields[_SPLIT_VALUES] + _VALUES_HEADER_BYTES
        return self.of_keys(fields[_KEYS], values, fields[_USED])

    def of_keys(self, keys: int, values: int, used: int | None = None) -> Table:
        header = _KEYS_HEADER.unpack(self._memory.read(keys, _KEYS_HEADER.size))
        if sys.version_info >= (3, 11):
            index_log2, has_only_text_keys, count = header
            index_bytes, stride = 1 << min(index_log2, 40), 2 if has_only_text_keys else 3
        else:
            size, count = header
            index_bytes, stride = size * (1 if size <= 0xFF else 2 if size <= 0xFFFF else 4), 3
        if not 0 <= count < 2**32:
            raise ValueError("not a dictionary")
        # A small table's spare room is in RAM too. A large one's has not been touched.
        room = index_bytes * 2 // 3 if index_bytes <= _SMALL_INDEX_BYTES else count
        own_bytes = _KEYS_HEADER.size + index_bytes + WORD * stride * room
        if values:
            own_bytes = WORD * count
        start = keys + _KEYS_HEADER.size + index_bytes
        return Table(count if used is None else used, count, own_bytes, start, stride, values)

    def pairs(self, table: Table, positions: range | None = None) -> list[tuple[int, int]]:
        """The addresses of keys and values: the first, or those at `positions`."""
        words, stride = self._memory.words, table.stride
        if positions is None:
            positions = range(table.count)
        if positions.step == 1:
            first, count = positions.start, min(len(positions), _MOST_ENTRIES)
            entries = words(table.start + WORD * stride * first, count * stride)
            values = entries[stride - 1 :: stride]
            if table.values:
                values = words(table.values + WORD * first, count)
            found = list(zip(entries[stride - 2 :: stride], values, strict=True))
        else:
            ends = (table.start + WORD * stride * (position + 1) for position in positions)
            found = [(pair[0], pair[1]) for pair in (words(end - 2 * WORD, 2) for end in ends)]
        return [(key, value) for key, value in found if key and value]

    def pairs_with(self, table: Table, positions: range, wanted: set[int]) -> list[tuple[int, int]]:
        """Those whose key or value is `wanted`. A piece at a time, to need little memory."""
        found: list[tuple[int, int]] = []
        for first in positions[::_MOST_ENTRIES]:
            piece = range(first, min(first + _MOST_ENTRIES, positions.stop))
            start = table.start + WORD * table.stride * first
            if not wanted.isdisjoint(self._memory.words(start, len(piece) * table.stride)):
                found += [pair for pair in self.pairs(table, piece) if not wanted.isdisjoint(pair)]
        return found[:_MOST_ENTRIES]


class Classes:
    def __init__(
        self, memory: Memory, shared_keys_at: int, is_users_module: Callable[[str], bool]
    ) -> None:
        self._memory, self._shared_keys_at = memory, shared_keys_at
        self._is_users_module = is_users_module
        self.dictionaries = Dictionaries(memory)
        self._known: dict[int, Class] = {}
        self._names: dict[int, tuple[str, str]] = {}
        self._slots: dict[int, dict[str, int]] = {}

    def forget(self) -> None:
        """A class that is defined again may get the address of the old one."""
        self._known.clear()
        self._names.clear()
        self._slots.clear()

    def at(self, address: int) -> Class:
        """Raises where there is no class at this address."""
        if (known := self._known.get(address)) is not None:
            return known
        if len(self._known) + len(self._names) > _MOST_CLASSES:
            self.forget()
        memory = self._memory
        fields = memory.words(address, _MRO + 1)
        if not memory.word(fields[_METACLASS] + WORD * _FLAGS) & _IS_A_METACLASS:
            raise ValueError("not a class")
        lineage = [self._name(each) for each in memory.items(fields[_MRO])]
        kind = kind_of(lineage, [self._is_users_module(module) for module, _ in lineage])
        is_on_heap = fields[_FLAGS] & _HEAP_TYPE
        shared_keys = memory.word(address + self._shared_keys_at) if is_on_heap else 0
        found = Class(kind, fields[_BASIC_SIZE], fields[_FLAGS], fields[_DICT_OFFSET], shared_keys)
        self._known[address] = found
        return found

    def _name(self, address: int) -> tuple[str, str]:
        if address not in self._names:
            fields = self._memory.words(address, _DICT + 1)
            full = c_string(self._memory, fields[_NAME])
            module, _, name = full.rpartition(".")
            if not module and fields[_FLAGS] & _HEAP_TYPE:
                module = self._module_in(fields[_DICT])
            self._names[address] = (module or "builtins", name)
        return self._names[address]

    def _module_in(self, namespace: int) -> str:
        pairs = self.dictionaries.pairs(self.dictionaries.of(namespace))
        # It is nearly always the first entry, and otherwise among the last.
        for key, value in pairs[:1] + pairs[:0:-1]:
            if self._memory.type_name(key) == "str" and self._memory.text(key) == "__module__":
                return self._memory.text(value) if self._memory.type_name(value) == "str" else ""
        return ""

    def slots(self, address: int) -> dict[str, int]:
        """The offset in an instance of each of the `__slots__` of a class and its bases."""
        if address not in self._slots:
            memory, found = self._memory, {}
            for base in reversed(memory.items(memory.word(address + WORD * _MRO))):
                first = memory.word(base + WORD * _MEMBERS)
                for n in range(_MOST_SLOTS if first else 0):
                    member = memory.read(first + n * _MEMBER.size, _MEMBER.size)
                    name, kind, offset = _MEMBER.unpack(member)
                    if not name:
                        break
                    if kind == _IS_A_SLOT:
                        found[c_string(memory, name)] = offset
            self._slots[address] = found
        return self._slots[address]

    def class_attributes(self, address: int, of: Class) -> Sequence[tuple[int, int]]:
        if not (of.flags & _IS_A_METACLASS and self.at(address).kind.is_users):
            return ()
        namespace = self._memory.word(address + WORD * _DICT)
        return self.dictionaries.pairs(self.dictionaries.of(namespace)) if namespace else ()

    def attributes(self, address: int, of: Class) -> Sequence[tuple[int, int]]:
        """The addresses of the names and values of an instance's attributes."""
        word, dictionary, values = self._memory.word, 0, 0
        if sys.version_info >= (3, 11) and of.flags & _MANAGED_DICT:
            dictionary = word(address + _MANAGED_DICT_AT)
            if sys.version_info >= (3, 13):
                has_values = of.flags & _INLINE_VALUES
                values = address + of.basic_bytes + _VALUES_HEADER_BYTES if has_values else 0
            elif sys.version_info < (3, 12):
                values = word(address + _MANAGED_VALUES_AT)
            elif dictionary & 1:  # one pointer serves for both, and its low bit tells which
                dictionary, values = 0, dictionary + 1
        elif 0 < of.dict_offset < of.basic_bytes:
            dictionary = word(address + of.dict_offset)
        tables = self.dictionaries
        if dictionary:
            return tables.pairs(tables.of(dictionary))
        return tables.pairs(tables.of_keys(of.shared_keys, values)) if values else ()


def c_string(memory: Memory, address: int) -> str:
    return memory.read(address, _LONGEST_NAME).partition(b"\0")[0].decode(errors="replace")
