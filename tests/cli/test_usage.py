"""Help, the list of devices, and what the command says to a wrong request."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from command import BUILD, complaint_of, run, text_of

CPU_REF = BUILD / "lib" / "axfold-1" / "cpu_ref.so"


@pytest.fixture(autouse=True)
def _files(_in_empty_folder):
    np.save("x.npy", np.ones((2, 4), np.float32))
    np.save("three.npy", np.ones(3, np.float32))
    np.save("empty.npy", np.ones(0, np.float32))


def test_version():
    assert re.fullmatch(r"axfold \d+\.\d+\.\d+\n", text_of("--version"))


def test_help_of_an_operation_lists_only_its_options():
    assert "--correction" in text_of("var", "--help")
    assert "--correction" not in text_of("sum", "x.npy", "-h")


def test_help_of_a_layer_explains_its_arguments_and_real_defaults():
    lines = {line.split()[0]: line for line in text_of("conv", "--help").splitlines() if line}
    assert lines["WEIGHT"].endswith("(outputs, channels / groups, window..)")
    assert lines["--stride"].endswith("default: 1")
    assert "default: the kernel's size" in text_of("max_pool", "--help")
    assert "which is 1 in PyTorch; default: the last" in text_of("cross_entropy", "--help")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "name an operation"),
        ("sum", "name a .npy file"),
        ("summ x.npy", "'summ'; did you mean 'sum'?"),
        ("frobnicate x.npy", "'axfold --help' lists them"),
        ("sum x.npy --order quickest", "choose from tree, exact, any"),
        ("resample x.npy --size 2 --method cubik", "value of --method 'cubik'; did you mean 'cubic'?"),
        ("avg_pool x.npy --kernel-size 2 --ceil-mode=yes", "'yes'; choose from false, true"),
        ("conv x.npy x.npy --padding same", "'same' is dilation * (taps - 1) / 2"),
        ("max_pool x.npy", "--kernel-size N[,M...] is missing"),
        ("add x.npy", "name a .npy file or a number for X2"),
        ("add x.npy 1 2", "unexpected argument '2'"),
        ("concat --axis 0", "name a .npy file"),
        ("concat x.npy --piece 4", "--piece does not apply to concat"),
        ("sum x.npy --ord 1", "--ord does not apply to sum"),
        ("pad x.npy", "--pad-width B,A[,B,A...] is missing"),
        ("pad x.npy --pad-with 1,1", "did you mean '--pad-width'?"),
        ("pad x.npy --pad-width " + ",".join(["0"] * 65), "limit of 64"),
        ("apply x.npy", "--map STEPS is missing"),
        ("powi x.npy --exponent 0.5", "--exponent takes a whole number, not '0.5'"),
        ("powi x.npy --exponent 1 --exponent 2", "--exponent is given twice"),
        ("scatter x.npy x.npy --length 2 --op mix", "unknown step 'mix'"),
        ("--axis 0 sum x.npy", "name the operation first"),
        ("sum x.npy y.npy", "unexpected argument 'y.npy'"),
        ("devices x.npy", "unexpected argument 'x.npy'"),
        ("sum x.npy --axes 0", "did you mean '--axis'?"),
        ("sum x.npy --axis", "--axis needs a value"),
        ("sum x.npy --axis --keepdims", "--axis needs a value"),
        ("sum x.npy --axis one", "'one'"),
        ("sum x.npy --axis 0.5", "'0.5'"),
        ("sum x.npy --axis 0,", "whole numbers"),
        ("sum x.npy --axis 99999999999999999999", "'99999999999999999999'"),
        ("sum x.npy --axis " + ",".join(["0"] * 33), "limit of 32"),
        ("sum x.npy --axis 0 --axis 1", "--axis is given twice"),
        ("sum x.npy --keepdims=no", "'no'"),
        ("sum x.npy --dtype float128", "'float128'"),
        ("sum x.npy --order fast", "'fast'"),
        ("sum x.npy --device=", "is empty"),
        ("sum x.npy --reverse", "--reverse does not apply to sum"),
        ("cumsum x.npy --keepdims", "--keepdims does not apply"),
        ("var x.npy --correction nan", "'nan'"),
        ("vector_norm x.npy --ord 1e999", "'1e999'"),
        ("sum x.npy --map cube", "'cube'"),
        ("sum x.npy --map sub", "sub takes 1 operand, not 0"),
        ("sum x.npy --map abs:1", "abs takes 0 operands, not 1"),
        ("sum x.npy --map sub:", "is empty"),
        ("sum x.npy --map select:1:position", "'position'"),
        ("sum x.npy --map select:x.npy:@x.npy", "mixes"),
        ("sum x.npy --map " + ",".join(["abs"] * 13), "limit of 12"),
    ],
)
def test_wrong_usage_exits_2(arguments, words):
    assert words in complaint_of(*arguments.split(), status=2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("sum x.npy --axis 3", "axfold sum: axis 3 is out of range for shape (2, 4)\n"),
        ("sum x.npy --axis -3", "axis -3"),
        ("sum x.npy --axis 1,-1", "axis -1 is repeated"),
        ("sum x.npy --weights three.npy", "(3,)"),
        ("sum x.npy --map sub:three.npy", "(3,)"),
        ("sum x.npy --axis 0 --accumulate three.npy", "(3,)"),
        ("sum x.npy --where x.npy", "float32"),
        ("mean x.npy --dtype int32", "int32"),
        ("prod x.npy --order exact", "exact"),
        ("cumsum x.npy", "axis"),
        ("add x.npy three.npy", "(3,)"),
        ("add x.npy three.npy --piece 1", "(3,)"),
        ("concat x.npy three.npy", "(3,)"),
        ("concat x.npy lost.npy", "'lost.npy'"),
        ("pad x.npy --pad-width 1,1", "(2, 4)"),
        ("argmax empty.npy", "(0,)"),
        ("sum x.npy --device abacus", "'abacus'"),
        ("sum x.npy --device cpu_ref:3", "cpu_ref:3"),
        ("sum x.npy --device ./x.npy", "'./x.npy' is refused"),
        ("sum lost.npy", "'lost.npy': No such file"),
        ("sum x.npy --where lost.npy", "'lost.npy'"),
        ("sum x.npy --weights lost.npy", "'lost.npy'"),
        ("sum x.npy --accumulate lost.npy", "'lost.npy'"),
        ("sum x.npy --map sub:lost.npy", "'lost.npy'"),
        ("sum .", "Is a directory"),
    ],
)
def test_bad_input_exits_1_and_leaves_the_output(arguments, words):
    Path("out.npy").write_text("old")
    before = sorted(os.listdir())
    assert words in complaint_of(*arguments.split(), "-o", "out.npy")
    assert Path("out.npy").read_text() == "old"
    assert sorted(os.listdir()) == before


def test_a_file_may_start_with_a_dash():
    os.rename("x.npy", "--help")
    assert text_of("sum", "--", "--help") == "8\n"


@pytest.mark.parametrize("device", ["cpu_ref", "cpu_omp"])
def test_devices_marks_the_default(device):
    variables = {"AXFOLD_DEVICE": device}
    lines = text_of("devices", variables=variables).splitlines()
    assert [line.split()[0] for line in lines if line.endswith("(default)")] == [device]
    listings = json.loads(text_of("devices", "--json", variables=variables))
    assert [listing["device"] for listing in listings if listing["default"]] == [device]


def test_devices_gives_the_reason_for_a_refusal():
    folder = 'odd "földer"\t\\' + os.fsdecode(b"\xff")
    os.mkdir(folder)
    Path(folder, "broken.so").write_text("no plugin")
    listings = json.loads(text_of("devices", "--json", variables={"AXFOLD_PLUGIN_PATH": folder}))
    [broken] = [listing for listing in listings if listing["plugin"] == "broken"]
    assert (broken["status"], broken["device"]) == ("refused", None)
    assert broken["path"].endswith(f"{folder[:-1]}\ufffd/broken.so")
    assert "no shared object" in broken["description"]


def test_devices_still_lists_when_the_default_is_wrong():
    done = run("devices", variables={"AXFOLD_DEVICE": "abacus"})
    assert done.returncode == 0
    assert b"abacus" in done.stderr
    assert b"cpu_ref" in done.stdout


def test_the_working_folder_is_searched_only_by_a_path():
    shutil.copy(CPU_REF, "local.so")
    assert "local" not in text_of("devices", variables={"AXFOLD_PLUGIN_PATH": ":"})
    assert "'local'" in complaint_of("sum", "x.npy", "--device", "local")
    assert text_of("sum", "x.npy", "--device", "./local.so") == "8\n"


def test_falling_to_cpu_ref_unasked_is_said_with_its_reason():
    Path("own/lib/axfold-1").mkdir(parents=True)
    shutil.copy(BUILD / "lib" / "libaxfold.so.1", "own/lib")
    shutil.copy(CPU_REF, "own/lib/axfold-1")
    # It needs a library that no machine has, as cpu_omp does where there is no libgomp.
    Path("own/lib/axfold-1/cpu_omp.so").write_bytes(CPU_REF.read_bytes().replace(b"libc.so.6", b"libX.so.6"))
    np.save("one.npy", [1, 2])
    own = {"LD_LIBRARY_PATH": "own/lib", "AXFOLD_PLUGIN_PATH": "", "AXFOLD_DEVICE": ""}
    done = run("sum", "one.npy", variables=own)
    assert (done.returncode, done.stdout) == (0, b"3\n")
    assert done.stderr.startswith(b"axfold: warning: running on cpu_ref")
    assert b"libX.so.6" in done.stderr
    assert text_of("sum", "one.npy", "--device", "cpu_ref", variables=own) == "3\n"
    assert text_of("sum", "one.npy", variables=own | {"AXFOLD_DEVICE": "cpu_ref"}) == "3\n"
