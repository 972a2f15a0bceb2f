# cause: abort
# native: yes
# %%
import ctypes

library = ctypes.CDLL("./libvictim.so")

# %%
library.require_positive(0)  # fatal
