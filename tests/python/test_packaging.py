"""The wheel and a git URL each install, and run the README's examples far from the checkout."""

import importlib.metadata
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import venv
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2]
NUMPY = importlib.metadata.distribution("numpy")
PEERS = NUMPY.locate_file("")
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir"]
BUILDING = os.environ | {
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    # Each of these builds would wait minutes for nvcc.
    "CMAKE_ARGS": os.environ.get("CMAKE_ARGS", "") + " -DAXFOLD_CUDA=OFF",
    # ccache sees the same relative paths in every copy of the source as in a preset's build.
    "SKBUILD_BUILD_DIR": "build/wheel",
    "CCACHE_BASEDIR": tempfile.gettempdir(),
}
EXAMPLES = re.findall(r"```python\n(.*?)```", (SOURCE / "README.md").read_text(), re.DOTALL)


def run(*command, env=BUILDING, cwd="/"):
    done = subprocess.run(command, capture_output=True, text=True, env=env, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_checkout(folder):
    """A repository with the working tree as its one commit."""
    if not (SOURCE / ".git").exists():
        pytest.skip("the source is not a git checkout")
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=SOURCE)
    for name in names.split("\0"):
        if (SOURCE / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SOURCE / name, folder / name)
    settings = ["user.name=test", "user.email=test@example.invalid", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "--all"], ["commit", "--message", "All"]):
        run("git", *(word for each in settings for word in ("-c", each)), *arguments, cwd=folder)
    return folder


class Environment:
    """A virtual environment with NumPy alone. Its programs get no variables, and so find no compiler."""

    def __init__(self, folder):
        self.folder = folder / "new environment"
        venv.create(self.folder, symlinks=True)
        self.python = self.folder / "bin/python"
        [self.packages] = self.folder.glob("lib/*/site-packages")
        for name in {file.parts[0] for file in NUMPY.files} - {".."}:
            (self.packages / name).symlink_to(NUMPY.locate_file(name))

    def install(self, *arguments, env):
        return run(
            *PIP, "--python", self.python, "install", "--no-index", "--no-compile", *arguments, env=env
        )

    def run(self, script, *peers):
        """Peers take gigabytes, so those of this interpreter are lent."""
        for name in peers:
            if not importlib.util.find_spec(name):
                pytest.skip(f"{name} is absent")
        lent = self.packages / "peers.pth"
        lent.write_text(f"{PEERS}\n" if peers else "")
        return run(self.python, "-c", script, env={}, cwd=self.folder)

    def command(self, *words):
        return run(self.folder / "bin/axfold", *words, env={}, cwd=self.folder)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    checkout = copy_of_checkout(tmp_path_factory.mktemp("checkout"))
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--no-isolation", checkout)  # the sdist, and the wheel from that
    run(sys.executable, checkout / "python/repair_wheel.py", *checkout.glob("dist/*.whl"), folder)
    shutil.rmtree(checkout)
    [repaired] = folder.iterdir()
    return repaired


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("from_wheel"))
    environment.install(wheel, env={})
    return environment


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    folder = tmp_path_factory.mktemp("from_git")
    if subprocess.run([*PIP, "download", "--quiet", "--dest", folder, "scikit-build-core"]).returncode:
        pytest.skip("pip cannot download scikit-build-core")
    environment, checkout = Environment(folder), copy_of_checkout(folder / "checkout")
    environment.install("--find-links", folder, f"git+{checkout.as_uri()}", env=BUILDING)
    shutil.rmtree(checkout)
    return environment


@pytest.fixture(params=["from_wheel", "from_git"])
def installed(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_readmes_examples_print_what_they_say(installed, example):
    promised = re.findall(r"^ *print\(.*\) +# (.*)$", example, re.MULTILINE)
    assert promised
    peers = [
        name
        for name in ("torch", "xarray", "dask")
        if re.search(rf"^(import|from) .*\b{name}\b", example, re.M)
    ]
    assert installed.run(example, *peers).splitlines() == promised


def test_the_package_has_every_module_the_plugins_and_the_command(installed):
    package, modules = installed.packages / "axfold", SOURCE / "python/axfold"
    wanted = [each for pattern in ("*.py", "*.pyi", "py.typed") for each in modules.rglob(pattern)]
    assert [each for each in wanted if not (package / each.relative_to(modules)).exists()] == []
    built = {each.name for each in Path(os.environ["AXFOLD_BUILD_DIR"]).glob("lib/axfold-1/*.so")}
    expected = built & {f"{each.name}.so" for each in (SOURCE / "plugins").iterdir()} - {"cuda.so"}
    assert {each.name for each in package.glob("lib/axfold-1/*.so")} >= expected >= {"cpu_ref.so"}
    assert installed.run("import axfold; print(axfold.default_device())") == "cpu_omp\n"
    installed.run(
        "import axfold as af, numpy; numpy.savez_compressed('x', x=[1, 2]);"
        "af.save_safetensors('x.safetensors', af.load_npz('x.npz'))"
    )
    for file in ("x.npz", "x.safetensors"):
        assert installed.command("sum", file, "--device", "cpu_omp") == "3\n"


def test_auditwheel_accepts_the_wheel(wheel):
    abi = r"cp3\d+t" if sysconfig.get_config_var("Py_GIL_DISABLED") else "abi3"
    shown = " ".join(run("auditwheel", "show", wheel).split())
    tag = re.search(r'is consistent with the following platform tag: "(manylinux\w+)"', shown)[1]
    assert re.fullmatch(rf"axfold-.*-{abi}-.*{tag}.*\.whl", wheel.name)


def test_the_wheel_bundles_what_it_loads_with_the_licences(from_wheel):
    mapped = from_wheel.run("import axfold; axfold.sum([1]); print(open('/proc/self/maps').read())")
    [licences] = from_wheel.packages.glob("axfold-*.dist-info/licenses")
    bundled = {each.name for each in from_wheel.packages.glob("axfold.libs/*")}
    for name in ("libg?omp", "libjansson", "libzip"):
        [path] = set(re.findall(rf"/.*/{name}[-.].*", mapped))
        assert Path(path).parent == from_wheel.packages / "axfold.libs"
        assert any(re.match(name, file.parent.name) and file.stat().st_size for file in licences.glob("*/*"))
    assert len(list(licences.glob("*/"))) == len(bundled)
    assert not any("blas" in name for name in bundled)


BESIDE = """
import re, {order}
import numpy as np
x = np.random.default_rng(1).random((2000, 1000), np.float32)
assert abs(torch.from_numpy(x).sum().item() / axfold.sum(x) - 1) < 1e-5
assert axfold.sum(x) == axfold.sum(x, device="cpu_ref")
{work}
torch.set_num_threads(1)
print(axfold.default_device(), axfold.get_num_threads())
print(*set(re.findall(r"/[^/]*/libgomp.*", open("/proc/self/maps").read())))
"""


@pytest.mark.parametrize("first", ["axfold", "torch", "sklearn.cluster"])
def test_the_wheel_shares_pytorchs_openmp(from_wheel, first):
    """scikit-learn keeps a libgomp under a name of its own, and must only go on working."""
    if not (from_wheel.packages / "axfold.libs/libgomp.so.1").exists():
        pytest.skip("cpu_omp was built on LLVM's OpenMP")
    # The plugin is loaded at the first call.
    order = "axfold; axfold.sum([1]); import torch" if first != "torch" else "torch, axfold"
    peers, work = ["torch"], ""
    if first == "sklearn.cluster":
        peers.append("sklearn")
        order = f"{first}, {order}"
        work = (
            "assert sklearn.cluster.KMeans(2, n_init=1).fit(x[:, :2] + 9 * (x[:, 2:3] > 0.5)).inertia_ < 400"
        )
    threads, libraries = from_wheel.run(BESIDE.format(order=order, work=work), *peers).splitlines()
    assert threads == "cpu_omp 1"
    assert [each for each in libraries.split() if "scikit_learn" not in each] == [
        "/lib/libgomp.so.1" if first == "torch" else "/axfold.libs/libgomp.so.1"
    ]


def test_the_extras_are_met_by_the_peers_that_the_tests_use(wheel, from_wheel):
    extras = tomllib.loads((SOURCE / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert {"dask", "torch", "xarray"} <= set(extras)
    from_wheel.run("", "dask", "distributed", "torch", "xarray")
    printed = from_wheel.install(f"{wheel}[dask,torch,xarray]", env={})
    assert {"dask", "torch", "xarray"} <= set(re.findall(r"already satisfied: (\w+)", printed))
