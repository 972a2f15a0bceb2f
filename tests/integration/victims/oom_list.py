# cause: out-of-memory
# memory: 500
# %%
small = [0] * 5_000_000
huge = [0] * 300_000_000  # fatal
print(len(huge))
