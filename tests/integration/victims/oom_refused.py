# cause: out-of-memory
# %%
import numpy as np

# %%
table = np.ones((10**7, 10**7))  # fatal
