# cause: killed
# %%
import os
import subprocess

# %%
subprocess.run(["sh", "-c", f"sleep 0.3; kill {os.getpid()}; sleep 2"])  # fatal
