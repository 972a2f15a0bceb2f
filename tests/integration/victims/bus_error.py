# cause: bus-error
# %%
import numpy as np

np.save("data.npy", np.ones(1_000_000))
mapped = np.load("data.npy", mmap_mode="r")

# %%
np.save("data.npy", np.ones(10))
total = mapped.sum()  # fatal
