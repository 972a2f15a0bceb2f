# cause: out-of-memory
# memory: 500
# %%
small = b"x" * 50_000_000
huge = b"x" * 2_000_000_000  # fatal
print(len(huge))
