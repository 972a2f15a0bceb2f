"""Copy a real store into this folder, with the recording machine's names and paths replaced.

python tests/records/keep.py STORE DESTINATION WORKING_FOLDER
"""

import os
import re
import shutil
import socket
import sys
from pathlib import Path

import jupyter_tfwatch

FOREIGN_BOOT_ID = b"00000000-0000-0000-0000-000000000000"


def keep(store, destination, working_folder):
    replacements = {
        str(working_folder): "/data/project",
        str(Path(jupyter_tfwatch.__file__).parent): "/opt/env/lib/site-packages/jupyter_tfwatch",
        sys.prefix: "/opt/env",
        sys.base_prefix: "/opt/python",
        f'"{os.path.expanduser("~")}"': '"/home/user"',
        f'"{socket.gethostname()}"': '"node1"',
    }
    shutil.rmtree(destination, ignore_errors=True)
    for source in Path(store).glob("runs/*/*"):
        data = source.read_bytes()
        for old, new in replacements.items():
            data = data.replace(old.encode(), new.encode())
        data = re.sub(rb'(?<="boot_id":")[^"]*', FOREIGN_BOOT_ID, data)
        target = Path(destination, source.relative_to(store))
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)


if __name__ == "__main__":
    keep(*sys.argv[1:])
