"""What an exit status means, in each of the ways that it gets printed."""

import re

from jupyter_tfwatch.record.value import Value

# Linux's numbers. macOS differs at 7 and 10, which are left to the signal's printed name.
SIGNALS = {
    1: "SIGHUP",
    2: "SIGINT",
    3: "SIGQUIT",
    4: "SIGILL",
    5: "SIGTRAP",
    6: "SIGABRT",
    7: "SIGBUS",
    8: "SIGFPE",
    9: "SIGKILL",
    11: "SIGSEGV",
    12: "SIGUSR2",
    13: "SIGPIPE",
    15: "SIGTERM",
    24: "SIGXCPU",
    25: "SIGXFSZ",
}
SIGNAL_WORDS = {
    "SIGKILL": "an order to stop at once",
    "SIGTERM": "a request to stop",
    "SIGSEGV": "a bad memory access",
    "SIGABRT": "a program's own emergency stop",
    "SIGBUS": "a failed memory access",
    "SIGILL": "an instruction that the CPU refused",
    "SIGFPE": "an arithmetic fault",
    "SIGTRAP": "a trap set by the code itself",
    "SIGHUP": "a lost terminal",
}
CRASHES = ("SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP")
# In faulthandler's words.
DUMP_SIGNALS = {
    "Segmentation fault": "SIGSEGV",
    "access violation": "SIGSEGV",
    "Bus error": "SIGBUS",
    "Illegal instruction": "SIGILL",
    "Floating point exception": "SIGFPE",
    "Floating-point exception": "SIGFPE",
    "Aborted": "SIGABRT",
}

WINDOWS = {
    0xC0000005: ("segfault", "an access violation"),
    0xC00000FD: ("stack-overflow", "a stack overflow"),
    0xC0000374: ("heap-corruption", "heap corruption"),
    0xC0000135: ("library-missing", "a DLL that was not found"),
    0xC0000139: ("library-conflict", "a DLL that lacks a function"),
    0xC06D007E: ("library-missing", "a DLL that failed to load on first use"),
    0xC06D007F: ("library-missing", "a DLL function that failed to load on first use"),
    0xC0000409: ("abort", "an abort (any abort gives this code, not only a buffer overrun)"),
    0xC000001D: ("illegal-instruction", "an illegal instruction"),
    0xC0000017: ("out-of-memory", "a lack of memory"),
    0xC0000094: ("abort", "an integer division by zero"),
    0xC0000006: ("bus-error", "a mapped file that could not be read"),
    0xC000007B: ("library-conflict", "a DLL that is damaged, or built for another kind of machine"),
    0xC0000142: ("library-missing", "a DLL that failed to start"),
    0xC000012D: ("out-of-memory", "that RAM and the paging file were used up"),
    0xC0000096: ("illegal-instruction", "an instruction that programs may not use"),
    0xC0000417: ("abort", "an invalid argument to the C runtime"),
    0xC000041D: ("abort", "an exception in a callback that nothing caught"),
    0xC0000420: ("abort", "a failed assertion"),
    0xC0000602: ("abort", "a program's own emergency stop"),
    0x40000015: ("abort", "an abort"),
    0x80000003: ("abort", "a trap, which code sets where a check has failed"),
    0xE06D7363: ("abort", "a C++ exception that nothing caught"),
    0xC000013A: ("killed", "Ctrl+C or a closed console"),
}
# From OpenPBS's job.h. A bare number need not come from PBS, so they are never confirmed.
_PBS = {
    -26: ("out-of-memory", "virtual memory"),
    -27: ("out-of-memory", "memory"),
    -28: ("time-limit", "CPU time"),
    -29: ("time-limit", "wall time"),
}
SLURM_OUT_OF_MEMORY = 125


class Meaning(Value):
    explanation: str
    signal: str | None = None
    cause: str | None = None
    certain: bool = True


def meaning_of(code: int) -> Meaning | None:
    """None for a status that is only a program's own number."""
    if known := WINDOWS.get(code & 0xFFFFFFFF):
        text = f"Exit code {code} is 0x{code & 0xFFFFFFFF:08X}, which on Windows means {known[1]}."
        return Meaning(text, cause=known[0])
    if code in _PBS:
        text = f"Under PBS Pro, exit status {code} means that the job passed its {_PBS[code][1]}."
        return Meaning(text, cause=_PBS[code][0], certain=False)
    if code < -1 and -code in SIGNALS:
        return Meaning(f"Exit status {code} means signal {-code}.", SIGNALS[-code])
    for base, who in ((128, "a shell"), (256, "PBS")):
        if name := SIGNALS.get(code - base):
            text = f"Exit status {code} is {base} + {code - base}: how {who} reports {name}."
            return Meaning(text, name)
    name = SIGNALS.get(256 - code)
    if name in (*CRASHES, "SIGKILL", "SIGTERM") and name != "SIGTRAP":
        text = (
            f"Exit status {code} is {code - 256} passed on as an unsigned byte, "
            f"and {code - 256} means signal {256 - code}, {name}."
        )
        return Meaning(text, name, certain=False)
    return None


def parse(text: str) -> tuple[int | None, str | None] | None:
    """A bare status as a user would type it: its code and, for Slurm's a:b, its signal."""
    text = text.strip().replace("\u2212", "-")
    if re.fullmatch(r"[+-]?\d{1,10}|0[xX][0-9a-fA-F]{1,8}", text):
        return int(text, 16 if "x" in text.lower() else 10), None
    if match := re.fullmatch(r"(\d{1,3}):(\d{1,3})", text):
        code, number = int(match[1]), int(match[2])
        return (code, None) if not number else (None, SIGNALS.get(number, f"signal {number}"))
    return (None, text.upper()) if text.upper() in SIGNALS.values() else None
