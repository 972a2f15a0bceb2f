# cause: abort
# %%
import ctypes
import signal

libc = ctypes.CDLL(None)

# %%
# Only x86 traps on a division by zero.
libc.div(1, 0), signal.raise_signal(signal.SIGFPE)  # fatal
