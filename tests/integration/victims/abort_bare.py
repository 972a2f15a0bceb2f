# cause: abort
# %%
import os

os.abort()  # fatal
