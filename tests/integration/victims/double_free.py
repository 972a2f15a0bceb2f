# cause: heap-corruption
# %%
import ctypes

libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
block = ctypes.c_void_p(libc.malloc(900))

# %%
libc.free(block), libc.free(block)  # fatal
