# cause: segfault
# %%
import numpy as np

view = np.lib.stride_tricks.as_strided(np.ones(2), (1000,), (2**36,))

# %%
total = view.sum()  # fatal
