# cause: stack-overflow
# native: yes
# %%
import ctypes

library = ctypes.CDLL("./libvictim.so")

# %%
library.recurse(0)  # fatal
