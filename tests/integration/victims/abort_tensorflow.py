# cause: abort
# %%
import sys

import tensorflow as tf

data = tf.data.Dataset.range(3).batch(sys.maxsize, drop_remainder=True)

# %%
batches = list(data)  # fatal
