# cause: file-limit
# %%
import os
import resource

resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))

# %%
files = [os.open("log.txt", os.O_CREAT) for _ in range(500)]  # fatal
