"""When a kernel is compiled, where it is kept, and that nothing on the way can spoil a result."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from compiled_cases import compiled_launches, conform
from programs import run

CASE = "broadcast shape=100 x=float32 step=neg out=float32"
OTHER_CASE = "broadcast shape=100 x=float32 step=abs out=float32"
COMPILED, READ = " was compiled in ", " was read from the cache"
MIB = 1 << 20


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if not path.is_dir())


def runs_compiled(case=CASE, **variables):
    log = conform(case, **{name: str(value) for name, value in variables.items()})
    assert set(compiled_launches(log)) == {"compiled_elementwise"}, log
    return log


def runs_interpreted(**variables):
    log = conform(CASE, AXFOLD_CACHE_DIR="off", **variables)
    assert "launch elementwise," in log
    assert not compiled_launches(log)
    return log


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """For each case, its file's place within a cache, and its bytes."""
    files = {}
    for case in (CASE, OTHER_CASE):
        folder = tmp_path_factory.mktemp("cache")
        assert COMPILED in runs_compiled(case, AXFOLD_CACHE_DIR=folder)
        (file,) = files_in(folder)
        files[case] = file.relative_to(folder), file.read_bytes()
    return files


def plant(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)
    path.chmod(0o600)
    return path


def flipped(contents, place):
    changed = bytearray(contents)
    changed[place] ^= 1
    return bytes(changed)


def test_a_later_process_reads_the_kernel_from_the_usual_folders(made, tmp_path):
    name, contents = made[CASE]
    unset = {"AXFOLD_CACHE_DIR": "", "XDG_CACHE_HOME": "", "HOME": tmp_path / "nowhere"}
    for variable, below in [
        ("AXFOLD_CACHE_DIR", ""),
        ("XDG_CACHE_HOME", "axfold"),
        ("HOME", ".cache/axfold"),
    ]:
        folder = tmp_path / f"the {variable} %s"
        file = plant(folder / below / name, contents)
        os.utime(file, (1, 1))
        log = runs_compiled(**(unset | {variable: folder}))
        assert READ in log
        assert COMPILED not in log
        assert file.stat().st_mtime > 1


def test_off_reads_and_writes_nothing(made, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = plant(tmp_path / "axfold" / made[CASE][0], made[CASE][1])
    assert COMPILED in runs_compiled(AXFOLD_CACHE_DIR="off", XDG_CACHE_HOME=tmp_path, HOME=tmp_path)
    assert files_in(tmp_path) == [file]


DAMAGE = {
    "empty": (lambda made: b"", "is damaged"),
    "cut short": (lambda made: made[CASE][1][:-100], "is damaged"),
    "a bit of the machine code": (lambda made: flipped(made[CASE][1], -2000), "is damaged"),
    "another kernel's": (lambda made: made[OTHER_CASE][1], "holds another kernel"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_file_is_replaced(made, tmp_path, damage):
    make, reason = DAMAGE[damage]
    file = plant(tmp_path / made[CASE][0], make(made))
    assert f"{file} {reason}" in runs_compiled(AXFOLD_CACHE_DIR=tmp_path)
    assert READ in runs_compiled(AXFOLD_CACHE_DIR=tmp_path)
    assert files_in(tmp_path) == [file]


def test_a_file_that_others_may_write_is_not_run(made, tmp_path):
    plant(tmp_path / made[CASE][0], made[CASE][1]).chmod(0o666)
    assert "another user" in runs_compiled(AXFOLD_CACHE_DIR=tmp_path)


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_what_is_no_file_is_passed_over(made, tmp_path, make):
    path = tmp_path / made[CASE][0]
    path.parent.mkdir(parents=True)
    make(path)
    assert "is no kernel" in runs_compiled(AXFOLD_CACHE_DIR=tmp_path)
    assert list(path.parent.iterdir()) == [path]


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    file = plant(tmp_path / "file", b"no folder")
    assert "could not be written: Not a directory" in runs_compiled(AXFOLD_CACHE_DIR=file)
    assert file.read_bytes() == b"no folder"


def test_a_full_folder_loses_its_oldest_kernels_and_nothing_else(made, tmp_path):
    new = tmp_path / made[CASE][0]
    names = ["notes.txt", f"{0:016x}.kernel.a1B2c3", *(f"{number:016x}.kernel" for number in range(1, 5))]
    for age, name in enumerate(names):
        os.truncate(plant(new.parent / name, b""), 5 * MIB)
        os.utime(new.parent / name, (age, age))
    runs_compiled(AXFOLD_CACHE_DIR=tmp_path)
    assert {file.name for file in files_in(tmp_path)} == {"notes.txt", *names[-3:], new.name}


def test_processes_may_fill_one_cache_at_once(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: runs_compiled(AXFOLD_CACHE_DIR=tmp_path), range(3)))
    assert len(files_in(tmp_path)) == 1
    assert READ in runs_compiled(AXFOLD_CACHE_DIR=tmp_path)


def test_only_tasks_above_the_threshold_are_compiled(made, tmp_path):
    plant(tmp_path / made[CASE][0], made[CASE][1])
    runs_compiled(AXFOLD_CACHE_DIR=tmp_path, AXFOLD_COMPILE_ABOVE=99)
    runs_compiled(CASE.replace("100", "65540"), AXFOLD_CACHE_DIR=tmp_path, AXFOLD_COMPILE_ABOVE="")
    for threshold in ("100", "never", "", "9" * 30):
        assert "compiled" not in runs_interpreted(AXFOLD_COMPILE_ABOVE=threshold)


@pytest.mark.parametrize("threshold", ["-1", "1e6", "always"])
def test_a_bad_threshold_is_refused(threshold):
    done = run("axfold-conformance", "cuda_emu", "--case", CASE, status=1, AXFOLD_COMPILE_ABOVE=threshold)
    assert f'AXFOLD_COMPILE_ABOVE is "{threshold}"' in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("library", "reason"),
    [
        ("", "NVRTC was not found"),
        ("/no/such.so", "not found; /no/such.so"),
        ("libm.so.6", "lacks its functions"),
    ],
)
def test_with_no_nvrtc_the_interpreter_runs(library, reason):
    assert reason in runs_interpreted(AXFOLD_NVRTC=library)


def test_after_a_failed_compilation_the_interpreter_runs(tmp_path):
    log = runs_interpreted(AXFOLD_EMULATOR_RECORD=str(tmp_path))
    assert "no kernel was compiled: NVRTC_ERROR_COMPILATION\nit was recorded in" in log
