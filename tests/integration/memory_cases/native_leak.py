# memory: 200
# line: ctypes.memset( | for n in range(200)
# mechanism: accumulation
# says: no variable holds | for n in range(200)
# %%
import ctypes, time

libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p


class Engine:
    """Wraps native state, and never frees it."""

    def __init__(self):
        ctypes.memset(libc.malloc(2_000_000), 1, 2_000_000)
        time.sleep(0.01)


# %%
for n in range(200):
    engine = Engine()
    time.sleep(0.01)

# %% check
assert n == 199 and isinstance(engine, Engine)
