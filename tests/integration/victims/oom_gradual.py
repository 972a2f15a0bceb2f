# cause: out-of-memory
# memory: 500
# %%
import time

kept = []

# %%
while True:
    kept.append(time.sleep(0.02) or b"x" * 8_000_000)  # fatal
