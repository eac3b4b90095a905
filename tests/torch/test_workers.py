"""Threads, pools and child processes, and `python -m axfold.torch`."""

import multiprocessing
import os
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.pool import ThreadPool
from pathlib import Path

import pytest
from axfold.torch import NotReproducibleError, reproducible
from axfold.torch.__main__ import main
from probes import Sides, is_inside, unknown
from torch.utils.data import DataLoader

FORK = multiprocessing.get_context("fork")


def test_a_thread_is_inside_for_life_if_it_starts_there():
    go, sides = threading.Semaphore(0), {}

    class Worker(threading.Thread):
        def run(self):
            go.acquire()
            sides[self.name] = is_inside()

    before, within = Worker(name="before"), Worker(name="within")
    before.start()
    with reproducible():
        go.release()
        before.join()
        within.start()
    go.release()
    within.join()
    assert sides == {"before": False, "within": True}


def test_a_thread_that_outlives_a_report_warns_at_once(recwarn):
    go = threading.Event()
    with reproducible(unknown="report"):
        thread = threading.Thread(target=lambda: (go.wait(), unknown(), unknown()))
        thread.start()
    go.set()
    thread.join()
    assert ["probes::unknown" in str(each.message) for each in recwarn] == [True]


@pytest.mark.parametrize("starts_inside", [False, True])
@pytest.mark.parametrize(
    "kind", [ThreadPoolExecutor, ThreadPool, lambda n: ProcessPoolExecutor(n, FORK), FORK.Pool]
)
def test_a_task_goes_by_where_it_was_submitted(kind, starts_inside):
    def start():
        pool = kind(1)
        assert list(pool.map(is_inside, [0])) == [starts_inside]
        return pool

    with (reproducible()(start) if starts_inside else start)() as pool:
        with reproducible():
            assert list(pool.map(is_inside, [0, 1])) == [True, True]
        assert list(pool.map(is_inside, [0])) == [False]


def test_a_refusal_comes_back_from_a_worker():
    with reproducible(), ProcessPoolExecutor(1, FORK) as pool, pytest.raises(NotReproducibleError):
        pool.submit(unknown).result()


def test_persistent_workers_follow_the_switch():
    loader = DataLoader(Sides(), None, num_workers=1, persistent_workers=True, multiprocessing_context=FORK)
    assert list(loader) == [False, False]
    with reproducible():
        assert list(loader) == [True, True]
        workers = iter(loader)._workers
        assert iter(loader)._workers is workers
    assert list(loader) == [False, False]


def test_spawned_workers_are_inside():
    with reproducible():
        assert list(DataLoader(Sides(), None, num_workers=1, multiprocessing_context="spawn")) == [True, True]


SCRIPT = """\
import atexit, multiprocessing, sys
from probes import is_inside, unknown

AT_THE_TOP = is_inside()

def child():
    print("child", AT_THE_TOP, is_inside(), flush=True)

if __name__ == "__main__":
    atexit.register(lambda: print("exit", is_inside()))
    process = multiprocessing.get_context("spawn").Process(target=child)
    process.start()
    process.join()
    unknown()
    raise KeyError(sys.argv[1:])
"""


def test_the_command_runs_a_script_and_its_children(tmp_path):
    (script := tmp_path / "train.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, "-m", "axfold.torch", "--report", script, "--", "--help"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stdout) == (1, "child True True\nexit True\n")
    assert f'Traceback (most recent call last):\n  File "{script}", line 15, in <module>\n' in done.stderr
    assert "KeyError: ['--', '--help']\nPyTorch ran operations" in done.stderr
    assert "probes::unknown (1×)" in done.stderr


def run_forked(*words):
    """The command's exit status. A fork spares the import of PyTorch."""

    def run():
        sys.argv[1:], sys.path[0] = words, os.getcwd()
        main()

    process = FORK.Process(target=run)
    process.start()
    process.join()
    return process.exitcode


WHO_AM_I = """\
import pickle, sys
class Own: pass
pickle.dumps(Own())
print(sys.argv, sys.path[0], __name__, __file__, __package__, __spec__ and __spec__.name, sorted(globals()))
sys.exit(7)
"""


@pytest.mark.parametrize("program", ["app/tool.py", "link.py", "-m app.tool", "-m app", "app", "app.zip"])
def test_the_command_sets_a_program_up_as_python_does(program, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("app").mkdir()
    for name in ("tool", "__main__"):
        Path(f"app/{name}.py").write_text(WHO_AM_I)
    Path("link.py").symlink_to("app/tool.py")
    with zipfile.ZipFile("app.zip", "w") as archive:
        archive.writestr("__main__.py", WHO_AM_I)
    words = [*program.split(), "-m", "--report"]
    expected = subprocess.run([sys.executable, "-S", *words], capture_output=True, text=True)
    assert (run_forked(*words), capfd.readouterr().out) == (7, expected.stdout)


@pytest.mark.parametrize(
    ("words", "status", "text"),
    [
        (["--help"], 0, "--report"),
        ([], 2, "usage: python -m axfold.torch"),
        (["--reprot", "a.py"], 2, "--reprot"),
        (["missing.py"], 2, "missing.py': [Errno 2]"),
        (["-m", "missing"], 1, "No module named missing"),
    ],
)
def test_the_command_explains_itself(words, status, text, capfd):
    assert run_forked(*words) == status
    assert text in "".join(capfd.readouterr())
