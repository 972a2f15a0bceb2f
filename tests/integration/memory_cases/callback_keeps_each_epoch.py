# memory: 700
# line: np.ones( | kept.append( | model.fit(
# mechanism: accumulation
# says: `kept` had grown | Memory grew steadily
# %%
import time

import keras
import numpy as np

x = np.ones((4, 1), "float32")
model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
model.compile("sgd", "mse")
kept = []


def activations():
    time.sleep(0.1)
    return np.ones(20 * 2**20, np.uint8)


# %%
class Remember(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        kept.append(activations())


# %%
model.fit(x, x, epochs=24, callbacks=[Remember()], verbose=0)

# %% check
assert len(kept) == 24
assert all(each.shape == (20 * 2**20,) and each[-1] == 1 for each in kept)

# %% check changed
assert len(model.history.epoch) == 24
