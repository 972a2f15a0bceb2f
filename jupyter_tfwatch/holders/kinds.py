"""Types, sorted into the families that are sized alike. By name, so no library is imported."""

from collections.abc import Sequence

from jupyter_tfwatch.record.value import Value

# family -> package -> the names of classes, any of which may be a base
_TABLE = {
    "list": {"builtins": "list"},
    "tuple": {"builtins": "tuple"},
    "dict": {"builtins": "dict"},
    "set": {"builtins": "set frozenset"},
    "deque": {"collections": "deque"},
    "text": {"builtins": "str"},
    "bytes": {"builtins": "bytes bytearray"},
    "number": {"builtins": "int float complex", "numpy": "generic"},
    "function": {"builtins": "function"},
    "frame": {"builtins": "frame"},
    "cache": {"functools": "_lru_cache_wrapper"},
    "cache entry": {"functools": "_lru_list_elem"},
    "buffer": {"array": "array", "_io": "BytesIO"},
    "mapping": {"mmap": "mmap"},
    "array": {"numpy": "ndarray"},
    "table": {"pandas": "DataFrame Series"},
    "sparse": {"scipy": "_spbase spmatrix"},
    "arrow": {"pyarrow": "Array ChunkedArray Table RecordBatch"},
    "polars": {"polars": "DataFrame Series"},
    "image": {"PIL": "Image"},
    "tree": {"sklearn": "Tree"},
    "tensor": {"torch": "TensorBase _TensorBase"},
    "module": {"torch": "Module"},
    "tensorflow": {"tensorflow": "EagerTensor BaseResourceVariable"},
    "device array": {"jaxlib": "ArrayImpl", "jax": "ArrayImpl", "cupy": "ndarray"},
    "layer": {"keras": "Layer", "tf_keras": "Layer"},
    "optimizer": {"keras": "BaseOptimizer", "tf_keras": "_BaseOptimizer OptimizerV2"},
    "tracked list": {"tensorflow": "ListWrapper"},  # its items are not in its `list` base
    "weight": {"keras": "Variable KerasVariable"},
    "history": {"keras": "History", "tf_keras": "History"},
    "figure": {"matplotlib": "Figure"},
    "canvas": {"matplotlib": "FigureCanvasBase FigureManagerBase"},
    "axes": {"matplotlib": "_AxesBase"},
    "artist": {"matplotlib": "Artist"},
    "renderer": {"matplotlib": "RendererAgg"},
    # These hold no data of the user's, and lead to the whole interpreter.
    "ignored": {
        "builtins": "module type code NoneType builtin_function_or_method weakref range",
        "weakref": "ReferenceType ProxyType CallableProxyType WeakSet WeakKeyDictionary",
        "logging": "Logger Manager Handler",
        "asyncio": "AbstractEventLoop",
        "IPython": "InteractiveShell ExitAutocall",
        "ipykernel": "Kernel OutStream",
        "traitlets": "Configurable",
        "numpy": "dtype ufunc",
        "pandas": "BlockPlacement BlockValuesRefs Flags",
        "tensorflow": "Graph Function ConcreteFunction Context StrategyBase",
    },
}
_FAMILIES = {
    (package, name): family
    for family, packages in _TABLE.items()
    for package, names in packages.items()
    for name in names.split()
}
CONTAINERS = ("list", "tuple", "dict", "set", "deque")


class Kind(Value):
    name: str
    package: str
    family: str
    is_users: bool = False
    is_plain: bool = False  # it has no base class from a library


def kind_of(lineage: Sequence[tuple[str, str]], users_modules: Sequence[bool]) -> Kind:
    """`lineage` gives the module and name of a class, and then of each of its bases."""
    packages = [(module.partition(".")[0], name) for module, name in lineage]
    known = [each for each, own in zip(packages, users_modules, strict=True) if not own]
    family = next((_FAMILIES[each] for each in known if each in _FAMILIES), "object")
    is_plain = all(package in ("builtins", "abc", "typing", "types") for package, _ in known)
    is_users = users_modules[0] or packages[0] == ("types", "SimpleNamespace")
    return Kind(packages[0][1], packages[0][0], family, is_users, is_plain)
