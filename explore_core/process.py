"""Settings of the whole process, which our own programs make and the library leaves alone."""

import atexit
import gc
import os


def configure_process() -> None:
    """Avoid idle work in OpenBLAS and in the garbage collector. Call it before importing NumPy."""
    # OpenBLAS would spin for 0.1 s after each product. The value is the base-2 logarithm of a cycle count.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    # Imports and compilation create millions of objects, which the default would scan often, and again at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
