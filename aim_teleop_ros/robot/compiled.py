"""Compiling the numeric kernels with numba, once for each version of their source.

A tick is some thousands of operations on three-vectors, where numpy's cost per call would be
nearly all of the time.
"""

import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast, get_args

import numba

from aim_teleop_ros.geometry import quaternion, vector
from aim_teleop_ros.resources import MODULE, cache_folder

F = TypeVar("F", bound=Callable[..., Any])


@functools.cache
def _folder() -> Path:
    sources = [
        *MODULE.glob("geometry/*.py"),
        *MODULE.rglob("*_kernel.py"),
        MODULE / "robot/compiled.py",
    ]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources)))
    return cache_folder() / f"kernels-{digest.hexdigest()[:12]}"


def is_compiled() -> bool:
    return any(_folder().glob("__pycache__/limiter_kernel.*.nbc"))


def _returns_array(function: object) -> bool:
    """Return whether `function` is annotated to return an `Array`, which is an alias of `Any`."""
    result = getattr(function, "__annotations__", {}).get("return")
    return Any in (result, *get_args(result))


def _options(function: Callable[..., Any]) -> dict[str, Any]:
    """Return numba's options. Counting references to arrays would take most of a kernel's time.

    So numba's runtime is left out unless `function` owns an array, which it would otherwise never free.
    It owns those that it makes through `np`, and those that it or a helper returns.
    """
    names = function.__code__.co_names
    used = (function, *map(function.__globals__.get, names))
    return {"error_model": "numpy", "_nrt": "np" in names or any(map(_returns_array, used))}


def kernel(function: F) -> F:
    """Compile `function`, which must be in a file named *_kernel.py, on first use.

    numba caches beside a function's file, by that file's date. That would miss a change to a
    kernel in another file, and would compile again in each clone. So numba is shown a copy of the
    file, in a folder that is named after the contents of all the kernels' files.
    """
    source = Path(function.__code__.co_filename)
    copy = _folder() / source.name
    try:
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            partial = copy.with_suffix(f".{os.getpid()}")
            partial.write_bytes(source.read_bytes())
            partial.replace(copy)
    except OSError:
        return cast(F, numba.njit(function, **_options(function)))
    cast(FunctionType, function).__code__ = function.__code__.replace(co_filename=str(copy))
    return cast(F, numba.njit(function, cache=True, **_options(function)))


def direct(compiled: F) -> F:
    """Return `compiled` for a caller whose arguments always have the types of its first call.

    Finding the types of record arrays anew takes numba about as long as the kernels' own work.
    """
    entry: Any = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        entry = entry or cast(Any, compiled).compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast(F, call)


def jit_helper(function: F) -> F:
    """Compile `function` for use by kernels only, which is quicker than making it callable."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True} | _options(function)
    return cast(F, numba.njit(function, **options))


add, subtract, scale = jit_helper(vector.add), jit_helper(vector.subtract), jit_helper(vector.scale)
dot, cross, lerp = jit_helper(vector.dot), jit_helper(vector.cross), jit_helper(vector.lerp)
multiply, inverse, rotate = (
    jit_helper(quaternion.multiply),
    jit_helper(quaternion.inverse),
    jit_helper(quaternion.rotate),
)
