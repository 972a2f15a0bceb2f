# cause: out-of-memory
# memory: 800
# %%
import numpy as np


def train_data():
    X = np.random.default_rng(0).integers(0, 255, (3000, 128, 128, 3), dtype=np.uint8)
    y = np.zeros(len(X))
    X = X / 255.0  # fatal
    return X, y


# %%
X, y = train_data()
