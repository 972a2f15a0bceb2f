# cause: out-of-memory
# memory: 500
# %%
import threading

import numpy as np


def load():
    return np.ones(300_000_000)  # fatal


# %%
loader = threading.Thread(target=load)
loader.start()
loader.join()
