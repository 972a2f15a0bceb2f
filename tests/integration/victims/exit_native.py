# cause: exit-called
# native: yes
# %%
import ctypes

library = ctypes.CDLL("./libvictim.so")

# %%
library.give_up(2)  # fatal
