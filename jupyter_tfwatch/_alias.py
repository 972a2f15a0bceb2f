"""The short name of jupyter_tfwatch, installed as the top-level module ``tfwatch``."""

from jupyter_tfwatch import __version__, load_ipython_extension, unload_ipython_extension, watch

__all__ = ["__version__", "load_ipython_extension", "unload_ipython_extension", "watch"]
