# memory: 200
# line: total(rest[1:])
# mechanism: accumulation
# says: total() calls itself | its own `rest`
# %%
import time


def total(rest):
    time.sleep(0.005)
    return rest[0] + total(rest[1:]) if rest else 0


# %%
total([1] * 300_000)

# %% check
assert total([1] * 300_000) == 300_000
