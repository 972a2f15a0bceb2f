"""The list of what a rescue saved. It holds names and sizes; the values lie in files beside it.

As in schema.py, the names are the stored format.
"""

from jupyter_tfwatch.record.value import Value


class SaveBegan(Value):
    t: float
    is_crash: bool  # otherwise memory was nearly full
    line: int = 0  # of the cell's top-level statement that was running
    keras_backend: str = ""  # KERAS_BACKEND, if Keras was imported


class ToSave(Value):
    names: tuple[str, ...]  # a local variable of `train` is `train_locals.NAME`


class Saved(Value):
    name: str
    number: int  # of its files
    bytes: int
    ram_bytes: int  # an estimate
    crc: int  # of its pickle, which holds those of its data
    needs: tuple[str, ...] = ()  # the variables whose files hold parts of it
    is_code: bool = False  # a module, function or class
    notes: tuple[str, ...] = ()  # how it differs from what it was


class Unsaved(Value):
    name: str
    reason: str  # never an exception's text, which may quote a value


class Layer(Value):
    """What is still of use in one of a kernel's saves. Its pickles refer only to each other."""

    began: SaveBegan
    saved: tuple[Saved, ...]
    names: tuple[str, ...]  # to be restored from it; the rest of `saved` hold parts of these
    parted: tuple[str, ...] = ()  # they shared parts with `names`, and are newer or deleted


class Save(Value):
    """All of the above, as read back."""

    began: SaveBegan
    saved: tuple[Saved, ...]
    lost: tuple[Unsaved, ...]
    waiting: tuple[str, ...] = ()
    is_running: bool = False
    layers: tuple[Layer, ...] = ()  # newest first
    stale: tuple[Unsaved, ...] = ()  # why these of `saved` are from an earlier save
