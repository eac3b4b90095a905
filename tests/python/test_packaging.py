"""pip installs a wheel, the sdist and a git URL, and each runs the README's example far from the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
BUILDING = os.environ | {
    # Each of these builds would wait minutes for nvcc.
    "CMAKE_ARGS": os.environ.get("CMAKE_ARGS", "") + " -DAXFOLD_CUDA=OFF",
    # ccache sees the same relative paths in every copy of the source as in a preset's build.
    "SKBUILD_BUILD_DIR": "build/wheel",
    "CCACHE_BASEDIR": tempfile.gettempdir(),
}
# The sdist and the git URL differ from the wheel only in how the files arrive, so they skip the optimiser.
INSTALLING = BUILDING | {"CMAKE_ARGS": "-DAXFOLD_CUDA=OFF -DCMAKE_C_FLAGS_RELEASE=-O0"}


def run(*command, env=BUILDING, cwd="/"):
    done = subprocess.run(command, capture_output=True, text=True, env=env, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def offline(tmp_path_factory):
    """pip's options for finding what axfold depends on, and nothing else."""
    folder = tmp_path_factory.mktemp("wheels")
    if subprocess.run(
        [*PIP, "download", "--quiet", "--dest", folder, "numpy", "scikit-build-core"]
    ).returncode:
        pytest.skip("pip cannot download NumPy and scikit-build-core")
    return ["--no-index", "--find-links", folder, "--no-cache-dir"]


@pytest.fixture
def checkout(tmp_path):
    """A repository with the working tree as its one commit."""
    if not (SOURCE / ".git").exists():
        pytest.skip("the source is not a git checkout")
    folder = tmp_path / "checkout"
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=SOURCE).split(
        "\0"
    ):
        if (SOURCE / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SOURCE / name, folder / name)
    git = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]
    for arguments in (["init"], ["add", "--all"], ["commit", "--message", "All"]):
        run(*git, *arguments, cwd=folder)
    return folder


def wheel(checkout, offline):
    run(*PIP, "wheel", *offline, "--no-deps", "--wheel-dir", checkout / "dist", checkout)
    abi = "cp3*t" if sysconfig.get_config_var("Py_GIL_DISABLED") else "abi3"
    return next((checkout / "dist").glob(f"axfold-*-{abi}-*.whl"))


def sdist(checkout, offline):
    run(sys.executable, "-m", "build", "--sdist", "--no-isolation", checkout)
    return next((checkout / "dist").glob("axfold-*.tar.gz"))


def git(checkout, offline):
    return f"git+{checkout.as_uri()}"


@pytest.mark.parametrize("make", [wheel, sdist, git])
def test_install(make, checkout, offline, tmp_path):
    programs = tmp_path / "new environment" / "bin"
    venv.create(programs.parent, symlinks=True)
    run(*PIP, "--python", programs / "python", "install", *offline, make(checkout, offline), env=INSTALLING)
    shutil.rmtree(checkout)

    section = (SOURCE / "README.md").read_text().partition("\n## Python\n")[2]
    example = re.search(r"```python\n(.*?)```", section, re.DOTALL)[1]
    promised = re.findall(r"^print\(.*\) +# (.*)$", example, re.MULTILINE)
    assert promised
    assert run(programs / "python", "-c", example, env={}).splitlines() == promised
    assert (
        run(programs / "python", "-c", "import axfold; print(axfold.default_device())", env={}) == "cpu_omp\n"
    )
    assert "cpu_omp" in run(programs / "axfold", "devices", env={})
    package = next(programs.parent.glob("lib/*/site-packages/axfold"))
    assert {"py.typed", "_core.pyi"} <= {path.name for path in package.iterdir()}
    modules = SOURCE / "python" / "axfold"
    assert [
        each for each in modules.rglob("*.py") if not (package / each.relative_to(modules)).exists()
    ] == []
    for library in package.glob("lib/libaxfold_formats.so"):
        assert f"{library.parent}/libjansson" in run("ldd", library)
        script = "import axfold; axfold.save_safetensors('x.safetensors', {'x': [1, 2]})"
        run(programs / "python", "-c", script, env={}, cwd=tmp_path)
        assert run(programs / "axfold", "sum", tmp_path / "x.safetensors", env={}) == "3\n"
