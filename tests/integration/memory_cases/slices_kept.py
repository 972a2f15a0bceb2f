# memory: 250
# line: np.full( | for number in
# mechanism: accumulation
# says: `firsts` | the larger array that it was cut from
# %%
import time
import numpy as np

firsts = []
for number in range(80):
    block = np.full((500, 1_000), 1.0)
    firsts.append(block[:, 0])
    time.sleep(0.005)

# %% check
assert np.array_equal(firsts, np.ones((80, 500)))
