# cause: segfault
# %%
import ctypes

print("before")
ctypes.string_at(0)  # fatal
