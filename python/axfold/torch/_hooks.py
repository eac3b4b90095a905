"""Hooks on other libraries' functions. They stay once set, and do nothing outside the switch."""

import sys
from collections.abc import Callable
from functools import wraps
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ._versions import needing_private_interfaces

Hook = Callable[..., Any]


def hook(owner: Any, *names: str) -> Callable[[Hook], Hook]:
    """The decorated function is called in place of each of these, with the original before its arguments."""

    def replace(name: str, function: Hook) -> None:
        original = getattr(owner, name)

        @wraps(original)
        def hooked(*args: Any, **kwargs: Any) -> Any:
            return function(original, *args, **kwargs)

        setattr(owner, name, hooked)

    def decorate(function: Hook) -> Hook:
        for name in names:
            replace(name, function)
        return function

    return decorate


class when_imported:
    """Gives a module to the decorated function, now or once it is imported, which may take seconds."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, action: Callable[[ModuleType], None]) -> None:
        self._action = action
        if self._name in sys.modules:
            action(sys.modules[self._name])
        else:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self._name:
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec:
            hook(spec.loader, "exec_module")(self._execute)
        return spec

    def _execute(self, execute: Hook, module: ModuleType) -> None:
        execute(module)
        if module.__name__ == self._name:  # a loader may serve many
            with needing_private_interfaces():
                self._action(module)
