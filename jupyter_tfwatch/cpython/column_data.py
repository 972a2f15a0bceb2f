"""The data of a pandas column, read from outside so that its different values can be counted.

pandas keeps a column in a row of a NumPy array, in an Arrow array, or in a class around either.
"""

import bisect
import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Literal

from jupyter_tfwatch.cpython import arrays
from jupyter_tfwatch.cpython.arrow import Arrow, Chunk
from jupyter_tfwatch.cpython.distinct import Values
from jupyter_tfwatch.cpython.memory import Memory
from jupyter_tfwatch.cpython.objects import ForeignHeap
from jupyter_tfwatch.record.value import Value

_UNSIGNED: dict[int, Literal["B", "H", "I", "Q"]] = {1: "B", 2: "H", 4: "I", 8: "Q"}
_COUNTED = ("int", "uint", "bool", "datetime", "timedelta", "object")
_WRAPPERS = {"Categorical": "category", "PeriodArray": "period", "StringArray": "str"}
_MASKED = ("IntegerArray", "FloatingArray", "BooleanArray")
_PLAIN = ("DatetimeArray", "TimedeltaArray")
# By Arrow's class: the dtype, and the bytes of a value or of an offset into the text.
_ARROW = {
    "LargeStringType": ("str", 8),
    "StringType": ("str", 4),
    "TimestampType": ("datetime64", 8),
    "Date32Type": ("date", 4),
    "DoubleType": ("float64", 0),
    "FloatType": ("float32", 0),
    **{
        f"{sign}Int{n}Type": (f"{sign}int{n}".lower(), n // 8)
        for sign in ("", "U")
        for n in (8, 16, 32, 64)
    },
}
_MISSING = ("NoneType", "NAType", "NaTType")
_DATE_AT, _DATE_BYTES = 25, 4  # PyDateTime_Date.data
_CHEAP_NUMBERS, _CHEAP_TEXTS, _CHEAP_OBJECTS = 400_000, 80_000, 6000
_CHEAP_BYTES = 32 * 2**20
_PIECE_BYTES, _MOST_TEXT_BYTES = 2**18, 2**20
_MARK_BYTES = 512
_OBJECTS_REMEMBERED = 4096


class Data(Value):
    dtype: str | None
    values: Callable[[], Values] | None = None  # where it could be a key or a category
    mark: Callable[[], Hashable] = tuple  # changes when the column is replaced or written anew


class ColumnData:
    def __init__(self, memory: Memory, heap: ForeignHeap) -> None:
        self._memory, self._heap, self._arrow = memory, heap, Arrow(memory)

    def of(self, holder: int, position: int) -> Data:
        """`holder` has the values of a block, and `position` is the column's place in it."""
        heap, kind = self._heap, self._heap.kind(holder)
        if kind.family == "array":
            return self._in_array(arrays.row(self._memory, holder, position))
        attributes = heap.attributes(holder)
        if native := self._arrow_array(holder):
            return self._in_arrow(native)
        if kind.name in _MASKED:
            data, mask = (arrays.row(self._memory, attributes[e], 0) for e in ("_data", "_mask"))
            return self._in_array(data, mask=mask)
        if kind.name in (*_WRAPPERS, *_PLAIN):
            row = arrays.row(self._memory, self._inner_array(holder), position)
            return self._in_array(row, _WRAPPERS.get(kind.name))
        return Data("other")

    def labels(self, holder: int, most: int) -> list[str | None]:
        """Of an index's data. None stands for a label that is not text."""
        heap, kind = self._heap, self._heap.kind(holder)
        if native := self._arrow_array(holder):
            found: list[str | None] = []
            for chunk in self._arrow.chunks(native):
                dtype, width = _ARROW.get(chunk.type, (None, 0))
                count = min(chunk.rows, most - len(found)) if dtype == "str" else 0
                texts = self._texts(chunk, width, 0, count) if count else []
                found += [each.decode(errors="replace") for each in texts]
            return found
        if kind.family != "array" and kind.name != "StringArray":
            return []
        array = holder if kind.family == "array" else self._inner_array(holder)
        row = arrays.row(self._memory, array, 0)
        pointers = self._numbers(row, 0, min(row.length, most)) if row.dtype == "object" else []
        return [heap.text(each) for each in pointers]

    def _arrow_array(self, holder: int) -> int | None:
        attributes = self._heap.attributes(holder)
        found = attributes.get("_pa_array", attributes.get("_data"))
        return found if found and self._heap.kind(found).name == "ChunkedArray" else None

    def _inner_array(self, holder: int) -> int:
        children = self._heap.part(holder, self._heap.kind(holder)).children
        inner, *_ = (each for each in children if self._heap.kind(each).family == "array")
        return int(inner)

    def _in_array(
        self, row: arrays.Row, dtype: str | None = None, mask: arrays.Row | None = None
    ) -> Data:
        if not row.dtype.startswith(_COUNTED) or row.item_bytes not in _UNSIGNED:
            return Data(dtype or row.dtype)

        def values() -> Values:
            cheap_rows = min(_CHEAP_NUMBERS, 1 + _CHEAP_BYTES // max(1, abs(row.stride)))
            numbers = functools.partial(self._numbers, row)
            if row.dtype == "object":
                key = functools.lru_cache(_OBJECTS_REMEMBERED)(self._key_of_object)
                return Values(
                    row.length, lambda *rows: list(map(key, numbers(*rows))), _CHEAP_OBJECTS
                )
            if mask is None:
                return Values(row.length, numbers, cheap_rows)

            def masked(first: int, count: int) -> list[int | None]:
                pairs = zip(numbers(first, count), self._numbers(mask, first, count), strict=True)
                return [None if is_missing else each for each, is_missing in pairs]

            return Values(row.length, masked, 1 + cheap_rows // 4)

        def mark() -> Hashable:
            return row, hash(tuple(self._numbers(row, 0, min(row.length, _MARK_BYTES // 8))))

        return Data(dtype or row.dtype, values, mark)

    def _numbers(self, row: arrays.Row, first: int, count: int) -> list[int]:
        found: list[int] = []
        code = _UNSIGNED[row.item_bytes]
        step, rest = divmod(row.stride, row.item_bytes)
        if rest or not step:
            raise ValueError("it is not aligned")
        most = max(1, _PIECE_BYTES // abs(row.stride))
        for start in range(first, first + count, most):
            ends = (start, min(start + most, first + count) - 1)
            low, high = sorted(row.address + each * row.stride for each in ends)
            data = self._memory.read(low, high - low + row.item_bytes)
            found += memoryview(data).cast(code)[::step].tolist()
        return found

    def _key_of_object(self, address: int) -> Hashable:
        name = self._memory.type_name(address)
        if name == "str":
            return hash(self._memory.text(address))
        if name == "datetime.date":
            return self._memory.read(address + _DATE_AT, _DATE_BYTES)
        if name.rpartition(".")[2] in _MISSING:
            return None
        number = self._heap.number(address) if name in ("int", "bool", "float") else None
        if number is None or abs(number) > 2**53:
            raise ValueError("such values cannot be compared from here")
        return str(number)  # NaN is not equal to itself

    def _in_arrow(self, native: int) -> Data:
        head = next(self._arrow.chunks(native), None)
        dtype, width = _ARROW.get(head.type if head else "", ("other", 0))
        if not width:
            return Data(dtype)

        def values() -> Values:
            chunks = [each for each in self._arrow.chunks(native) if each.rows]
            starts = list(itertools.accumulate((each.rows for each in chunks), initial=0))

            def read(first: int, count: int) -> list[int]:
                found: list[int] = []
                while len(found) < count:
                    n = bisect.bisect_right(starts, at := first + len(found)) - 1
                    rows = (at - starts[n], min(count - len(found), starts[n + 1] - at))
                    found += self._keys_in(chunks[n], dtype == "str", width, *rows)
                return found

            return Values(starts[-1], read, _CHEAP_TEXTS if dtype == "str" else _CHEAP_NUMBERS)

        def mark() -> Hashable:
            rows = min(head.rows, _MARK_BYTES // 8) if head else 0
            return native, head, hash(head and tuple(self._items(head, width, 0, rows)))

        return Data(dtype, values, mark)

    def _items(self, chunk: Chunk, width: int, first: int, count: int) -> list[int]:
        row = arrays.Row(chunk.buffers[1], chunk.rows, width, width, "int")
        return self._numbers(row, chunk.offset + first, count)

    def _keys_in(self, chunk: Chunk, is_text: bool, width: int, *rows: int) -> Sequence[int]:
        if is_text:
            return list(map(hash, self._texts(chunk, width, *rows)))
        return self._items(chunk, width, *rows)

    def _texts(self, chunk: Chunk, width: int, first: int, count: int) -> list[bytes]:
        offsets = self._items(chunk, width, first, count + 1)
        low, size = offsets[0], offsets[-1] - offsets[0]
        if not 0 <= size <= _MOST_TEXT_BYTES:
            raise ValueError("too long for a key or a category")
        data = self._memory.read(chunk.buffers[2] + low, size) if size else b""
        return [data[start - low : end - low] for start, end in itertools.pairwise(offsets)]
