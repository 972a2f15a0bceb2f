import sys

from jupyter_tfwatch.cli import main

sys.exit(main())
