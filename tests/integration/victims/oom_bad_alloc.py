# cause: out-of-memory
# %%
import ctypes

operator_new = ctypes.CDLL("libstdc++.so.6")._Znwm

# %%
operator_new(ctypes.c_size_t(2**60))  # fatal
