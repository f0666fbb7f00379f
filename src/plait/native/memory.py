"""Pointers and structs for kernels.

Numba passes an array as seven words and a reference count, which costs more than a short search
does. Kernels take bare pointers instead, grouped in structs that Python fills once. Nothing here
checks bounds: a kernel's caller sizes its buffers, and files are checksummed before they are used.

Inside a kernel every integer read is an int64 and every real number a float64.
"""

import struct
import threading
from collections.abc import Callable, Sequence
from operator import gt
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Protocol, Self

import numpy as np
from numba.core import types

from plait.native.jit import brief_kernel
from plait.native.lowering import STRUCTS, reinterpreter, struct_name

CACHE_LINE = 64  # bytes


class Ptr[T]:
    """The address of some values. From Python, pass any contiguous buffer of that element type."""

    inline = False

    if TYPE_CHECKING:

        def __getitem__(self, index: int) -> T: ...
        def __setitem__(self, index: int, value: T) -> None: ...
        def __add__(self, count: int) -> Self: ...
        def __sub__(self, earlier: Ptr[T]) -> int: ...


class Array[T](Ptr[T]):
    """Structs side by side, where `Ptr[SomeStruct]` is a run of their addresses."""

    inline = True


Bytes = Annotated[Ptr[int], types.uint8]
Int8s = Annotated[Ptr[int], types.int8]
UInt16s = Annotated[Ptr[int], types.uint16]
Int32s = Annotated[Ptr[int], types.int32]
Int64s = Annotated[Ptr[int], types.int64]
Floats = Annotated[Ptr[float], types.float32]
Doubles = Annotated[Ptr[float], types.float64]
Bits = Int64s  # bit i % 64 of word i // 64 stands for item i

as_bytes: Callable[[Ptr[Any]], Bytes] = reinterpreter(Bytes)
as_uint16s: Callable[[Ptr[Any]], UInt16s] = reinterpreter(UInt16s)
as_int32s: Callable[[Ptr[Any]], Int32s] = reinterpreter(Int32s)
as_int64s: Callable[[Bytes], Int64s] = reinterpreter(Int64s)
as_floats: Callable[[Ptr[Any]], Floats] = reinterpreter(Floats)
as_integer: Callable[[Bytes], int] = reinterpreter(int)


@brief_kernel
def address_of(buffer: Bytes) -> int:
    return as_integer(buffer)


if TYPE_CHECKING:  # fields may share a name with a method of bytearray

    class _Memory:
        def __init__(self, content: bytes) -> None: ...

else:
    _Memory = bytearray


class Struct(_Memory):
    """A record that Python fills and kernels read and change. Subclasses annotate its fields.

    A field that is not given is zero. The record keeps alive whatever its pointers point at.
    """

    layout: ClassVar[struct.Struct]
    annotations: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        cls.annotations = dict(cls.__annotations__)
        codes = "".join("d" if kind is float else "q" for kind in cls.annotations.values())
        cls.layout = struct.Struct("<" + codes)
        STRUCTS[struct_name(cls)] = cls.annotations

    def __init__(self, **fields: Any) -> None:
        values = [fields.get(name, 0) for name in self.annotations]
        words = [value if isinstance(value, (int, float)) else address_of(value) for value in values]
        super().__init__(self.layout.pack(*words))
        self.given = fields

    @classmethod
    def blank(cls, count: int) -> bytearray:
        """An `Array` of zeroed records."""
        return bytearray(count * cls.layout.size)


class References(bytearray):
    """A `Ptr` to structs or buffers, which it keeps alive. `None` becomes a null pointer."""

    def __init__(self, items: Sequence[Any]) -> None:
        addresses = [0 if item is None else address_of(item) for item in items]
        super().__init__(struct.pack(f"<{len(items)}q", *addresses))
        self.items = items


def padded(array: np.ndarray, spare: int = 64) -> np.ndarray:
    """A copy followed by `spare` zeros, for kernels that read whole vectors past the last item."""
    return np.concatenate([array, np.zeros(spare, array.dtype)])


def aligned(shape: int | tuple[int, ...], kind: type) -> np.ndarray:
    """Zeros that start on a cache line, as a vector that lies across two takes twice as long to load."""
    raw = np.zeros(int(np.prod(shape)) * np.dtype(kind).itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, kind, raw, -address_of(raw) % CACHE_LINE)


class Roomy(Protocol):
    room: tuple[int, ...]


def per_thread[R: Roomy](make: Callable[..., R], *least: int) -> Callable[..., R]:
    """A function from some sizes to its thread's working memory, which is made anew whenever it has too little room."""
    local = threading.local()

    def with_room(*sizes: int) -> R:
        held: R | None = getattr(local, "held", None)
        if held is None or True in map(gt, sizes, held.room, strict=True):
            held = local.held = make(*map(max, sizes, held.room if held else least, strict=True))
        return held

    return with_room
