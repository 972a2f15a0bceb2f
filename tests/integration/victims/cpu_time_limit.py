# cause: time-limit
# %%
import resource
import time

resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 2, 100))

# %%
sum(range(10**13))  # fatal
