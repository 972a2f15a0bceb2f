"""Turn C++ symbol names back into what their authors wrote."""

import ctypes
import functools
from typing import Any


@functools.cache
def _runtime() -> tuple[Any, Any] | None:
    for name in ("libstdc++.so.6", "libc++abi.dylib"):
        try:
            library = ctypes.CDLL(name)
            function, free = getattr(library, "__cxa_demangle"), library.free
        except (OSError, AttributeError):
            continue
        function.restype = ctypes.c_void_p
        function.argtypes = [ctypes.c_char_p, *[ctypes.c_void_p] * 3]
        free.argtypes = [ctypes.c_void_p]
        return function, free
    return None


def demangle(symbol: str) -> str:
    """The symbol unchanged, where it is not C++ or no C++ runtime is installed."""
    if not (symbol.startswith("_Z") and symbol.isascii() and len(symbol) < 1000):
        return symbol
    runtime = _runtime()
    pointer = runtime[0](symbol.encode(), None, None, None) if runtime else None
    if not runtime or not pointer:
        return symbol
    text = ctypes.string_at(pointer).decode(errors="replace")
    runtime[1](pointer)
    return text
