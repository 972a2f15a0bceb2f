# cause: thread-limit
# tasks: 600
# %%
import tensorflow as tf


def examples():
    yield from range(10)


def make_dataset():
    signature = tf.TensorSpec((), tf.int32)
    return tf.data.Dataset.from_generator(make_dataset, output_signature=signature)


# %%
first = next(iter(make_dataset()))  # fatal
