# cause: out-of-memory
# memory: 1200
# %%
import tensorflow as tf

images = tf.data.Dataset.range(50_000).map(lambda i: tf.fill([512, 512, 3], 1.0 + float(i)))
images = images.shuffle(50_000)

# %%
first = next(iter(images))  # fatal
