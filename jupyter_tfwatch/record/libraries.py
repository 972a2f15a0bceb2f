"""The part of the format that says whose code a crash ran through. The names are stored."""

import re
from dataclasses import field

from jupyter_tfwatch.record.value import Value

# One library of each, so that a runtime's several parts do not count as copies of it.
_RUNTIMES = {
    "OpenMP": r"gomp|iomp5|omp",
    "libstdc++": r"stdc\+\+",
    "BLAS": r"(scipy_)?openblas\w*|mkl_rt|blis",
    "Qt": r"Qt\dCore",
    "protobuf": r"protobuf",
    "HDF5": r"hdf5(_serial|_openmpi|_mpich)?",
    "netCDF": r"netcdf",
    "LLVM": r"LLVM|llvmlite",
    "MPI": r"mpi|mpich",
    "TBB": r"tbb",
    "Arrow": r"arrow",
    "GEOS": r"geos",
    "GDAL": r"gdal",
    "FFmpeg": r"avcodec",
    "the CUDA runtime": r"cudart",
    "cuDNN": r"cudnn",
}


def runtime_of(path: str) -> str | None:
    # A wheel's copy has a hash in its name: libgomp-a34b3233.so.1.
    name = path.rpartition("/")[2]
    for runtime, stem in _RUNTIMES.items():
        if re.match(rf"lib({stem})(-r?[0-9a-f][0-9a-f.]*(dev)?)*(\.so|[.\d]*\.dylib)", name):
            return runtime
    return None


class CodeFile(Value):
    """A Python file or native library on the stack, or a loaded copy of a shared runtime."""

    path: str  # as the stack names it
    real_path: str
    packages: tuple[str, ...] = ()  # the distributions that list it: more than one is a clash
    runtime: str | None = None  # such as OpenMP
    bytes: int | None = None
    installed_bytes: int | None = None
    module: str | None = None  # its name in an import


class Distribution(Value):
    name: str
    version: str
    installer: str = ""
    is_direct: bool = False  # from a folder, a file or a URL, so an index may not have it
    needs: tuple[str, ...] = ()  # its dependencies, and theirs


class Install(Value):
    """What to ask of an installer to get other versions of a package, and break no other."""

    installer: str = ""
    requirements: tuple[str, ...] = ()  # none where an index cannot be trusted to have them
    displaces: tuple[str, ...] = ()  # packages that accept no such version, and must change too


class Unmet(Value):
    """A requirement of an installed package that the environment does not meet."""

    package: str
    version: str
    needs: str
    wanted: str = ""  # such as ">=1.2,<2"
    found: str | None = None  # the installed version of what it needs
    install: Install | None = None


class OldBuild(Value):
    """A library on the native stack that was built for NumPy 1, where NumPy 2 is loaded."""

    path: str
    to_later_release: Install | None = None


class Origin(Value):
    """Where an installed package came from."""

    name: str
    installer: str = ""
    known_as: str | None = None  # its name for that installer. None if no index is sure to have it


class OtherRelease(Value):
    """How to get any release of a package but the installed one, and break no other package."""

    name: str
    version: str
    install: Install | None = None


class Mismatches(Value):
    """What does not fit among the packages that a crash ran through."""

    unmet: tuple[Unmet, ...] = ()
    old_builds: tuple[OldBuild, ...] = ()
    to_numpy_1: Install | None = None
    origins: tuple[Origin, ...] = ()  # of those packages, what they need, and the compiled ones
    lacks_offscreen_gl: bool = False  # VTK was at work, and neither EGL nor OSMesa was found
    other_releases: tuple[OtherRelease, ...] = ()  # of those packages, and the compiled ones


class Replaced(Value):
    """A package of which another version was installed while it was loaded."""

    t: float
    name: str
    loaded: str
    installed: str


class Replacements(Value):
    """An early warning of those that one install replaced. At a crash, all that there are."""

    t: float
    packages: tuple[Replaced, ...] = ()


class Libraries(Value):
    files: tuple[CodeFile, ...] = ()
    distributions: tuple[Distribution, ...] = ()
    # In records without Replacements: packages replaced while loaded -> the version on disk.
    replaced: dict[str, str] = field(default_factory=dict)
