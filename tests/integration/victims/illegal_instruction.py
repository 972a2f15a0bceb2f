# cause: illegal-instruction
# native: yes
# %%
import ctypes

library = ctypes.CDLL("./libvictim.so")

# %%
library.refuse_instruction()  # fatal
