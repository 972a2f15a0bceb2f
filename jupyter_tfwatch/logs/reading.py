"""Read a log of any size and encoding as blocks of UTF-8 that end at the end of a line."""

import codecs
from collections.abc import Iterator
from typing import BinaryIO

BLOCK_BYTES = 512 * 1024
_OVERLAP_BYTES = 1024  # an endless line is cut, and the cut must not hide a message

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_PACKED = {
    b"\x1f\x8b": "zcat",
    b"BZh9": "bzcat",
    b"\xfd7zXZ": "xzcat",
    b"\x28\xb5\x2f\xfd": "zstdcat",
}
_BINARY_STARTS = (
    b"\x7fELF",
    b"\x89PNG",
    b"PK\x03\x04",
    b"%PDF-",
    b"\x89HDF",
    b"\x93NUMPY",
    b"\xff\xd8\xff",
)
_CONTROLS = bytes(set(range(32)) - set(b"\0\a\b\t\n\v\f\r\x1b"))


class UnreadableLog(Exception):
    """The message completes a sentence that begins with the file's name."""


def _encoding(start: bytes) -> str | None:
    """None for UTF-8 and the one-byte encodings, which are scanned as they are."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    for magic, tool in _PACKED.items():
        if start.startswith(magic):
            raise UnreadableLog(
                f"is compressed. Unpack it on the way: {tool} FILE | tfwatch explain -"
            )
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < len(start) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    controls = len(start) - len(start.translate(None, _CONTROLS))
    if start.startswith(_BINARY_STARTS) or controls > 4 + len(start) / 25:
        raise UnreadableLog("is a binary file, not a log.")
    return None


def blocks(file: BinaryIO) -> Iterator[bytes]:
    data = file.read(BLOCK_BYTES)
    encoding = _encoding(data[:8192])
    decoder = codecs.getincrementaldecoder(encoding)("replace") if encoding else None
    rest, has_text, has_nul = b"", False, False
    while data:
        data = decoder.decode(data).encode() if decoder else data
        has_nul = has_nul or b"\0" in data
        # NULs come from holes in a log on NFS, and from UTF-16 appended to UTF-8.
        block = rest + data.replace(b"\0", b"")
        has_text = has_text or bool(block.strip())
        end = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1
        if len(block) - end > BLOCK_BYTES:
            yield block
            rest = block[-_OVERLAP_BYTES:]
        else:
            yield block[:end]
            rest = block[end:]
        data = file.read(BLOCK_BYTES)
    if not has_text:
        raise UnreadableLog("is a binary file, not a log." if has_nul else "is empty.")
    yield rest
