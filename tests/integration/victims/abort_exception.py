# cause: abort
# %%
import ctypes

throw = ctypes.CDLL("libstdc++.so.6")._ZSt20__throw_length_errorPKc

# %%
throw(b"vector::reserve")  # fatal
