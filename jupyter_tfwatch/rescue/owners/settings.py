"""The seeds and options that most notebooks set come back with the import that they were set by.

Any other is named. So is one that a library keeps for each thread, which a saver cannot see.
"""

import contextlib
import ctypes
import pickle
import re
import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

from jupyter_tfwatch.record.value import Value
from jupyter_tfwatch.rescue import notes

# Such a call may seed every library's generator, and others besides.
_SEEDS_MANY = re.compile(r"\.(set_random_seed|set_seed|seed_everything)$")
_OF_THE_FRONT_END = ("backend", "backend_fallback", "interactive")
_MUTEX_OFFSET = 16  # in c10::GeneratorImpl, after its vtable and its counts of references

_restored: dict[str, str] = {}  # with the module that each came with; this kernel may die too
_of_this_restore: dict[str, bytes] = {}


class _Setting(Value):
    module: str
    set_by: str  # a pattern of what a cell calls or assigns to, with the module's full name
    read: Callable[[Any], object]
    write: Callable[[Any, Any], object]
    generator: Callable[[Any], object] | None = None


def _numpy_state(random: Any) -> object:
    """A line that was drawing numbers holds the lock, and in a saver never lets go."""
    lock = random.get_bit_generator().lock
    if not lock.acquire(blocking=False):
        raise BlockingIOError
    lock.release()
    return random.get_state()


def _torch_state(torch: Any) -> bytes:
    """As for NumPy, but there is no call that tries the lock."""
    if ctypes.c_int.from_address(torch.default_generator._cdata + _MUTEX_OFFSET).value:
        raise BlockingIOError
    return bytes(torch.get_rng_state().tolist())


def _set_torch_state(torch: Any, state: bytes) -> None:
    torch.set_rng_state(torch.frombuffer(bytearray(state), dtype=torch.uint8))


def _pandas_options(pandas: Any) -> dict[str, object]:
    config = pandas._config.config
    known = config._registered_options.items()
    now = {key: pandas.get_option(key) for key, _ in known if key not in config._deprecated_options}
    return {key: now[key] for key, option in known if now.get(key, option.defval) != option.defval}


def _rc_parameters(matplotlib: Any) -> dict[str, object]:
    first, now = dict(dict.items(matplotlib.rcParamsOrig)), dict.items(matplotlib.rcParams)
    return {key: each for key, each in now if key not in _OF_THE_FRONT_END and each != first[key]}


# The keys are part of the stored format.
_SETTINGS = {
    "seed of random": _Setting(
        "random",
        r"random\.seed",
        lambda random: random.getstate(),
        lambda random, state: random.setstate(state),
        lambda random: random.seed.__self__,
    ),
    "seed of numpy": _Setting(
        "numpy.random",
        r"numpy\.random\.(seed|set_state)",
        _numpy_state,
        lambda random, state: random.set_state(state),
        lambda random: random.rand.__self__,
    ),
    "seed of torch": _Setting(
        "torch",
        r"torch\.(random\.)?manual_seed",
        _torch_state,
        _set_torch_state,
        lambda torch: torch.default_generator,
    ),
    "default dtype of torch": _Setting(
        "torch",
        r"torch\.set_default_dtype",
        lambda torch: torch.get_default_dtype(),
        lambda torch, dtype: torch.set_default_dtype(dtype),
    ),
    "options of pandas": _Setting(
        "pandas",
        r"pandas\.((re)?set_option|options\..*)",
        _pandas_options,
        lambda pandas, options: [pandas.set_option(*each) for each in options.items()],
    ),
    "style of matplotlib": _Setting(
        "matplotlib",
        r"matplotlib\.(pyplot\.)?(rc|rcParams|style\.use)",
        _rc_parameters,
        lambda matplotlib, parameters: matplotlib.rcParams.update(parameters),
    ),
}


def behind(changed: str) -> tuple[set[str], bool]:
    """The settings that a name such as `numpy.random.seed` sets, and whether that is all."""
    if _SEEDS_MANY.search(changed):
        return {key for key, each in _SETTINGS.items() if each.generator}, False
    keys = {key for key, each in _SETTINGS.items() if re.fullmatch(each.set_by, changed)}
    seeds_a_gpu = "seed of torch" in keys and sys.modules["torch"].cuda.is_initialized()
    return keys, bool(keys) and not seeds_a_gpu


def restored_with(module: str) -> set[str]:
    return {key for key, home in _restored.items() if home == module}


def read(keys: Iterable[str]) -> dict[str, bytes]:
    found = {}
    for key in keys:
        # What is not found is named. An option may be a function from a cell, say.
        with contextlib.suppress(Exception):
            found[key] = pickle.dumps(_SETTINGS[key].read(sys.modules[_SETTINGS[key].module]))
    return found


def seed_of(generator: object) -> str:
    loaded = ((key, each, sys.modules.get(each.module)) for key, each in _SETTINGS.items())
    for key, setting, module in loaded:
        if module and setting.generator and setting.generator(module) is generator:
            return key
    return ""


def _write(key: str, pickled: bytes) -> None:
    _SETTINGS[key].write(import_module(_SETTINGS[key].module), pickle.loads(pickled))


def set_again() -> None:
    """When a restore ends: building a model draws numbers, and an import may set options."""
    while _of_this_restore:
        _write(*_of_this_restore.popitem())


# A save's pickles call the two that follow.


def with_settings(value: object, module: str, settings: dict[str, bytes]) -> object:
    for key, pickled in settings.items():
        try:
            _write(key, pickled)
        except Exception:  # another version of the library, say
            notes.add(f"the {key} could not be restored")
        else:
            _restored[key], _of_this_restore[key] = module, pickled
    return value


def drawing_from(value: object, seeds: list[str]) -> object:
    if not _restored.keys() >= set(seeds):
        notes.add("it draws from a module's random generator, whose seed is not restored")
    return value
