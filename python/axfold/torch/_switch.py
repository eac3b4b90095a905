"""The switch that a user sees."""

import inspect
import threading
from collections import Counter
from collections.abc import Callable, Generator
from functools import wraps
from typing import Any, Literal, TypeVar, cast

import torch

from ._report import Report
from ._versions import needing_private_interfaces

_Function = TypeVar("_Function", bound=Callable[..., Any])


class NotReproducibleError(Exception):
    """Inside `reproducible`, PyTorch was asked for an operation whose bits axfold cannot vouch for.

    It is no RuntimeError, as libraries catch those to retry with another kernel or a smaller batch.
    """

    __module__ = "axfold.torch"


def load() -> Any:
    """The module of the mode. The first call builds the table and sets the hooks, so `import` need not."""
    with needing_private_interfaces():
        from . import _libraries, _workers  # noqa: F401 - they set the hooks
        from ._aten import mode
    return mode


class reproducible:
    """Inside, PyTorch's results have the same bits on any machine, thread count and batch size.

    It is a context manager and a decorator. Threads and processes that start inside are inside for life, and
    a pool's task is inside if it was submitted there. Compiled functions run eagerly.

    An operation for which axfold cannot promise the bits raises NotReproducibleError. With unknown="report"
    PyTorch runs it, and one warning at the end lists all of them. The block is given a count of their calls,
    by name. The default is the choice of the enclosing block, or else "raise".
    """

    __module__ = "axfold.torch"

    def __init__(self, *, unknown: Literal["raise", "report"] | None = None) -> None:
        if unknown not in ("raise", "report", None):
            raise ValueError(f"unknown is 'raise' or 'report', not {unknown!r}")
        self._unknown = unknown
        self._entered: dict[int, list[tuple[Any, Report | None]]] = {}  # by thread

    def _begin(self) -> tuple[Any, Report | None]:
        """A scope that is not yet entered, and the report that ends with it."""
        modes = load()
        if torch.compiler.is_compiling() or torch._C._dynamo.eval_frame.get_eval_frame_callback():
            raise NotReproducibleError(
                "reproducible() cannot begin within a compiled function. Put it around that function's call"
            )
        outer = modes.current()
        if self._unknown is None and outer:
            return modes.Scope(outer), None
        report = Report(outer and outer.report) if self._unknown == "report" else None
        return modes.Scope(modes.Mode(report)), report

    def __enter__(self) -> Counter[str]:
        scope, report = self._begin()
        scope.__enter__()
        self._entered.setdefault(threading.get_ident(), []).append((scope, report))
        return scope.mode.report.calls if scope.mode.report else Counter()

    def __exit__(self, *exception: object) -> None:
        entered = self._entered.get(threading.get_ident())
        if not entered:
            raise NotReproducibleError(
                "reproducible() began on another thread, so this one was not inside. For a generator that "
                "moves between threads, use @reproducible() on its function"
            )
        scope, report = entered.pop()
        scope.__exit__()
        if report:
            report.close()

    def __call__(self, function: _Function) -> _Function:
        """A generator is inside while it runs, and not between its values."""
        if inspect.isasyncgenfunction(function) or inspect.isclass(function):
            raise TypeError(f"reproducible() cannot decorate {function!r}: use `with` around the work")

        def call(*args: Any, **kwargs: Any) -> Any:
            with reproducible(unknown=self._unknown):
                return function(*args, **kwargs)

        # It stays on while the coroutine waits, or the tasks that it waits for would be outside.
        async def wait(*args: Any, **kwargs: Any) -> Any:
            with reproducible(unknown=self._unknown):
                return await function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            scope, report = self._begin()
            try:
                return (yield from _each_step_within(scope, function(*args, **kwargs)))
            finally:
                if report:
                    report.close()

        if inspect.isgeneratorfunction(function):
            return cast(_Function, wraps(function)(generate))
        return cast(_Function, wraps(function)(wait if inspect.iscoroutinefunction(function) else call))


def _each_step_within(scope: Any, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    resume: Callable[[Any], Any] = generator.send
    given = None
    while True:
        try:
            with scope:
                value = resume(given)
        except StopIteration as end:
            return end.value
        try:
            resume, given = generator.send, (yield value)
        except BaseException as error:
            resume, given = generator.throw, error
