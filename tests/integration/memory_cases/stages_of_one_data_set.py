# memory: 420
# line: centred
# mechanism: retention
# says: `raw` and `scaled` hold
# %%
import numpy as np

raw = np.ones(20_000_000)

# %%
scaled = raw[:10_500_000] * 2

# %%
centred = scaled - 1

# %%
squared = centred**2

# %% check
assert squared.shape == (10_500_000,) and squared.min() == squared.max() == 1
