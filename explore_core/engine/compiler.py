"""Compile kernels on first use, from their annotations, with a disk cache that is never stale or damaged."""

import hashlib
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any, get_origin, get_type_hints

import numba
import numpy as np
from numba import types
from numba.extending import typeof_impl

from explore_core import parallel, progress

BoolArray = Annotated[np.ndarray, types.boolean[::1]]
FloatArray = Annotated[np.ndarray, types.float32[::1]]
FloatMatrix = Annotated[np.ndarray, types.float32[:, ::1]]
DoubleArray = Annotated[np.ndarray, types.float64[::1]]
DoubleMatrix = Annotated[np.ndarray, types.float64[:, ::1]]
# Indices are unsigned, which spares every access Numba's check for a negative index.
IndexArray = Annotated[np.ndarray, types.uint32[::1]]
IndexMatrix = Annotated[np.ndarray, types.uint32[:, ::1]]
IntArray = Annotated[np.ndarray, types.int64[::1]]
IntMatrix = Annotated[np.ndarray, types.int64[:, ::1]]
Float = Annotated[Any, types.float32]
Double = Annotated[Any, types.float64]
Int = Annotated[Any, types.int64]
"""These three are scalars in a kernel. From Python, a helper also takes arrays for them."""

_SCALAR_TYPES = frozendict({int: types.int64, float: types.float64, bool: types.boolean, np.int32: types.int32})
# The last two save time in compiling. Numba's rewrites speed up array expressions, which kernels do not have.
_OPTIONS = frozendict(nogil=True, error_model="numpy", no_cfunc_wrapper=True, no_rewrites=True)
_compilation_lock = parallel.create_fork_safe_lock()


def hash_files(files: Iterable[Path]) -> str:
    """Return a short hexadecimal digest of the contents of `files`, whatever their order."""
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:16]


# Numba's cache watches only a kernel's own file, so every cache name includes the digest of the whole engine.
ENGINE_DIGEST = hash_files(Path(__file__).parent.rglob("*.py"))


def get_numba_type(annotation: Any) -> Any:
    """Return the Numba type of a scalar type, of one of the aliases above, or of a NamedTuple of those."""
    if get_origin(annotation) is Annotated:
        return annotation.__metadata__[0]
    if annotation in _SCALAR_TYPES:
        return _SCALAR_TYPES[annotation]
    members = [get_numba_type(member) for member in get_type_hints(annotation, include_extras=True).values()]
    return types.BaseTuple.from_types(members, annotation)


def _compile_function(function: Callable[..., Any], **options: Any) -> Any:
    """Return the Numba dispatcher of `function` with these `options`. Its annotations are its only signature."""
    hints = get_type_hints(function, include_extras=True)
    arguments = tuple(get_numba_type(hint) for name, hint in hints.items() if name != "return")
    # Numba calls passing a function as an argument experimental, which users can do nothing about.
    with warnings.catch_warnings(action="ignore", category=numba.NumbaExperimentalFeatureWarning):
        return numba.njit(arguments, **_OPTIONS | options)(function)


@dataclass(eq=False)
class Helper[**P, R]:
    """A decorator that lets kernels call `function`, inlined. From Python it stays a plain function.

    It is compiled once, whereas `register_jitable` compiles again for each kind of caller and of integer. If an inner
    loop calls it, the last use of each array, or tuple of arrays, must lie outside any branch. Otherwise Numba cannot
    remove its reference counting, which costs more than such a function's own work.
    """

    function: Callable[P, R]
    fastmath: set[str] | bool = False

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        return self.function(*arguments, **keywords)

    @cached_property
    def dispatcher(self) -> Any:
        """The compiled function. It has no wrapper for Python, so only compiled code may call it."""
        return _compile_function(self.function, forceinline=True, no_cpython_wrapper=True, fastmath=self.fastmath)


typeof_impl.register(Helper, lambda helper, context: numba.typeof(helper.dispatcher))


class Kernel:
    """A decorator for a function that Python calls. Its first call compiles it, or loads it from the disk cache.

    `options` are Numba's, and by default release the GIL.
    """

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        function.__qualname__ = f"{function.__name__}_{ENGINE_DIGEST}"
        self._function, self._options = function, options
        self._dispatcher: Any = None

    def __call__(self, *arguments: Any) -> Any:
        return self.load_dispatcher()(*arguments)

    def load_dispatcher(self) -> Any:
        """Return the compiled Numba dispatcher. Only the first call takes time, and it reports its progress."""
        if self._dispatcher is None:
            progress.report("Compiling the engine (slow only the first time)")
            with _compilation_lock:
                if self._dispatcher is None:
                    try:
                        self._dispatcher = self._compile_with_cache()
                    except OSError, RuntimeError:  # Numba raises RuntimeError if no cache directory is writable.
                        self._dispatcher = _compile_function(self._function, **self._options)
        return self._dispatcher

    def get_checksum_file(self) -> Path:
        """Return the path of a file that exists once the kernel is in the disk cache."""
        return Path(numba.njit(cache=True)(self._function).stats.cache_path, f"{self._function.__qualname__}.sum")

    def _compile_with_cache(self) -> Any:
        """Compile through the disk cache. Numba would run damaged machine code, so a checksum guards the files."""
        checksum_file = self.get_checksum_file()
        directory, pattern = checksum_file.parent, f"*.{checksum_file.stem}-*.nb?"
        if not checksum_file.exists() or checksum_file.read_bytes() != hash_files(directory.glob(pattern)).encode():
            for file in directory.glob(pattern):
                file.unlink()
        dispatcher = _compile_function(self._function, cache=True, **self._options)
        if dispatcher.stats.cache_misses:
            checksum_file.write_text(hash_files(directory.glob(pattern)))
        return dispatcher


jit_strategy = partial(Kernel, no_cfunc_wrapper=False, no_cpython_wrapper=True)
"""A decorator for a strategy: a Kernel that only other kernels call, which saves a third of its compilation."""
