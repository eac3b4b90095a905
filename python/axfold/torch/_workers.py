"""Carries the switch into threads, pools, child processes and checkpoints. A mode is one thread's."""

import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.pool import Pool
from multiprocessing.process import BaseProcess
from typing import Any
from weakref import WeakSet

from torch.utils import checkpoint
from torch.utils.data import DataLoader

from . import _compilers, _subclasses  # noqa: F401 - a child may know of the switch through this module alone
from ._aten.mode import Mode, Scope, current
from ._hooks import Hook, hook
from ._report import Report

# What the hooks have seen inside the switch.
_pools: WeakSet[Any] = WeakSet()
_iterators: WeakSet[Any] = WeakSet()


# By whether they report. One of each, so that a child warns of an operation once and not in each task.
_modes_of_child = {False: Mode(None), True: Mode(Report(is_open=False))}


def _enter_for_life(reports: bool) -> None:
    Scope(_modes_of_child[reports]).__enter__()


class EntryTicket:
    """The thread that unpickles it is inside from then on."""

    def __init__(self, mode: Mode) -> None:
        self._reports = mode.report is not None

    def __reduce__(self) -> tuple[Any, ...]:
        return _enter_for_life, (self._reports,)


class _Task:
    """A function that runs under this mode, or outside the switch, in any thread or process."""

    def __init__(self, function: Hook, mode: Mode | None) -> None:
        self._function, self._mode = function, mode

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        with Scope(self._mode):
            return self._function(*args, **kwargs)

    def __getstate__(self) -> tuple[Hook, bool | None]:
        return self._function, self._mode and self._mode.report is not None

    def __setstate__(self, state: tuple[Hook, bool | None]) -> None:
        self._function, reports = state
        self._mode = None if reports is None else _modes_of_child[reports]


@hook(threading.Thread, "start")
def _start_thread(start: Hook, thread: Any) -> Any:
    if (mode := current()) and thread.ident is None:
        task = _Task(thread.run, mode)

        def run() -> None:
            vars(thread).pop("run", None)  # a cycle would keep what the thread holds alive
            task()

        thread.run = run
    return start(thread)


@hook(ThreadPoolExecutor, "submit")
@hook(ProcessPoolExecutor, "submit")
@hook(Pool, "apply_async", "_map_async", "imap", "imap_unordered")
def _submit(submit: Hook, pool: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A pool's workers serve both sides, so a task goes by where it was submitted."""
    if mode := current():
        _pools.add(pool)
    if pool in _pools and args:
        args = (_Task(args[0], mode), *args[1:])
    elif pool in _pools and "func" in kwargs:
        kwargs["func"] = _Task(kwargs["func"], mode)
    return submit(pool, *args, **kwargs)


@hook(Pool, "__init__")
def _make_pool(make: Hook, pool: Any, /, *args: Any, **kwargs: Any) -> None:
    if current():
        _pools.add(pool)
    make(pool, *args, **kwargs)


@hook(BaseProcess, "start")
def _start_process(start: Hook, process: Any) -> Any:
    """A fork keeps the mode. Any other child unpickles this dictionary, before its target and arguments."""
    process._config.pop("axfold", None)
    if mode := current():
        process._config["axfold"] = EntryTicket(mode)
    return start(process)


@hook(DataLoader, "__iter__")
def _iterate(iterate: Hook, loader: Any) -> Any:
    """Persistent workers that began on the other side of the switch are replaced."""
    if not getattr(loader, "persistent_workers", False):
        return iterate(loader)
    is_inside = current() is not None
    if (loader._iterator in _iterators) != is_inside:
        loader._iterator = None
    iterator = iterate(loader)
    if is_inside:
        _iterators.add(iterator)
    return iterator


@hook(checkpoint._CheckpointFrame, "__init__")
@hook(checkpoint.CheckpointFunction, "forward")
def _checkpoint(original: Hook, context: Any, function: Hook, /, *args: Any, **kwargs: Any) -> Any:
    """A backward pass outside the block would replay other dropout, and so get wrong gradients."""
    mode = current()
    return original(context, _Task(function, mode) if mode else function, *args, **kwargs)
