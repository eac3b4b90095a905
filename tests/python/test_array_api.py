"""axfold.array_api has the standard's names, and keeps the rules that a comparison of values cannot show."""

import array
import enum
import inspect
import math
import pickle

import array_api_strict as strict
import axfold as af
import axfold.array_api as xp
import ml_dtypes
import numpy as np
import pytest
from arrays import assert_equal, assert_same_bits
from hypothesis import given
from hypothesis.extra.array_api import make_strategies_namespace

NOT_THE_STANDARDS = {"fft", "linalg", "Device", "ArrayAPIStrictFlags", "__version__"}
NAMES = [name for name in strict.__all__ if name not in NOT_THE_STANDARDS and "strict_flags" not in name]
FUNCTIONS = [name for name in NAMES if inspect.isfunction(getattr(strict, name))]
STRICT_ARRAY = type(strict.asarray(0))
MEMBERS = [
    name
    for name, member in vars(STRICT_ARRAY).items()
    if (inspect.isfunction(member) or isinstance(member, property))
    and (name.endswith("__") or not name.startswith("_"))
    and name not in ("__buffer__", "__str__", "__repr__")
]
KEYWORD_ONLY = inspect.Parameter.KEYWORD_ONLY
INFO = xp.__array_namespace_info__()
DTYPES = list(INFO.dtypes())


def parameters(function):
    """array-api-strict has a marker for some defaults that are None, to see whether they were given."""
    return [
        (each.name, each.kind, None if type(each.default).__name__ == "Undef" else each.default)
        for each in inspect.signature(function).parameters.values()
    ]


def count_positional(listed):
    return sum(kind is not KEYWORD_ONLY for _, kind, _ in listed)


def test_the_names_are_the_standards():
    assert sorted(xp.__all__) == sorted(NAMES)
    assert sorted(name for name in vars(xp) if not name.startswith("_")) == sorted(
        name for name in NAMES if not name.startswith("_")
    )
    assert xp.__array_api_version__ == strict.__array_api_version__
    assert (xp.e, xp.pi, xp.inf, xp.newaxis) == (math.e, math.pi, math.inf, None)
    assert math.isnan(xp.nan)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_its_signature(name):
    function, wanted = getattr(xp, name), parameters(getattr(strict, name))
    if name == "expand_dims":  # the axis had a default before 2025.12
        wanted[1] = (*wanted[1][:2], 0)
    assert parameters(function) == wanted
    assert function.__doc__
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("name", MEMBERS)
def test_a_tensor_has_each_member(name):
    member = getattr(xp.ones((1, 1)), name)
    if callable(member):
        got, wanted = parameters(member), parameters(getattr(strict.ones(1), name))
        if name == "to_device":  # array-api-strict lacks the standard's *
            wanted[1] = ("stream", KEYWORD_ONLY, None)
        assert count_positional(got) == count_positional(wanted)
        assert {each for each in wanted if each[1] is KEYWORD_ONLY} <= set(got)


def test_the_namespace_is_found_for_each_version():
    x = xp.ones(1)
    for version in (None, "2021.12", "2022.12", "2023.12", "2024.12", "2025.12"):
        assert x.__array_namespace__(api_version=version) is xp
    with pytest.raises(ValueError, match=r"2020\.10"):
        x.__array_namespace__(api_version="2020.10")


def test_inspection():
    theirs = strict.__array_namespace_info__()
    for name in ("capabilities", "default_device", "default_dtypes", "devices", "dtypes"):
        assert parameters(getattr(INFO, name)) == parameters(getattr(theirs, name))
    assert INFO.capabilities() == theirs.capabilities() | {"max dimensions": 32}
    assert xp.ones((1,) * 32).ndim == 32
    assert INFO.devices() == tuple(af.devices())
    assert INFO.default_device() == xp.ones(1).device
    assert INFO.default_dtypes() == {
        "real floating": xp.asarray(0.0).dtype,
        "complex floating": xp.asarray(0j).dtype,
        "integral": xp.asarray(0).dtype,
        "indexing": xp.argmax(xp.ones(1)).dtype,
    }
    for kind in (None, "bool", "integral", "real floating", "numeric", ("bool", "complex floating")):
        assert INFO.dtypes(kind=kind) == {name: getattr(xp, name) for name in theirs.dtypes(kind=kind)}


@pytest.mark.parametrize("name", DTYPES)
def test_dtypes_are_described_as_in_strict(name):
    ours, theirs = getattr(xp, name), getattr(strict, name)
    x = xp.zeros(1, dtype=ours)
    assert {ours: name}[x.dtype] == name
    for kind in ("bool", "signed integer", "unsigned integer", "integral", "real floating", "numeric"):
        assert xp.isdtype(ours, (kind, xp.complex64)) is strict.isdtype(theirs, (kind, strict.complex64))
    for other in DTYPES:
        assert xp.can_cast(x, getattr(xp, other)) is strict.can_cast(theirs, getattr(strict, other))
    partners = [(getattr(xp, other), getattr(strict, other)) for other in DTYPES]
    for our_partner, their_partner in [*partners, *((scalar, scalar) for scalar in (True, 1, 1.0, 1j))]:
        try:
            wanted = strict.result_type(theirs, their_partner)
        except TypeError:
            continue
        assert repr(wanted) == f"array_api_strict.{xp.result_type(our_partner, x)}"
    if name != "bool":
        describe = "iinfo" if "int" in name else "finfo"
        got, wanted = vars(getattr(xp, describe)(x)).copy(), vars(getattr(strict, describe)(theirs)).copy()
        assert f"array_api_strict.{got.pop('dtype')}" == repr(wanted.pop("dtype"))
        assert repr(got) == repr(wanted)


def test_the_narrow_floats_are_described_too():
    for dtype in (np.float16, ml_dtypes.bfloat16):
        x, wanted = xp.asarray(np.ones(1, dtype)), ml_dtypes.finfo(dtype)
        assert xp.isdtype(x.dtype, "real floating")
        assert all(value == getattr(wanted, field) for field, value in vars(xp.finfo(x)).items())


STRATEGIES = make_strategies_namespace(xp)


@given(STRATEGIES.arrays(STRATEGIES.scalar_dtypes(), STRATEGIES.array_shapes(min_dims=0, min_side=0)))
def test_hypothesis_draws_tensors_that_pass_through_dlpack(x):
    assert isinstance(x, af.Tensor)
    assert_equal(xp.from_dlpack(strict.from_dlpack(x)), x)


@pytest.mark.parametrize(
    "source",
    [lambda: xp.zeros(2), lambda: np.zeros(2), lambda: array.array("d", [0, 0]), lambda: strict.zeros(2)],
)
@pytest.mark.parametrize("copy", [None, False, True])
@pytest.mark.parametrize("device", [None, "cpu_ref"])
def test_asarray_shares_unless_asked_to_copy(source, copy, device):
    original = source()
    x = xp.asarray(original, dtype=xp.float64, copy=copy, device=device)
    original[0] = 1
    assert (x.tolist(), x.device) == ([0 if copy else 1, 0], device or af.default_device())


def test_what_need_not_change_is_x_itself():
    x = xp.ones(2)
    assert xp.asarray(x) is xp.asarray(x, copy=False) is xp.astype(x, x.dtype, copy=False) is x


@pytest.mark.parametrize(
    "function",
    [
        lambda x: xp.astype(x, x.dtype),
        lambda x: xp.reshape(x, (2,), copy=True),
        lambda x: xp.from_dlpack(x, copy=True),
        lambda x: xp.meshgrid(x, x)[0],
        lambda x: xp.concat([x]),
        lambda x: xp.roll(x, 0),
        lambda x: xp.tile(x, (1,)),
        lambda x: xp.repeat(x, 1),
        xp.positive,
        xp.clip,
        xp.conj,
    ],
)
def test_a_result_has_its_own_memory(function):
    x = xp.ones(2)
    function(x)[...] = 0
    assert x.tolist() == [1, 1]


def test_results_stay_on_their_device(gpu):
    x = xp.arange(3.0).to_device(gpu)
    results = [xp.zeros_like(x), xp.full_like(x, 2), xp.asarray(x, copy=True), xp.astype(x, xp.int8)]
    results += [xp.full(2, 1, device=gpu), xp.arange(2**60, 2**60 + 1, device=gpu), 2 // x, xp.add(1, x)]
    assert {each.device for each in results} == {gpu}
    assert xp.asarray(x, device="cpu_ref").tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="no copy"):
        xp.asarray(x, device="cpu_ref", copy=False)


@pytest.mark.parametrize(
    ("bounds", "dtype"),
    [
        ((2**63 - 3, 2**63 - 1), xp.int64),
        ((2**63 - 1, -(2**63), -(2**62) - 1), xp.int64),
        ((2**64 - 1, 0, -(2**62) - 1), xp.uint64),
        ((0, 108086391056891901, 1080863910568919), xp.uint64),
        ((2**60, 0), xp.int64),
        ((1, 5, 2**70), xp.int8),
    ],
)
def test_arange_is_exact_for_large_integers(bounds, dtype):
    assert_equal(xp.arange(*bounds, dtype=dtype), np.array(range(*bounds), dtype))


@pytest.mark.parametrize(
    ("start", "stop", "step", "length"),
    [
        (2**60, 2**60 + 10, 1.0, 10),
        (2**53 + 1, 2**53 + 4, 0.25, 12),
        (2**63 - 1, 2**63 - 5, -1.5, 3),
        (2**60 + 127, 2**60 + 129, 1.0, 2),
        (2**60, 2**60 + 10, -1.0, 0),
    ],
)
@pytest.mark.parametrize("dtype", [None, xp.float32])
def test_arange_counts_float_steps_between_large_integers(start, stop, step, length, dtype):
    wanted = np.array([start + at * step for at in range(length)], dtype)
    assert_equal(xp.arange(start, stop, step, dtype=dtype), wanted)


def test_a_python_integer_of_any_size_goes_with_floats():
    x = xp.ones(1, dtype=xp.float32)
    wanted = np.full(1, 2.0**70, np.float32)
    for got in (x * 2**70, 2**70 / x, xp.maximum(2**70, x), xp.clip(x, 2**70), xp.full_like(x, 2**70)):
        assert_equal(got, wanted)
    assert_equal(xp.asarray([[2**70], [0.5]]), np.array([[2.0**70], [0.5]]))
    assert_equal(xp.asarray((2**70, True, 1j)), np.array([2.0**70, 1, 1j]))


@pytest.mark.parametrize("k", [2**100, -(2**100)])
def test_a_diagonal_may_be_any_distance_away(k):
    x = xp.ones((2, 3))
    assert [int(xp.sum(each)) for each in (xp.eye(2, k=k), xp.tril(x, k=k), xp.triu(x, k=-k))] == [
        0,
        *[6 * (k > 0)] * 2,
    ]


@pytest.mark.parametrize("dtype", [xp.float32, xp.float64])
def test_copysign_signs_a_nan(dtype):
    signs = np.array([-1, -0.0, 0, 1, -np.nan, np.nan], dtype)
    for x1, x2 in ((signs[:, None], signs), (np.nan, signs), (signs, -1)):
        assert_same_bits(xp.copysign(x1, x2), np.copysign(x1, x2))


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in FUNCTIONS
        if "axis" in inspect.signature(getattr(xp, name)).parameters and name not in ("expand_dims", "stack")
    ],
)
@pytest.mark.parametrize("axis", [0, -1])
def test_rank_0_has_no_axis(name, axis):
    x, index = xp.asarray(1.0), xp.asarray(0)
    second = {"take": [index[None]], "take_along_axis": [index], "repeat": [2], "roll": [1], "vecdot": [x]}
    with pytest.raises(np.exceptions.AxisError):
        getattr(xp, name)([x, x] if name == "concat" else x, *second.get(name, []), axis=axis)


def test_copysign_of_a_nan_keeps_the_other_gradients(gpu):
    w = af.tensor([np.nan, 2.0], gpu, requires_grad=True)
    signed = xp.copysign(w, -1)
    signed[1].backward()
    assert (signed.device, xp.signbit(signed).tolist(), w.grad[1].item()) == (gpu, [True, True], -1)
    assert xp.signbit(xp.copysign(w[0], -1)).tolist() is True


def test_arange_with_a_float_step_keeps_long_integers_whole():
    assert xp.arange(2**60, 2**60 + 3, 1.0, dtype=xp.int64).tolist() == list(range(2**60, 2**60 + 3))
    for step, dtype in [(1.0, xp.int8), (0.5, xp.int64)]:
        with pytest.raises(TypeError, match="does not hold"):
            xp.arange(2**60, 2**60 + 3, step, dtype=dtype)


def test_from_dlpack_blames_a_copy_only_where_one_would_help():
    with pytest.raises(BufferError) as caught:
        xp.from_dlpack(af.tensor([1.0], requires_grad=True), copy=False)
    assert not isinstance(caught.value, ValueError)


def test_a_kind_of_device_may_be_a_plain_enum():
    host, x = (enum.Enum("Kind", {"CPU": 1}).CPU, 0), xp.arange(3)

    class Producer:
        def __dlpack_device__(self):
            return host

        def __dlpack__(self, **options):
            return x.__dlpack__(**options, dl_device=host, copy=False)

    xp.from_dlpack(Producer())[0] = 7
    assert x.tolist() == [7, 1, 2]


@pytest.mark.parametrize("error", [BufferError, ValueError])
def test_from_dlpack_refuses_a_copy_with_both_of_the_standards_errors(error, gpu):
    with pytest.raises(error, match="no copy"):
        xp.from_dlpack(xp.ones(2), device=gpu, copy=False)


def test_a_warning_names_the_callers_line():
    with pytest.warns(RuntimeWarning, match="float32") as caught:
        xp.full(1, 1e300, dtype=xp.float32)
    assert [each.filename for each in caught] == [__file__]


def test_other_arrays_give_tensors():
    x = np.arange(3.0)
    for got in (xp.sqrt(x), xp.add(1, x), xp.add(x, x), xp.sum(x), xp.where(x > 0, x, 0), xp.stack([x])):
        assert isinstance(got, af.Tensor)


def test_gradients_pass_through():
    w = af.tensor([1.0, 2.0, 4.0], requires_grad=True)
    xp.sum(xp.clip(xp.asarray(w, dtype=xp.float32), max=3) * xp.roll(w, 1)).backward()
    assert w.grad.tolist() == [4 + 2, 1 + 3, 1]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: xp.asarray([1], copy=False), ValueError, "list"),
        (lambda: xp.asarray(xp.ones(1), dtype=xp.int8, copy=False), ValueError, "int8"),
        (lambda: xp.asarray(np.ones(2, ">f8"), copy=False), ValueError, "big-endian"),
        (lambda: xp.reshape(xp.ones((2, 2)).T, (4,), copy=False), ValueError, "no view"),
        (lambda: xp.from_dlpack([1]), AttributeError, "list"),
        (lambda: xp.arange(2**63, 2**63 + 1), TypeError, "int64"),
        (lambda: xp.arange(0, 2**60, 0), ValueError, "steps of 0"),
        (lambda: xp.arange(2**60, 2**60 + 1, 0.0), ValueError, "steps of 0"),
        (lambda: xp.asarray([1, 2**70]), OverflowError, "too large"),
        (lambda: xp.asarray([1.0, None]), TypeError, "object"),
        (lambda: xp.arange(3) + 2**70, OverflowError, str(2**70)),
        (lambda: xp.clip(xp.arange(3), 0.5), TypeError, "int64"),
        (lambda: xp.expand_dims(xp.ones(1), 2), IndexError, "2"),
        (lambda: xp.squeeze(xp.ones(2), 0), ValueError, "2"),
        (lambda: xp.finfo(xp.int8), ValueError, "int8"),
        (lambda: xp.iinfo(xp.bool), ValueError, "bool"),
        (lambda: xp.isdtype(xp.int8, "integer"), ValueError, "'integer'"),
        (lambda: xp.isdtype(None, "real floating"), TypeError, "None"),
        (lambda: xp.result_type(1, 2.0), ValueError, "2.0"),
        (lambda: xp.ones(1).to_device("cpu", stream=3), ValueError, "3"),
        (lambda: INFO.dtypes(device="nowhere"), RuntimeError, "nowhere"),
        (lambda: float(xp.asarray(1j)), TypeError, "complex"),
    ],
)
def test_bad_input(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_numpy_still_gives_its_own_arrays():
    """It calls an object's method of the same name, if there is one."""
    plain = np.array([[0.0, 1.0, 2.0]])
    for function in (
        np.sqrt,
        np.squeeze,
        np.real,
        np.imag,
        np.conj,
        lambda x: np.take(x, [1]),
        lambda x: np.repeat(x, 2),
        lambda x: np.nonzero(x)[1],
        lambda x: np.searchsorted(x[0], [1.5]),
    ):
        got = function(af.tensor(plain))
        assert type(got) is np.ndarray
        assert_same_bits(got, function(plain))


def test_xarray_and_dask_still_take_a_tensor_as_a_numpy_array():
    xr, da = pytest.importorskip("xarray"), pytest.importorskip("dask.array")
    x = af.tensor([1.0, np.nan, 3.0])
    labelled = xr.DataArray(x, dims="time")
    assert type(labelled.data) is type((labelled + x).data) is np.ndarray
    assert labelled.mean() == 2
    assert da.nansum(da.from_array(x, chunks=2)).compute() == 4
