# cause: shared-memory-full
# shm: 8m
# %%
import numpy as np

shared = np.memmap("/dev/shm/batch", np.uint8, "w+", shape=64_000_000)

# %%
shared[:] = 1  # fatal
