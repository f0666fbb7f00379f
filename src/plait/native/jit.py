"""Compile Python functions to machine code, each for the one signature that its annotations give.

`@kernel` marks a function that Python calls, `@inner` one that only kernels call. Neither may
allocate, and both run without the GIL, unless the kernel is a `@brief_kernel`.
Avoid `:=` in them, which Numba fails to type.
"""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.registry import CPUDispatcher

from plait.native.lowering import numba_type

KERNEL_PACKAGES = ("native", "keyword", "vector", "filters", "fusion")
OPTIONS = {"nopython": True, "nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def _signature(function: Callable[..., Any]) -> Any:
    *arguments, result = map(numba_type, function.__annotations__.values())
    return result(*arguments)


class _Unfinished(JITCodeLibrary):
    """Code that is only ever linked into a kernel, and optimised there.

    Numba would optimise and assemble each function with all that it calls, again at every level.
    """

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Inner(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Left alone, Numba compiles a copy for every mix of literal arguments.
        if not self.overloads:
            self._lower()
            self.disable_compile()
        return super().get_call_template(args, kws)

    def _lower(self) -> None:
        signature, flags = _signature(self.py_func), Flags()
        self.targetdescr.options.parse_as_flags(flags, self.targetoptions)
        flags.no_compile = True
        library = _Unfinished(self.targetctx.codegen(), self.__name__)
        result = compile_extra(
            self.typingctx, self.targetctx, self.py_func, signature.args, signature.return_type, flags, {}, library
        )
        self.targetctx.insert_user_function(self.py_func, result.fndesc, [library])
        self.overloads[signature.args] = result._replace(entry_point=self.py_func)


def inner[F: Callable[..., Any]](function: F) -> F:
    return _Inner(function, targetoptions={**OPTIONS, "no_cpython_wrapper": True})


@cache
def _sources_digest() -> str:
    root = Path(__file__).parent.parent
    paths = sorted(path for package in KERNEL_PACKAGES for path in (root / package).glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba's own stamp covers one file, and would miss an edit to a function called from it.
        self._cache_file._source_stamp = _sources_digest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Our kernels link nothing from Numba's runtime, so loading one can skip its slow set-up.
        try:
            loaded = self._load_overload(sig, target_context)
        except Exception:  # a damaged file, or one that names classes of another version
            loaded = None
            with suppress(OSError):
                self.flush()
        if loaded is None:
            _announce()
        return loaded

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # a cache that cannot be written costs only the next start-up
            super().save_overload(sig, data)


@cache
def _announce() -> None:
    logging.getLogger("plait").warning(
        "plait: compiling search kernels, once for this installation; it can take a minute"
    )


def _compile[R](function: Callable[..., R], nogil: bool) -> Callable[..., R]:
    dispatcher = CPUDispatcher(function, targetoptions={**OPTIONS, "nogil": nogil})
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:  # Numba found no folder that it can write to
        _announce()
    _dispatchers.append(dispatcher)
    return dispatcher.compile(_signature(function))  # type: ignore[no-any-return]


_dispatchers: list[Any] = []  # they own the machine code


_loaders: list[Callable[[], object]] = []


def kernel[R](function: Callable[..., R], nogil: bool = True) -> Callable[..., R]:
    compiled = None

    def load() -> Callable[..., R]:
        nonlocal compiled
        compiled = compiled or _compile(function, nogil)
        return compiled

    _loaders.append(load)
    return wraps(function)(lambda *arguments: (compiled or load())(*arguments))


def as_kernel[R](function: Callable[..., R]) -> Callable[..., R]:
    """An `@inner` function, for Python to call too."""
    return kernel(function.py_func)  # type: ignore[attr-defined]


def brief_kernel[R](function: Callable[..., R]) -> Callable[..., R]:
    """One that keeps the GIL: getting it back from another thread would take longer than the call."""
    return kernel(function, nogil=False)


def variant[R](original: Callable[..., R], **constants: object) -> Callable[..., R]:
    """A second kernel from the same source, in which some constants, at any depth, have other values."""
    copies: dict[Any, Any] = {}

    def copy_of(value: Any) -> Any:
        if isinstance(value, _Inner) and value not in copies:
            copies[value] = inner(rebound(value.py_func))
        elif isinstance(value, ModuleType) and value.__name__.startswith("plait.") and value not in copies:
            copies[value] = ModuleType(value.__name__)
            vars(copies[value]).update({name: copy_of(own) for name, own in vars(value).items()})
        return copies[value] if isinstance(value, _Inner | ModuleType) and value in copies else value

    def rebound(function: Any) -> Any:
        used = {name: copy_of(own) for name, own in function.__globals__.items() if name in function.__code__.co_names}
        copy = FunctionType(function.__code__, function.__globals__ | used | constants)
        # Machine code is linked and cached by name.
        copy.__annotations__, copy.__qualname__ = function.__annotations__, f"{function.__qualname__}_variant"
        return copy

    return kernel(rebound(original.__wrapped__))  # type: ignore[attr-defined]


def compile_all() -> None:
    """Make ready every kernel that has been imported, so that no later call waits for one."""
    for load in _loaders:
        load()
