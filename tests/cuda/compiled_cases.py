"""Conformance cases for each kind of generated kernel, and how tests run them with kernels compiled."""

import re

from programs import BUILD, run

HOST_NVRTC = str(BUILD / "lib/libaxfold_host_nvrtc.so")
COLUMNS = "order=1,0"
MANY_OPERANDS = " ".join(f"step=add a=float32:order={order}" for order in ("0,1,2,3,4", "4,3,2,1,0") * 5)

# For each strategy, cases whose first compiled launch takes it.
CASES = {
    "compiled_long_rows": [
        "reduce fold=sum shape=2,70003 x=float32:pad=1 step=sub a=immediate step=square divisor=immediate",
        "reduce fold=sum shape=3,5001 x=float32:shift=1 step=sub a=float32:zero=1 step=exp accumulate",
        "reduce fold=sum shape=5,3000 x=bfloat16:data=holes skip_nan mask=bool divisor=int64 out=float16",
        "reduce fold=sum shape=1,40007 x=bool:data=wild",
        "reduce fold=max shape=1,40964 x=float32 mask=bool",
        "reduce fold=sum shape=2,9000 x=int16:data=wild first=8 count=8990",
        "reduce fold=max shape=3,2100 x=float16:data=holes mask=bool skip_nan",
        "reduce fold=argmin shape=2,3,700 group=2 x=float64:data=ties:pad=2 last_index base=7",
        "reduce fold=prod shape=2,1001 x=float32:data=unit out=pair",
        "reduce fold=sum shape=1,9000000000 first=8589934592 count=5000 x=float32:zero=1 step=add a=position",
    ],
    "compiled_short_rows": [
        "reduce fold=sum shape=301,50 x=float32 step=abs step=mul a=after:steps=1",
        "reduce fold=count shape=77,3,7 group=2 x=int32:data=ties:pad=1 mask=bool",
        "reduce fold=min shape=40,130 x=int8:flip=1 fence=start tight",
    ],
    "compiled_columns": [
        f"reduce fold=sum shape=72,1001 x=float32:{COLUMNS} step=sub a=float32:zero=1 step=square",
        "reduce fold=argmax shape=3,50,300 x=float16:order=0,2,1:data=ties mask=bool:order=0,2,1",
        f"reduce fold=sum shape=33,600 x=bool:{COLUMNS} fence=end",
    ],
    "compiled_elementwise": [
        "broadcast shape=5003 x=float32 step=add a=float32 out=float32",
        "broadcast shape=37,96 x=float16:data=wild step=fma a=float32:zero=0 b=float32:zero=1 out=float16",
        "broadcast shape=5,1001 x=float32 step=div a=float32:zero=1 out=bfloat16 fence=end",
        "broadcast shape=3001 x=float16:data=fragile out=float16",
        "broadcast shape=2000 x=normal work=float32 out=float32",
        "broadcast shape=2001 x=out step=lt a=position work=int64 out=uint8",
        "accumulate op=sub shape=30,7 x=float64:data=wild:pad=1 out=int32:data=wild:flip=0 work=float64",
        f"broadcast shape=2,3,4,3,5 x=float32 {MANY_OPERANDS} out=float32",
    ],
    "compiled_transposing": [
        f"broadcast shape=70,84 x=float32:data=fragile:{COLUMNS} out=float32",
        f"accumulate op=max shape=41,37 x=float64:{COLUMNS} out=float64",
    ],
    "compiled_passes": [
        "call name=var shape=9,768 axes=1 x=float32 fence=end",
        "call name=std shape=37,50 axes=1 x=float64:data=special",
        "call name=softmax shape=2,9001 axes=1 x=float32 fence=end",
        "call name=softmax shape=1,50257 axes=1 x=float32",
        "call name=softmax shape=3,1032 axes=1 x=float16 mask=bool",
        "call name=logsumexp shape=70,3 axes=1 x=float32:data=special",
        "call name=vector_norm shape=6,260 axes=1 halves=4 x=float32:data=tiny",
        "call name=layer_norm shape=3,4096 x=bfloat16 y=bfloat16 z=bfloat16",
    ],
}


def conform(*cases, device="cuda_emu:0", **variables):
    """The log of a run in which every task is compiled, and every case has the CPU's bits."""
    settings = {"AXFOLD_LOG": "1", "AXFOLD_COMPILE_ABOVE": "0", "AXFOLD_NVRTC": HOST_NVRTC} | variables
    arguments = [word for case in cases for word in ("--case", case)]
    done = run("axfold-conformance", device, "--jobs", "1", "--timeout", "600", *arguments, **settings)
    assert f" {len(cases)} passed, 0 failed, 0 unsupported" in done.stdout, done.stdout
    return done.stderr


def compiled_launches(log):
    return re.findall(r"^axfold: launch (compiled_\w+),", log, re.MULTILINE)
