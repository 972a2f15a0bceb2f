# cause: out-of-memory
# memory: 500
# %%
import numpy as np

# %%
# %%time

small = np.ones(1000)
huge = np.ones(300_000_000)  # fatal
print("done")
