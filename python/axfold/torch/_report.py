"""The list of the operations that PyTorch was let run."""

import os
import sys
import sysconfig
import threading
import traceback
import warnings
from collections import Counter
from collections.abc import Iterable
from types import FrameType

_LIBRARIES = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib"))


def _callers() -> list[tuple[FrameType, int]]:
    """Innermost first, without those of axfold and PyTorch."""
    return [
        (frame, line)
        for frame, line in traceback.walk_stack(sys._getframe())
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in ("axfold", "torch")
    ]


def _place_of_call() -> str:
    """The line that called PyTorch and, if that is a library's, the user's line that led to it."""
    places = [f"{frame.f_code.co_filename}:{line}" for frame, line in _callers()]
    own = [place for place in places if not place.startswith((*_LIBRARIES, "<frozen"))]
    return ", from ".join(dict.fromkeys(places[:1] + own[:1])) or "a thread of PyTorch's"


class Report:
    """One block's, with its threads'. A block within another that reports leaves the warning to that one."""

    def __init__(self, outer: "Report | None" = None, is_open: bool = True) -> None:
        self.calls: Counter[str] = Counter()
        self._details: dict[str, str] = {}
        self._outer = outer
        self._open_in = os.getpid() if is_open else None

    def add(self, name: str, advice: str) -> None:
        with _lock:
            is_new = name not in self._details
            if is_new:
                self._details[name] = f"first at {_place_of_call()}: {advice}"
            self.calls[name] += 1
        if self._outer:
            self._outer.add(name, advice)
        elif is_new and self._open_in != os.getpid():
            # A child process, or a thread that outlives the block, has no end to wait for.
            self._warn([name])

    def close(self) -> None:
        self._open_in = None
        if self.calls and not self._outer:
            self._warn(self.calls)

    def text(self, names: Iterable[str]) -> str:
        with _lock:
            by_calls = sorted(names, key=self.calls.__getitem__, reverse=True)
            lines = [f"\n  {name} ({self.calls[name]}×), {self._details[name]}" for name in by_calls]
        return "PyTorch ran operations that are not reproducible, so the bits may vary:" + "".join(lines)

    def _warn(self, names: Iterable[str]) -> None:
        # With no registry, so that a second block at the same line warns too.
        frame, line = next(iter(_callers()), (sys._getframe(), 0))
        warnings.warn_explicit(self.text(names), RuntimeWarning, frame.f_code.co_filename, line)


_lock = threading.RLock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
