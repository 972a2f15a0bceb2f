# cause: out-of-memory
# memory: 1200
# %%
import time

import keras
import numpy as np

x, y = np.ones((64, 4), "float32"), np.ones((64, 1), "float32")
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8), keras.layers.Dense(1)])
model.compile("sgd", "mse")
kept = []


class Remember(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        kept.append(time.sleep(0.1) or np.ones(40 * 2**20, np.uint8))  # fatal


# %%
model.fit(x, y, batch_size=16, epochs=75, callbacks=[Remember()], verbose=0)
