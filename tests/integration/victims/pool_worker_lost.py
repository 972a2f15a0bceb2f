# cause: worker-lost
# memory: 500
# %%
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor


def work():
    time.sleep(1.5)
    return b"x" * 2_000_000_000


# %%
with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
    pool.submit(work).result()  # fatal
