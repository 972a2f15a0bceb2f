# cause: library-missing
# native: yes
# %%
import ctypes

library = ctypes.CDLL("./libvictim.so")

# %%
library.load_backend(b"libcudnn_ops_absent.so.8")  # fatal
