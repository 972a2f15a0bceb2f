# cause: library-conflict
# native: yes
# %%
import ctypes
import os

# ctypes itself always binds at once, so the library is opened lazily first.
libc = ctypes.CDLL(None)
libc.dlopen.restype = ctypes.c_void_p
library = ctypes.CDLL("victim", handle=libc.dlopen(b"./libmismatched.so", os.RTLD_LAZY))

# %%
library.call_other_version()  # fatal
