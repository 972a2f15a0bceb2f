# cause: killed
# %%
import os
import subprocess

# %%
subprocess.run(["sh", "-c", f"sleep 0.3; kill -9 {os.getpid()}"])  # fatal
