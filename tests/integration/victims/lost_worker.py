# cause: worker-lost
# network: loopback
# %%
import subprocess
import sys
import threading

import numpy as np
import tensorflow as tf
import tf_keras as keras

SERVE = """
import tensorflow as tf
server = tf.distribute.Server({"worker": ["localhost:2222"]}, job_name="worker", task_index=0)
print("up", flush=True)
import sys; sys.stdin.read()
"""


def start_worker():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, "-c", SERVE], **pipes)
    process.stdout.readline()
    return process


workers = [start_worker()]
tf.config.experimental_connect_to_host("localhost:2222")


def replace_worker():
    workers[0].kill()
    workers[0].wait()
    threading.Thread(target=lambda: workers.append(start_worker())).start()


class LoseWorker(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        self.epoch = epoch

    def on_train_batch_begin(self, batch, logs=None):
        if (self.epoch, batch) == (2, 4):
            replace_worker()


# %%
with tf.device("/job:worker/replica:0/task:0/device:CPU:0"):
    x, y = np.ones((8192, 256), "float32"), np.ones((8192, 1), "float32")
    model = keras.Sequential([keras.layers.Dense(1024), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    model.fit(x, y, batch_size=256, epochs=50, callbacks=[LoseWorker()], verbose=0)  # fatal
