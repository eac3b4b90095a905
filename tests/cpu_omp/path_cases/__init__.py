"""Conformance cases that are large enough, and so laid out, as to reach each branch of cpu_omp's paths."""

FLOATS = ("float32", "float64")
INTEGERS = ("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32")
ACROSS = "order=1,0"


def working_type(integer_dtype):
    return "uint64" if integer_dtype.startswith("u") else "int64"
