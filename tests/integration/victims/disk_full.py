# cause: disk-full
# disk: 4m
# %%
from pathlib import Path

# %%
Path("weights.bin").write_bytes(bytes(20_000_000))  # fatal
