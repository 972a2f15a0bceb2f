# cause: segfault
# native: yes
# %%
import ctypes
import threading
import time

library = ctypes.CDLL("./libvictim.so")
go = threading.Event()


def crash():
    go.wait()
    library.write_through_null()  # fatal


# %%
threading.Thread(target=crash).start()
for _ in range(150):
    threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
go.set()
time.sleep(60)
