# cause: segfault
# %%
import keras
import numpy as np

x, y = np.ones((64, 4), "float32"), np.ones((64, 1), "float32")
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(8), keras.layers.Dense(1)])
model.compile("sgd", "mse")


class Inspect(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        self.epoch = epoch + 1

    def on_train_batch_end(self, batch, logs=None):
        if (self.epoch, batch + 1) == (54, 3):
            np.lib.stride_tricks.as_strided(x, (1000,), (2**36,)).sum()  # fatal


# %%
callbacks = [keras.callbacks.ModelCheckpoint("model-{epoch}.keras"), Inspect()]
model.fit(x, y, batch_size=16, epochs=75, callbacks=callbacks, verbose=0)
