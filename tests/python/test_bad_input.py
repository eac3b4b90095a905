"""Bad input raises the usual exception, shows the bad value, and changes nothing."""

import collections
import inspect
import itertools
import re

import axfold as af
import numpy as np
import pytest

X = np.arange(8.0).reshape(2, 4)
MASKED = np.ma.masked_greater(X, 5)
ENDLESS = []
ENDLESS.append(ENDLESS)
FORKED = []
FORKED += [FORKED, FORKED]

REFUSALS = [
    (lambda: af.sum(X, 3), ValueError, "axfold.sum: axis 3 is out of range for shape (2, 4)"),
    (lambda: af.sum(X, -3), IndexError, "axis -3 is out of range"),
    (lambda: af.sum(X, (1, -1)), ValueError, "(2, 4)"),
    (lambda: af.sum(X, 1.0), TypeError, "axis needs an integer, not 1.0"),
    (lambda: af.sum(X, True), TypeError, "not True"),
    (lambda: af.sum(X, 2**70), ValueError, f"{2**70} does not fit"),
    (lambda: af.sum(X, (0,) * 33), ValueError, "more than 32"),
    (lambda: af.sum(np.zeros((1,) * 33)), ValueError, "33"),
    (lambda: af.cumsum(X), ValueError, "needs an axis for shape (2, 4)"),
    (lambda: af.argmax(X[:0]), ValueError, "(0, 4)"),
    (lambda: af.add(X, X.T), ValueError, "shapes (2, 4) and (4, 2) do not broadcast"),
    (lambda: af.subtract(X, X.T), ValueError, "axfold.subtract: shapes"),
    (lambda: af.tensor(X)[::0], ValueError, "x[key]: the step is 0"),
    (lambda: af.tensor(X).sum().backward(), RuntimeError, "a tensor from tensor(requires_grad=True)"),
    (lambda: af.tensor(X, requires_grad=True).__isub__(1), RuntimeError, "write to its detach()"),
    (lambda: af.mean(X, skipna=True), TypeError, "no argument 'skipna': use 'skip_nan'"),
    (lambda: af.rolling(X, 2, "sum", min_periods=1), TypeError, "no argument 'min_periods': use 'min_count'"),
    (lambda: af.var(X, ddof=1), TypeError, "no argument 'ddof': use 'correction'"),
    (lambda: af.sum(X, dim=1), TypeError, "no argument 'dim': use 'axis'"),
    (lambda: af.tensor(X).var(ddof=1, correction=2), TypeError, "'correction'"),
    (lambda: af.sum(X, np.array([0.5])), TypeError, "axis needs an integer, not np.float64(0.5)"),
    (lambda: af.sum(X, "0"), TypeError, "not '0'"),
    (lambda: af.full(2, 300, dtype="uint8"), OverflowError, "integer 300"),
    (lambda: af.matmul(X, X), ValueError, "(2, 4) and (2, 4)"),
    (lambda: af.reshape(X, 7), ValueError, "(7,)"),
    (lambda: af.reshape(X.T, 8, copy=False), ValueError, "(8,)"),
    (lambda: af.zeros((2, -1)), ValueError, "-1"),
    (lambda: af.sum([[1, 2], [3]]), ValueError, "inhomogeneous"),
    (lambda: af.sum(ENDLESS), ValueError, "dimension"),
    (lambda: af.gather(X, [0, 2]), IndexError, "index 2 is out of range for length 2"),
    (lambda: af.segment_sum(X, [0, -1], 3), IndexError, "index -1"),
    (lambda: af.gather(X, [0.5]), TypeError, "float64"),
    (lambda: af.sum(X.astype(np.clongdouble)), TypeError, "complex256"),
    (lambda: af.sum(X.astype(np.longdouble)), TypeError, "float128"),
    (lambda: af.sum(X.astype(object)), TypeError, "object"),
    (lambda: af.sum(X.astype("m8[s]")), TypeError, "timedelta64[s]"),
    (lambda: af.sum(np.zeros(2, "i4,f4")), TypeError, "('f0', '<i4')"),
    (lambda: af.sum("12"), TypeError, "U2"),
    (lambda: af.sum({1, 2}), TypeError, "{1, 2}"),
    (lambda: af.sum(X, dtype=np.clongdouble), TypeError, "complex256"),
    (lambda: af.mean(X, dtype=int), TypeError, "int64"),
    (lambda: af.sum(X, where=X), TypeError, "where must be bool, not float64"),
    (lambda: af.add(X.astype("u1"), 256), TypeError, "uint8 does not hold the scalar 256"),
    (lambda: af.add(X, 2**64), OverflowError, f"{2**64}"),
    (lambda: af.tensor([1], requires_grad=True), TypeError, "int64"),
    (lambda: af.tensor([300], dtype="uint8"), OverflowError, "300"),
    (lambda: af.tensor(X) & (X > 1), TypeError, "integer or bool dtype, not float64"),
    (lambda: af.empty(2**55), MemoryError, "axfold.empty"),
    (lambda: af.copy(np.broadcast_to(1.0, 2**55)), MemoryError, "axfold.copy"),
    (lambda: af.sum(MASKED), TypeError, "where="),
    (lambda: af.sum([[MASKED, MASKED]]), TypeError, "where="),
    (lambda: af.sum([1.0, np.ma.masked]), TypeError, "where="),
    (lambda: af.sum(X, weights=MASKED), TypeError, "where="),
    (lambda: af.copy(X, out=MASKED), TypeError, "where="),
    (lambda: af.tensor(MASKED), TypeError, "where="),
    (lambda: af.from_dlpack(MASKED), TypeError, "where="),
    (lambda: af.tensor(X) + MASKED, TypeError, "where="),
    (lambda: af.sum(X, 0, out=[0.0] * 4), TypeError, "not list"),
    (lambda: af.sum(X, out=0.0), TypeError, "not float"),
    (lambda: af.sum(X, out=np.float64(0)), TypeError, "not float64"),
    (lambda: af.sum(), TypeError, "needs a value for 'x'"),
    (lambda: af.sum(X, axes=0), TypeError, "takes no argument 'axes'"),
    (lambda: af.sum(X, 0, axis=0), TypeError, "'axis' is given twice"),
    (lambda: af.exp(X, X), TypeError, "at most 1 positional"),
    (lambda: af.sum(X, keepdims="no"), TypeError, "not 'no'"),
    (lambda: af.sum(X, order="fast"), ValueError, "'fast' is not one of tree, exact, any"),
    (lambda: af.sum(FORKED), ValueError, "32 dimensions"),
    (lambda: af.sum(collections.deque([MASKED])), TypeError, "where="),
    (lambda: af.sum([af.tensor(X, requires_grad=True)]), TypeError, "gradient"),
    (lambda: af.set_num_threads(-1), ValueError, "count -1 is not in the range"),
    (lambda: af.set_num_threads(2**32 + 1), ValueError, f"{2**32 + 1}"),
    (lambda: af.set_num_threads(1.5), TypeError, "not 1.5"),
    (lambda: af.var(X, order="exact"), ValueError, "exact"),
    (lambda: af.argmax(X, dtype="int32"), ValueError, "takes no dtype"),
    (lambda: af.sum(X, accumulate=True), ValueError, "accumulate needs out"),
    (lambda: af.sum(X, map=["cube"]), ValueError, "'cube' is not one of"),
    (lambda: af.sum(X, map=["mul"]), ValueError, "step mul takes one operand"),
    (lambda: af.sum(X, map="abs"), TypeError, "list of steps, not 'abs'"),
    (lambda: af.sum(X, map=["abs"] * 13), ValueError, "13 steps"),
    (lambda: af.sum(X, device="tpu"), RuntimeError, "tpu"),
    (lambda: af.sum(X, device=0), TypeError, "not 0"),
    (lambda: af.add(af.tensor(X, "cpu_ref"), af.tensor(X, "cpu_omp")), RuntimeError, "two devices"),
    (lambda: af.fold(X, lambda total, each: 1 / 0, 0), ZeroDivisionError, "division"),
    (lambda: af.uniform(3, -1), ValueError, "seed -1"),
    (lambda: af.arange(2**53 + 1, 2**53 + 3), ValueError, f"{2**53 + 1}"),
    (lambda: af.load("no such.npy"), FileNotFoundError, "no such.npy"),
    (lambda: af.load("my axf_sum.npy"), FileNotFoundError, "axfold.load: cannot read 'my axf_sum.npy'"),
    (lambda: af.save("/", X), IsADirectoryError, "axfold.save"),
    (lambda: af.load(__file__), ValueError, "test_bad_input.py"),
    (lambda: af.load_plugin(__file__), RuntimeError, "refused"),
]


@pytest.mark.parametrize(("call", "kind", "message"), REFUSALS, ids=[row[2] for row in REFUSALS])
def test_refusal(call, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        call()
    assert af.sum(X) == 28


@pytest.mark.parametrize("dtype", ["<f8", ">f8"])
@pytest.mark.parametrize(
    "call",
    [
        lambda out: af.sum(X, 1, out=out),
        lambda out: af.segment_sum([1.0, 2.0], [0, 4], 4, out=out),
        lambda out: af.accumulate(np.lib.stride_tricks.as_strided(out, strides=[0]), [1, 2, 3, 4]),
    ],
    ids=["shape", "index", "overlap"],
)
def test_a_refused_call_leaves_out_alone(call, dtype):
    out = np.full(4, 7, dtype)
    with pytest.raises((ValueError, IndexError)):
        call(out)
    assert out.tolist() == [7] * 4


def test_an_out_that_overlaps_itself_is_refused_on_any_device(gpu):
    out = np.lib.stride_tricks.as_strided(np.zeros(1), [4], [0])
    with pytest.raises(ValueError, match="overlaps itself"):
        af.sum(X, 0, out=out, device=gpu)
    assert not out.any()


CHOOSERS = {
    "scatter": lambda op: af.scatter(X, [0, 0], 1, op),
    "accumulate": lambda op: af.accumulate(X.copy(), X, op),
    "matmul": lambda order: af.matmul(X, X.T, order=order),
    "Partial of var": lambda order: af.Partial("var", 4, float, order=order),
    "Partial of sum": lambda order: af.Partial("sum", 4, float, order=order),
    "reduction": lambda reduction: af.Partial(reduction, 4, float),
    "ties": lambda ties: af.max(X, ties=ties),
} | {
    name: lambda order, function=function: function(X, order=order)
    for name, function in vars(af).items()
    if inspect.isbuiltin(function) and {"x", "order"} <= set(inspect.signature(function).parameters)
}
CHOOSERS["segment_reduce"] = lambda order: af.segment_reduce(X, [0, 0], 1, "sum", order=order)


@pytest.mark.parametrize("choose", CHOOSERS.values(), ids=CHOOSERS)
def test_a_message_lists_the_choices_that_work_and_no_others(choose):
    with pytest.raises(ValueError, match="'median' is not one of") as refusal:
        choose("median")
    listed = str(refusal.value).partition("one of ")[2].split(", ")
    for choice in listed:
        choose(choice)
    for choice in {"tree", "exact", "any", "add", "sub", "mul", "div", "min", "max", "eq", "copy"} - {
        *listed
    }:
        with pytest.raises(ValueError, match=r"axfold|Partial"):
            choose(choice)


class Meddler:
    """An argument that runs `action` while it is read."""

    def __init__(self, action):
        self.action = action

    def __index__(self):
        self.action()
        return 0

    def __array__(self, dtype=None, copy=None):
        self.action()
        return np.ones(())


def test_lists_may_be_emptied_while_they_are_read():
    axes, steps = [], []
    axes += [Meddler(axes.clear), np.int64(1)]
    steps += [("mul", Meddler(steps.clear)), ("add", np.ones(4))]
    assert af.sum(X, axes, map=steps) == 36


def test_an_argument_that_changes_its_type_while_others_are_read_is_refused():
    class Other(af.Tensor):
        __slots__ = ()

    x, tensor = np.ones(4), af.ones(4)
    with pytest.raises(TypeError, match="dtype"):
        af.sum(x, weights=Meddler(lambda: x.__setstate__(np.ones(2, np.clongdouble).__reduce__()[2])))
    with pytest.raises(RuntimeError, match="x changed"):
        af.sum(tensor, weights=Meddler(lambda: setattr(tensor, "__class__", Other)), device="cpu")


def test_an_array_may_be_resized_while_other_arguments_are_read():
    x = np.ones(4)
    assert af.sum(x, weights=Meddler(lambda: x.resize(100_000, refcheck=False))) == 4


@pytest.mark.parametrize("name", [name for name, each in vars(af._core).items() if inspect.isbuiltin(each)])
def test_the_extension_survives_odd_arguments(name):
    odd = [None, -1, "cpu", b"", X[:0], af.ones(1), af.ones(1).__dlpack__(), af._core.new_box()]
    outcomes = set()
    for count in range(4):
        for arguments in (
            itertools.product(odd, repeat=count) if count < 3 else zip(odd, odd, odd, strict=True)
        ):
            try:
                getattr(af._core, name)(*arguments)
            except Exception as error:
                outcomes.add(type(error))
    assert outcomes
    assert SystemError not in outcomes
