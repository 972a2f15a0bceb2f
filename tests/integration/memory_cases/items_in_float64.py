# memory: 640
# line: np.full( | frames.append( | for number in
# mechanism: accumulation
# says: `frames` | The loop has 56 turns
# %%
import time
import numpy as np

# %%
frames = []
for number in range(56):
    frames.append(np.full((1200, 1200), number / 2))
    time.sleep(0.01)

# %% check changed
assert [frame[0, 0] for frame in frames] == [number / 2 for number in range(56)]
