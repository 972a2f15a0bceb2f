# cause: segfault
# native: yes
# %%
import ctypes

library = ctypes.CDLL("./libvictim.so")

# %%
count = 1
library.crash_in_own_thread()  # fatal
