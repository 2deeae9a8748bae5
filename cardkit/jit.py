"""The ways to compile a function, and a disk cache that notices every edit."""

import hashlib
from collections.abc import Callable
from functools import cache
from math import ceil
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import caching, cgutils
from numba.extending import intrinsic, register_jitable

Record = Any  # one element of a structured array; it aliases the array, and its fields are attributes

wide = cast(Callable[[Any], int], np.int64)  # one integer type, so that a function is compiled once
unsigned = cast(Callable[[Any], int], np.uint64)  # for an index, to omit numba's check for a negative one

CORES: int = vars(numba.config)["NUMBA_NUM_THREADS"]  # those that this process may use

_HOMES: dict[Callable[..., Any], str] = {}  # for each kernel, a file of the package that it is cached with


def _compiled[Function: Callable[..., Any]](function: Function, home: Callable[..., Any], **options: Any) -> Function:
    _HOMES[function] = home.__code__.co_filename
    config: Any = numba.config
    # NUMBA_CACHE_LOCATOR_CLASSES would take the place of our locators below, and stale code could then run.
    users_locators, config.CACHE_LOCATOR_CLASSES = config.CACHE_LOCATOR_CLASSES, ""
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))
    finally:
        config.CACHE_LOCATOR_CLASSES = users_locators


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile an entry point. It releases the GIL, may allocate, and is cached on disk."""
    return _compiled(function, function)


def vector_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel of float arithmetic, which the compiler may reorder and do several lanes at a time."""
    return _compiled(function, function, fastmath=True, error_model="numpy")


def inner_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that allocates nothing, which spares it an atomic count of references for each array that it passes."""
    return _compiled(function, function, _nrt=False)


def loop[Function: Callable[..., Any]](
    closure: Function, around: Callable[..., Any], allocates: bool = False
) -> Function:
    """A kernel `around` a helper, cached under that helper's name and with its package."""
    closure.__qualname__ = f"{closure.__name__}_{around.__qualname__}"
    return _compiled(closure, around, _nrt=allocates)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels inline a function that allocates nothing. From Python it stays plain Python."""
    return register_jitable(_nrt=False, forceinline=True)(function)


@intrinsic(prefer_literal=True)
def _on_stack(_: Any, length: Any, dtype: Any) -> Any:
    if not isinstance(length, numba.types.IntegerLiteral):
        return None  # numba then tries again with the constant
    array_type, records, size = numba.types.Array(dtype.dtype, 1, "C"), length.literal_value, dtype.dtype.size

    def allocate(context: Any, builder: Any, *_: Any) -> Any:
        array = context.make_array(array_type)(context, builder)
        words = cgutils.alloca_once(builder, cgutils.intp_t, ceil(records * size / 8))
        shape, stride = cgutils.intp_t(records), cgutils.intp_t(size)
        data = builder.bitcast(words, array.data.type)
        context.populate_array(array, data=data, shape=[shape], strides=[stride], itemsize=stride, meminfo=None)
        return array._getvalue()

    return array_type(length, dtype), allocate


# In compiled code: an uninitialised array of so many records, which lasts until the calling function returns.
on_stack = cast(Callable[[int, np.dtype], np.ndarray], _on_stack)


@intrinsic
def _prefetch(_: Any, record: Any, byte_offset: Any) -> Any:
    def emit_call(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.gep(builder.bitcast(arguments[0], cgutils.voidptr_t), [arguments[1]])
        operands = [address, *map(cgutils.int32_t, (0, 3, 1))]  # read access, highest locality, data cache
        function_type = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type), operands)

    return numba.void(record, numba.int64), emit_call


# In compiled code: start loading the cache line at this byte offset from a record. No address can fault.
prefetch = cast(Callable[[Record, int], None], _prefetch)


@cache
def _digest(package: Path) -> str:
    sources = sorted(package.glob("*.py")) + sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]


class _WholePackage:
    """Key a kernel's cache on its package's content.

    numba looks only at the kernel's own file and path. It would run stale code after an edit to a
    helper, and compile again for each copy of the source that a Ray job uploads.
    """

    _py_file: str

    def get_source_stamp(self) -> str:
        return _digest(Path(self._py_file).parent)

    @classmethod
    def get_suitable_cache_subpath(cls, py_file: str) -> str:
        package = Path(py_file).parent
        return f"{package.name}-{_digest(package)}"

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> Any:
        return super().from_function(py_func, _HOMES[py_func]) if py_func in _HOMES else None  # type: ignore[misc]


caching.CacheImpl._locator_classes[:0] = [
    type(locator.__name__, (_WholePackage, locator), {})  # type: ignore[misc]
    for locator in (
        caching.UserProvidedCacheLocator,
        caching.InTreeCacheLocator,
        caching.UserWideCacheLocator,
    )
]
