# cause: exit-called
# %%
import os

os._exit(3)  # fatal
