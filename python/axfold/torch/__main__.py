"""Runs a script or a module as `python` would, inside axfold.torch.reproducible()."""

import argparse
import atexit
import builtins
import io
import multiprocessing.spawn
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from types import ModuleType, TracebackType
from typing import Any

from ._hooks import Hook, hook
from ._report import Report
from ._switch import load


def _parse(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """Our options end at the program's name. argparse would drop a `--` from the words after it."""
    parser = argparse.ArgumentParser(
        prog="python -m axfold.torch",
        usage="%(prog)s [-h] [--report] (SCRIPT | -m MODULE) [ARGUMENT ...]",
        description=__doc__,
        allow_abbrev=False,
    )
    parser.add_argument(
        "--report",
        action="store_true",
        help="let PyTorch run operations that are not reproducible, and list them at the end",
    )
    parser.add_argument("-m", action="store_true", help="the program is a module")
    parser.add_argument("program", metavar="SCRIPT", help="a file, or a folder or zip with a __main__.py")
    end = next((i + 1 for i, word in enumerate(words) if not word.startswith("-")), len(words))
    return parser.parse_args(words[:end]), words[end:]


def _enter(reports: bool) -> None:
    """Until the process ends, so that the program's threads and exit handlers are inside too."""
    modes = load()
    from ._workers import EntryTicket

    report = Report() if reports else None
    scope = modes.Scope(modes.Mode(report))
    scope.__enter__()
    process = os.getpid()

    @atexit.register
    def leave() -> None:
        scope.__exit__()
        if report and os.getpid() == process:
            nothing = "Every operation in this process was reproducible."
            print(report.text(report.calls) if report.calls else nothing, file=sys.stderr)

    # A spawned child imports the script again, and what that computes at its top level must be inside.
    multiprocessing.set_forkserver_preload([])

    @hook(multiprocessing.spawn, "get_preparation_data")
    def prepare(original: Hook, name: str) -> Any:
        return original(name) | {"axfold": EntryTicket(scope.mode)}


def _run_file(path: str, main: ModuleType) -> None:
    try:
        with io.open_code(path) as file:
            source = file.read()
    except OSError as error:
        print(
            f"{sys.executable}: can't open file {path!r}: [Errno {error.errno}] {error.strerror}",
            file=sys.stderr,
        )
        sys.exit(2)
    loader = (SourcelessFileLoader if path.endswith(".pyc") else SourceFileLoader)("__main__", path)
    vars(main).update(__file__=path, __cached__=None, __loader__=loader)
    code: Any = loader.get_code("__main__") if path.endswith(".pyc") else compile(source, path, "exec")
    exec(code, vars(main))


def _run(program: str, is_module: bool, arguments: list[str]) -> None:
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    sys.argv = ["-m" if is_module else program, *arguments]
    path = os.path.join(os.getcwd(), program)
    run_as_main = runpy._run_module_as_main  # type: ignore[attr-defined]
    if is_module:
        run_as_main(program)
    elif pkgutil.get_importer(path):
        sys.path[: 0 if sys.flags.safe_path else 1] = [path]
        run_as_main("__main__", alter_argv=False)
    else:
        if not sys.flags.safe_path:
            sys.path[0] = os.path.dirname(os.path.realpath(path))
        _run_file(path, main)


def _hide_our_frames(error: BaseException) -> None:
    """Python itself then prints the error and picks the exit status, or the signal after a Ctrl-C."""
    trace: TracebackType | None = error.__traceback__
    while trace and trace.tb_frame.f_globals is globals():
        trace = trace.tb_next
    show = sys.excepthook
    sys.excepthook = lambda kind, value, _: show(kind, value.with_traceback(trace), trace)


def main() -> None:
    options, arguments = _parse(sys.argv[1:])
    _enter(options.report)
    try:
        _run(options.program, options.m, arguments)
    except BaseException as error:
        _hide_our_frames(error)
        raise


if __name__ == "__main__":
    main()
