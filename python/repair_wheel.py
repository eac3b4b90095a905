"""Makes a built wheel portable, for ./dev wheel and cibuildwheel: repair_wheel.py WHEEL FOLDER

auditwheel copies in the libraries that manylinux does not promise, and picks the tag. Two things follow it:
libgomp gets its name back, and each library that is bundled gets its licence.
"""

import json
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


def licences_of(package: str, purl: str) -> list[Path]:
    if purl.startswith("pkg:deb/"):
        notice = Path("/usr/share/doc", package, "copyright")
        cited = re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice.read_text())
        return [notice, *(Path(each) for each in set(cited) if Path(each).is_file())]
    # Red Hat keeps the licence of all of gcc's libraries in one of them.
    listed = run("rpm", "--query", "--licensefiles", "libgcc" if package == "libgomp" else package)
    return [Path(each) for each in listed.splitlines() if Path(each).is_file()]


def licences_of_cuda() -> list[Path]:
    """The plugin links NVIDIA's runtime statically. The toolkit may be NVIDIA's, its wheels, or Debian's."""
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
    places = ["EULA.txt", "*/nvidia_cuda_runtime-*/licenses/*", "share/doc/nvidia-cuda-dev/copyright"]
    return [path for place in places for path in toolkit.glob(place)]


def add_licences(root: Path) -> None:
    [metadata] = root.glob("*.dist-info")
    packages = [
        component
        for bill in metadata.glob("sboms/auditwheel.cdx.json")
        for component in json.loads(bill.read_text())["components"]
        if component["name"] != "axfold"
    ]
    if len(packages) < len(grafted := [each.name for each in root.glob("axfold.libs/*")]):
        sys.exit(f"repair_wheel: some of {grafted} are from no system package, so their licence is unknown")
    licences = {each["name"]: licences_of(each["name"], each["purl"]) for each in packages}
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
        share_openmp(root)
        add_licences(root)
        destination.mkdir(parents=True, exist_ok=True)
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", destination, root)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    repair(Path(sys.argv[1]), Path(sys.argv[2]))
