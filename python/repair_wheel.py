"""Makes a built wheel portable, for ./dev wheel and cibuildwheel: repair_wheel.py WHEEL FOLDER

auditwheel copies in the libraries that manylinux does not promise, and picks the tag. Two things follow it:
libgomp gets its name back, and each library that is bundled gets its licence.
"""

import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

OPENMP = "libgomp.so.1"


def run(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"repair_wheel: {command[0]} failed\n{done.stdout}")
    return done.stdout


def share_openmp(root: Path) -> None:
    """The loader maps one library for each soname, so under PyTorch's the first to load serves both.

    Under the name that auditwheel gives it, there would be two teams of threads that spin on the same cores.
    """
    for grafted in root.glob("axfold.libs/libgomp-*"):
        for plugin in root.glob("axfold/lib/axfold-*/*.so"):
            if grafted.name in run("patchelf", "--print-needed", plugin).split():
                run("patchelf", "--replace-needed", grafted.name, OPENMP, plugin)
        run("patchelf", "--set-soname", OPENMP, grafted.rename(grafted.with_name(OPENMP)))


def licences_of(grafted: Path) -> list[Path]:
    """Those of the system's package. auditwheel names a copy libNAME-HASH.so.VERSION."""
    stem, ending = grafted.name.split(".", 1)
    stem, digest = stem.rsplit("-", 1)
    if not shutil.which("dpkg-query"):
        # Red Hat keeps the licence of all of gcc's libraries with one of them.
        name = "libgcc_s.so.1" if stem == "libgomp" else f"{stem}.{ending}"
        listed = run("rpm", "--query", "--licensefiles", "--file", f"/usr/lib64/{name}")
        return [Path(each) for each in listed.splitlines() if Path(each).is_file()]
    for line in run("dpkg-query", "--search", f"*/{stem}.{ending}").splitlines():
        package, path = line.split(": ")
        if hashlib.sha256(Path(path).read_bytes()).hexdigest().startswith(digest):
            notice = Path("/usr/share/doc", package.split(":")[0], "copyright")
            cited = re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice.read_text(errors="replace"))
            return [notice, *(Path(each) for each in set(cited) if Path(each).is_file())]
    return []


def licences_of_cuda() -> list[Path]:
    """The plugin links NVIDIA's runtime statically. The toolkit may be NVIDIA's, its wheels, or Debian's."""
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
    places = ["EULA.txt", "*/nvidia_cuda_runtime-*/licenses/*", "share/doc/nvidia-cuda-dev/copyright"]
    return [path for place in places for path in toolkit.glob(place)]


def add_licences(root: Path) -> None:
    [metadata] = root.glob("*.dist-info")
    licences = {each.name.rsplit("-", 1)[0]: licences_of(each) for each in root.glob("axfold.libs/*")}
    if any(root.glob("axfold/lib/axfold-*/cuda.so")):
        licences["cuda-runtime"] = licences_of_cuda()
    for name, files in licences.items():
        if not files:
            sys.exit(f"repair_wheel: the wheel holds {name}, whose licence was not found")
        (folder := metadata / "licenses" / name).mkdir()
        for file in files:
            shutil.copyfile(file, folder / file.name)


def repair(wheel: Path, destination: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run("auditwheel", "repair", "--zip-compression-level", "0", "--wheel-dir", scratch, wheel)
        [repaired] = Path(scratch).glob("*.whl")
        run(sys.executable, "-m", "wheel", "unpack", "--dest", scratch, repaired)
        [root] = (each for each in Path(scratch).iterdir() if each.is_dir())
        add_licences(root)
        share_openmp(root)
        destination.mkdir(parents=True, exist_ok=True)
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", destination, root)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    repair(Path(sys.argv[1]), Path(sys.argv[2]))
